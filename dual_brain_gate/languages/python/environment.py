"""Where one Python project's imports come from, and the names of its modules."""

import posixpath
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.python.interpreter import Interpreter, find_interpreter


class Environment(NamedTuple):
    interpreter: Interpreter
    version: tuple[int, int]
    roots: tuple[str, ...]  # folders of the repository on sys.path, in order

    def module_of(self, path: str, files: Collection[str]) -> str:
        deepest_first = sorted(self.roots, key=len, reverse=True)
        root = next((root for root in deepest_first if path.startswith(f"{root}/")), "")
        top = posixpath.join(root, path[len(root) :].lstrip("/").partition("/")[0])
        if f"{top}/__init__.py" in files:  # also for a folder in it that has no `__init__.py`
            return module_name(path[len(root) :].lstrip("/"), (), ())
        return module_name(path, files, deepest_first)

    def package_of(self, path: str, files: Collection[str]) -> str:
        module = self.module_of(path, files)
        return module if path.endswith("/__init__.py") else module.rpartition(".")[0]

    def stems(self, module: str, importer: str = "") -> list[str]:
        """The paths, without an ending, that could hold a module. A script also imports from its folder."""
        folders = list(self.roots)
        while importer := posixpath.dirname(importer):
            folders.append(importer)
        return [posixpath.normpath(f"{folder}/{module.replace('.', '/')}") for folder in folders]

    def file_of(self, module: str, files: Collection[str], importer: str = "") -> str:
        candidates = (stem + end for stem in self.stems(module, importer) for end in ("/__init__.py", ".py"))
        return next((path for path in candidates if path in files), "")


def environment_of(codebase: Codebase, project: Project, neighbours: Iterable[Project]) -> Environment:
    """`neighbours` are the projects that the change edits, which this one may import."""
    interpreter = find_interpreter(codebase, project.path, project.python)
    files = codebase.files()
    roots = [*import_roots(project.path, files), *interpreter.editable_roots]
    roots += (root for neighbour in neighbours for root in import_roots(neighbour.path, files))
    manifest = codebase.read(posixpath.normpath(f"{project.path}/pyproject.toml"))
    # The project may need a newer Python than the one that was found.
    oldest = re.search(r"""(?m)^(?:requires-)?python\s*=\s*["'][>~=^]+\s*3\.(\d+)""", manifest)
    version = max(interpreter.version, (3, int(oldest[1]) if oldest else 0))
    return Environment(interpreter, version, tuple(dict.fromkeys(roots)))


def import_roots(folder: str, files: Collection[str]) -> tuple[str, ...]:
    """A project's own folders on sys.path: its `src` too, unless that is a package."""
    source = posixpath.normpath(f"{folder}/src")
    return (folder,) if f"{source}/__init__.py" in files else (source, folder)


def module_name(path: str, files: Collection[str], roots: Iterable[str]) -> str:
    """The name to import a file by."""
    package = posixpath.dirname(path)
    while package and f"{package}/__init__.py" in files:
        package = posixpath.dirname(package)
    is_packaged = package != posixpath.dirname(path)
    root = package if is_packaged else next((root for root in roots if path.startswith(f"{root}/")), "")
    return path[len(root) :].lstrip("/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
