"""Finding the project's Python. Under pre-commit, `python` on PATH is the hook's own, not the project's."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase, Diagnosis
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.python import editable, managers
from dual_brain_gate.languages.runners import prefix_of, project_of
from dual_brain_gate.sandbox.environment import library_path

# With -S no .pth file runs: here the interpreter starts outside the sandbox.
_PROBE = """
import json, os, site, sys
prefix = os.path.dirname(os.path.dirname(sys.executable))
config = os.path.join(prefix, "pyvenv.cfg")
is_venv = os.path.exists(config)
if is_venv:
    sys.prefix = sys.exec_prefix = prefix  # as `site` would; Debian's names its folders by this
folders = site.getsitepackages([prefix]) if is_venv else []
if not is_venv or "include-system-site-packages = true" in open(config).read():
    folders += [site.getusersitepackages()] + site.getsitepackages([sys.base_prefix])
places = [sys.executable, prefix, sys.base_prefix, site.getuserbase()]
print(json.dumps(places + [sys.version_info[:2], folders]))
"""
_PROBE_VARIABLES = (
    "PATH", "HOME", "USERPROFILE", "APPDATA", "SYSTEMROOT", "PYENV_", "ASDF_", "MISE_", "XDG_",
)  # fmt: skip
_HINT = "Name the project's interpreter with `--python PATH`, or `python:` in the config."


class Interpreter(NamedTuple):
    executable: Path
    version: tuple[int, int]
    user_base: str
    site_packages: tuple[Path, ...]
    readable: tuple[Path, ...]  # all that it needs to start and import its packages
    # Folders of this repository that an editable install puts on sys.path, from the repository's root.
    editable_roots: tuple[str, ...]
    linked_roots: tuple[Path, ...] = ()  # the same for checkouts outside the repository
    # What tests may read of those checkouts, each by its path from a folder on sys.path.
    linked_files: tuple[tuple[Path, Path], ...] = ()

    def has(self, package: str) -> bool:
        return any((folder / package).is_dir() for folder in self.site_packages)


def find_interpreter(codebase: Codebase, folder: str = ".", configured: str = "") -> Interpreter:
    candidates = [_configured(codebase, configured)] if configured else _candidates(codebase, folder)
    for candidate in candidates:
        # The change under review must not supply the program that runs outside the sandbox.
        if candidate.is_file() and not _is_tracked(codebase, candidate):
            return _describe(candidate, codebase.root, codebase.working_trees)
    raise CannotRunError(f"There is no Python interpreter at {configured}, or git tracks it.", _HINT)


def _configured(codebase: Codebase, name: str) -> Path:
    is_command = os.path.basename(name) == name and not (codebase.root / name).exists()
    path = codebase.root / os.path.expanduser(shutil.which(name) or name if is_command else name)
    return _in_environment(path) if path.is_dir() else path


def _in_environment(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _candidates(codebase: Codebase, folder: str) -> Iterator[Path]:
    folders = (Path(folder), *Path(folder).parents)
    places = [(tree, parent.as_posix()) for tree in codebase.working_trees for parent in folders]
    for tree, parent in places:
        yield from (_in_environment(tree / parent / name) for name in (".venv", "venv", "env"))
    hook_environment = Path(sys.prefix) if _is_hook_environment() else None
    # conda's base is active in every shell, whatever the project. It is on PATH too.
    conda = () if os.environ.get("CONDA_DEFAULT_ENV") == "base" else ("CONDA_PREFIX",)
    for variable in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", *conda):
        if (active := os.environ.get(variable)) and Path(active) != hook_environment:
            yield _in_environment(codebase.root / active)
    for tree, parent in places:
        yield from map(_in_environment, managers.environments(codebase, tree, parent))
    for entry in map(Path, os.get_exec_path()):
        if entry.is_absolute() and entry.parent != hook_environment:
            yield from (entry / name for name in ("python3", "python", "python.exe"))
    yield Path(sys.executable)


def _is_hook_environment() -> bool:
    """pre-commit builds `py_env-*` for a hook, and prek builds `hooks/python-*`."""
    return re.search(r"/(py_env-|hooks/python-)[^/]*$", Path(sys.prefix).as_posix()) is not None


def _is_tracked(codebase: Codebase, path: Path) -> bool:
    listing = codebase.files()
    places = (Path(os.path.normpath(path)), path.resolve(), path.parent.parent / "pyvenv.cfg")
    inside = (place.relative_to(codebase.root) for place in places if place.is_relative_to(codebase.root))
    return any(part.as_posix() in listing for place in inside for part in (place, *place.parents))


@cache
def _describe(candidate: Path, cwd: Path, trees: tuple[Path, ...]) -> Interpreter:
    env = {name: value for name, value in os.environ.items() if name.startswith(_PROBE_VARIABLES)}
    env |= library_path()
    try:
        command = (str(candidate), "-I", "-S", "-c", _PROBE)
        probe = subprocess.run(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
        executable, prefix, base_prefix, user_base, (major, minor), folders = json.loads(probe.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise CannotRunError(f"{candidate} does not start as Python 3.", _HINT) from None
    site_packages = tuple(Path(folder) for folder in folders if os.path.isdir(folder))
    # Only these parts of a prefix: it may be the home folder, or ~/.local.
    parts = ("bin", "lib", "lib64", "pyvenv.cfg", "Python")
    prefixes = dict.fromkeys(
        [prefix, base_prefix, *(link.parent.parent for link in _links(Path(executable)))]
    )
    readable = [Path(each, part) for each in prefixes for part in parts if os.path.exists(Path(each, part))]
    readable += site_packages
    roots, linked_roots = [], []
    linked_files: dict[Path, Path] = {}
    for link in editable.links(site_packages):
        if any(link.target.is_relative_to(folder) for folder in readable):
            continue
        if tree := next((tree for tree in trees if link.root.is_relative_to(tree)), None):
            roots.append(link.root.relative_to(tree).as_posix())
        elif not any(private.is_relative_to(link.target) for private in (Path.home(), *trees)):
            linked_roots.append(link.root)
            linked_files |= editable.importable(link)
    readable += linked_files.values()
    return Interpreter(
        Path(executable),
        (major, minor),
        user_base,
        site_packages,
        tuple(readable),
        tuple(roots),
        tuple(linked_roots),
        tuple(linked_files.items()),
    )


def _links(path: Path) -> Iterator[Path]:
    """Each step from a virtual environment's symlink to the real program."""
    while path.is_symlink():
        path = Path(os.path.normpath(path.parent / os.readlink(path)))
        yield path
    yield path.resolve()


def newer_python(codebase: Codebase) -> str:
    """The newest interpreter of the change's projects, if it knows syntax that the gate's does not."""
    changed = (project_of(codebase, f.path) for f in codebase.change.files if f.path.endswith(".py"))
    found = []
    for project in set(filter(None, changed)):
        with suppress(CannotRunError):
            found.append(find_interpreter(codebase, project.path, project.python))
    newest = max(found, key=lambda interpreter: interpreter.version, default=None)
    return str(newest.executable) if newest and newest.version > sys.version_info[:2] else ""


def check_all(codebase: Codebase, found: Sequence[Project]) -> Iterable[Diagnosis]:
    named = [each for each in codebase.settings.projects if each.python or each.runner == "python"]
    own = named + [each for each in found if each.runner == "python"]
    is_other_language = found and not own and not codebase.settings.python
    return () if is_other_language else dict.fromkeys(_check(codebase, each) for each in own or [Project()])


def _check(codebase: Codebase, project: Project) -> Diagnosis:
    try:
        python = find_interpreter(codebase, project.path, project.python or codebase.settings.python)
    except CannotRunError as error:
        return Diagnosis("broken", error.message, error.hint)
    found = f"{python.executable} (Python {python.version[0]}.{python.version[1]})"
    if python.has("pytest"):
        return Diagnosis("ok", f"{found} runs Python tests with pytest.")
    if codebase.grep(["import pytest"], globs=[f"{prefix_of(project.path)}*.py"]):
        remedy = (
            "Install the project's test dependencies there, or name another with `python:` in the config."
        )
        return Diagnosis("warning", f"{found} lacks pytest, which the project's tests import.", remedy)
    return Diagnosis("ok", f"{found} runs Python tests with unittest.")
