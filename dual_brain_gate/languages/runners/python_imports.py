"""Which Python tests reach a file, through imports and through names."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.runners import projects

_HOPS = 4


def is_test_module(path: str) -> bool:
    return re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$", path) is not None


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


def related_tests(codebase: Codebase, changed: Sequence[str]) -> list[str]:
    """Tests named after the files, then those that import them, then those that import their importers."""
    tree = codebase.change.new_tree
    own_names = _configured_names(codebase, changed)
    tests = dict.fromkeys(
        path for path in codebase.files(tree) if is_test_module(path) or paths.matches(path, own_names)
    )
    stems = {paths.module_stem(path) for path in changed}
    found = [path for path in tests if re.sub(r"^test_|_test$", "", paths.module_stem(path)) in stems]
    frontier, seen = list(changed), set(changed)
    for _ in range(_HOPS):
        for path in frontier:
            if posixpath.basename(path) == "conftest.py":
                found += [test for test in tests if test.startswith(path.removesuffix("conftest.py"))]
        found += (path for path in frontier if path in tests)
        frontier = [path for path in _importers(codebase, frontier) if path not in seen]
        seen.update(frontier)
    found += (path for path in frontier if path in tests)
    return list(dict.fromkeys(found))


def _configured_names(codebase: Codebase, changed: Sequence[str]) -> list[str]:
    """pytest's `python_files`. A bare `*.py` would make a test of every module."""
    folders = {folder for path in changed for folder in projects.folders_above(path)}
    configs = (projects.prefix_of(folder) + name for folder in folders for name in projects.PYTHON_MANIFESTS)
    text = "\n".join(codebase.read(path) for path in configs)
    values = re.findall(r"(?m)^python_files\s*=(.*(?:\n[ \t]+\S.*)*)", text)
    return [name for name in re.findall(r"[\w*/-]+\.py", " ".join(values)) if name != "*.py"]


def _importers(codebase: Codebase, modules: Sequence[str]) -> list[str]:
    """Importing `a.b` also runs `a/__init__.py`, so a match on any part of the dotted name counts."""
    matches = codebase.grep(set(map(paths.module_stem, modules)), "-w", globs=["*.py"])
    # The second form is one name on its own line, inside the brackets of `from a import (...)`.
    statement = re.compile(r"\s*(from\s+\S+\s+import\b|import\s|\w+( as \w+)?,\s*$)|.*import_module\(")
    return list(dict.fromkeys(match.path for match in matches if statement.match(match.text)))
