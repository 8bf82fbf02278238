"""The project's Python, and where its imports come from.

Under pre-commit, `python` on PATH is the hook's own, not the project's.
"""

import json
import os
import posixpath
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase, Diagnosis
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.python import editable, managers
from dual_brain_gate.languages.runners import prefix_of, project_of, upwards
from dual_brain_gate.languages.runners.toolchains import is_tracked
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
    site_packages: Sequence[Path]
    readable: Sequence[Path]  # all that it needs to start and import its packages
    # Folders of this repository that an editable install puts on sys.path, from the repository's root.
    editable_roots: Sequence[str]
    linked_roots: Sequence[Path]  # the same for checkouts outside the repository
    # What tests may read of those checkouts, each by its path from a folder on sys.path.
    linked_files: Mapping[Path, Path]

    def has(self, package: str) -> bool:
        return any((folder / package).is_dir() for folder in self.site_packages)


class Environment:
    """Raises CannotRunError without an interpreter. Where `tree` is left empty, it is the new one."""

    def __init__(self, codebase: Codebase, project: Project, neighbours: Iterable[Project] = ()) -> None:
        """`neighbours` are the projects that the change edits, which this one may import."""
        self.codebase, self.interpreter = codebase, find_interpreter(codebase, project)
        roots = [*self._own_roots(project), *self.interpreter.editable_roots]
        roots += (root for neighbour in neighbours for root in self._own_roots(neighbour))
        self.roots = tuple(dict.fromkeys(roots))  # the repository's folders on sys.path, in order
        # The project may need a newer Python than the one that was found.
        manifest = codebase.read(f"{prefix_of(project.path)}pyproject.toml")
        oldest = re.search(r"""(?m)^(?:requires-)?python\s*=\s*["'][>~=^]+\s*3\.(\d+)""", manifest)
        self.version = max(self.interpreter.version, (3, int(oldest[1]) if oldest else 0))

    def _own_roots(self, project: Project) -> list[str]:
        """Its `src` too, unless that is a package."""
        source = f"{prefix_of(project.path)}src"
        return [project.path] if f"{source}/__init__.py" in self.codebase.files() else [source, project.path]

    def module_of(self, path: str, tree: str = "") -> str:
        """The name to import a file by."""
        files = self.codebase.files(tree)
        start = max((f"{root}/" for root in self.roots if path.startswith(f"{root}/")), key=len, default="")
        # A package may hold a folder that has no `__init__.py`. Any other begins a path of its own.
        if f"{start}{path.removeprefix(start).partition('/')[0]}/__init__.py" not in files:
            folder = posixpath.dirname(path)
            while folder and f"{folder}/__init__.py" in files:
                folder = posixpath.dirname(folder)
                start = prefix_of(folder)
        return path.removeprefix(start).removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def package_of(self, path: str, tree: str = "") -> str:
        module = self.module_of(path, tree)
        return module if path.endswith("/__init__.py") else module.rpartition(".")[0]

    def stems(self, module: str, importer: str = "") -> list[str]:
        """The paths, without an ending, that could hold a module. A script also imports from its folder."""
        folders = list(self.roots)
        while importer := posixpath.dirname(importer):
            folders.append(importer)
        return [posixpath.normpath(f"{folder}/{module.replace('.', '/')}") for folder in folders]

    def file_of(self, module: str, importer: str = "", tree: str = "") -> str:
        candidates = (stem + end for stem in self.stems(module, importer) for end in ("/__init__.py", ".py"))
        return next((path for path in candidates if path in self.codebase.files(tree)), "")


def find_interpreter(codebase: Codebase, project: Project) -> Interpreter:
    named = project.python
    for path in [_configured(codebase, named)] if named else _candidates(codebase, project.path):
        # The change under review must not supply the program that runs outside the sandbox.
        places = (Path(os.path.normpath(path)), path.parent.parent / "pyvenv.cfg")
        if path.is_file() and not is_tracked(codebase, path.resolve(), *places):
            return _describe(path, codebase.root, codebase.working_trees)
    raise CannotRunError(f"There is no Python interpreter at {named}, or git tracks it.", _HINT)


def _configured(codebase: Codebase, name: str) -> Path:
    is_command = os.path.basename(name) == name and not (codebase.root / name).exists()
    path = codebase.root / os.path.expanduser(shutil.which(name) or name if is_command else name)
    return _in_environment(path) if path.is_dir() else path


def _in_environment(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _candidates(codebase: Codebase, folder: str) -> Iterator[Path]:
    places = [(tree, parent) for tree in codebase.working_trees for parent in upwards(folder)]
    for tree, parent in places:
        yield from (_in_environment(tree / parent / name) for name in (".venv", "venv", "env"))
    # pre-commit builds `py_env-*` for a hook, and prek builds `hooks/python-*`.
    is_hook = re.search(r"/(py_env-|hooks/python-)[^/]*$", Path(sys.prefix).as_posix())
    hook_environment = Path(sys.prefix) if is_hook else None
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


@cache
def _describe(candidate: Path, cwd: Path, trees: tuple[Path, ...]) -> Interpreter:
    env = {name: value for name, value in os.environ.items() if name.startswith(_PROBE_VARIABLES)}
    env |= library_path()
    try:
        command = (str(candidate), "-I", "-S", "-c", _PROBE)
        probe = subprocess.run(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=20
        )
        program, prefix, base_prefix, user_base, (major, minor), folders = json.loads(probe.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        raise CannotRunError(f"{candidate} does not start as Python 3.", _HINT) from None
    site_packages = [Path(folder) for folder in folders if os.path.isdir(folder)]
    # Only these parts of a prefix: it may be the home folder, or ~/.local.
    parts = ("bin", "lib", "lib64", "pyvenv.cfg", "Python")
    prefixes = dict.fromkeys([prefix, base_prefix, *(link.parent.parent for link in _links(Path(program)))])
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
        Path(program), (major, minor), user_base, site_packages, readable, roots, linked_roots, linked_files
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
            found.append(find_interpreter(codebase, project))
    newest = max(found, key=lambda interpreter: interpreter.version, default=None)
    return str(newest.executable) if newest and newest.version > sys.version_info[:2] else ""


def check_all(codebase: Codebase, found: Sequence[Project]) -> Iterable[Diagnosis]:
    named = [each for each in codebase.settings.projects if each.python or each.runner == "python"]
    own = named + [each for each in found if each.runner == "python"]
    is_other_language = found and not own and not codebase.settings.python
    return () if is_other_language else dict.fromkeys(_check(codebase, each) for each in own or [Project()])


def _check(codebase: Codebase, project: Project) -> Diagnosis:
    try:
        python = find_interpreter(
            codebase, project._replace(python=project.python or codebase.settings.python)
        )
    except CannotRunError as error:
        return Diagnosis("broken", error.message, error.hint)
    found = f"{python.executable} (Python {python.version[0]}.{python.version[1]})"
    if python.has("pytest"):
        return Diagnosis("ok", f"{found} runs Python tests with pytest.")
    if codebase.grep(["import pytest"], globs=[f"{prefix_of(project.path)}*.py"]):
        mend = "Install the project's test dependencies there, or name another with `python:` in the config."
        return Diagnosis("warning", f"{found} lacks pytest, which the project's tests import.", mend)
    return Diagnosis("ok", f"{found} runs Python tests with unittest.")
