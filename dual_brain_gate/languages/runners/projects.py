"""Which runner, in which folder, tests a file."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.settings import Project

JAVASCRIPT_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_SUFFIXES = {
    "python": (".py",),
    "go": (".go",),
    "cargo": (".rs",),
    **dict.fromkeys(("node", "vitest", "jest", "mocha"), JAVASCRIPT_SUFFIXES),
}
PYTHON_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "tox.ini")
_CONFIGS: dict[Literal["vitest", "jest", "mocha"], tuple[str, ...]] = {
    "vitest": ("vitest.config", "vitest.workspace"),
    "jest": ("jest.config",),
    "mocha": (".mocharc",),
}
_CONFIG_SUFFIXES = ("js", "cjs", "mjs", "ts", "cts", "mts", "json", "jsonc", "yml", "yaml")


def project_of(codebase: Codebase, path: str) -> Project | None:
    """The project that a file belongs to, or None when the gate can run no test for it."""
    entries = (entry._replace(path=posixpath.normpath(entry.path)) for entry in codebase.settings.projects)
    covering = [entry for entry in entries if is_under(path, entry.path)]
    covering.sort(key=lambda entry: -len(prefix_of(entry.path)))
    python = next((entry.python for entry in covering if entry.python), codebase.settings.python)
    for entry in covering:
        if entry.runner == "command" or (entry.runner == "auto" and entry.command):
            return entry._replace(runner="command")
        if path.endswith(_SUFFIXES.get(entry.runner, ())):
            return entry._replace(python=python if entry.runner == "python" else "")
        if entry.runner == "auto" and (found := _detect(codebase, path, python)):
            return found if is_under(f"{found.path}/", entry.path) else found._replace(path=entry.path)
    return _detect(codebase, path, python)


def prefix_of(folder: str) -> str:
    return "" if folder in (".", "") else f"{folder}/"


def is_under(path: str, folder: str) -> bool:
    return path.startswith(prefix_of(folder))


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to ".", the repository's root."""
    while path := posixpath.dirname(path):
        yield path
    yield "."


def nearest(codebase: Codebase, path: str, manifests: Iterable[str]) -> str | None:
    """The closest folder above the file that holds one of these."""
    listing = codebase.files()
    return next((f for f in folders_above(path) if any(prefix_of(f) + m in listing for m in manifests)), None)


def package_json(codebase: Codebase, folder: str) -> dict[str, Any]:
    """Empty where it is missing or malformed."""
    try:
        manifest = json.loads(codebase.read(f"{prefix_of(folder)}package.json") or "{}")
    except ValueError:
        return {}
    return manifest if isinstance(manifest, dict) else {}


def test_script(manifest: dict[str, Any]) -> str:
    scripts = manifest.get("scripts")
    return str(scripts.get("test", "")) if isinstance(scripts, dict) else ""


def _detect(codebase: Codebase, path: str, python: str) -> Project | None:
    if path.endswith(".py"):
        return Project(nearest(codebase, path, PYTHON_MANIFESTS) or ".", "python", python)
    if path.endswith(".go") and (folder := nearest(codebase, path, ["go.mod"])):
        return Project(folder, "go")
    if path.endswith(".rs") and (folder := nearest(codebase, path, ["Cargo.toml"])):
        return Project(folder, "cargo")
    if path.endswith(JAVASCRIPT_SUFFIXES):
        return _detect_javascript(codebase, path)
    return None


def _detect_javascript(codebase: Codebase, path: str) -> Project | None:
    """A workspace often names its test runner once, at its root."""
    listing = codebase.files()
    package = nearest(codebase, path, ["package.json"])
    for folder in folders_above(path):
        manifest = package_json(codebase, folder)
        script = test_script(manifest)
        if re.search(r"\b(node|tsx)\b[^&|;]* --test\b", script):
            return Project(folder, "node")
        for runner in _CONFIGS:
            if re.search(rf"\b{runner}\b", script):
                return Project(folder, runner)
        for runner, names in _CONFIGS.items():
            files = (f"{prefix_of(folder)}{name}.{suffix}" for name in names for suffix in _CONFIG_SUFFIXES)
            if runner in manifest or any(file in listing for file in files):
                return Project(folder, runner)
        for runner in _CONFIGS:
            if f'"{runner}":' in json.dumps([manifest.get("devDependencies"), manifest.get("dependencies")]):
                return Project(package or folder, runner)
    return Project(package or ".", "node")
