"""Python and JavaScript files that are moved or deleted while another still imports them."""

import posixpath
import re
from collections.abc import Sequence

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages.syntax import language_of
from dual_brain_gate.workspace import Workspace

_PYTHON = (".py", ".pyi")
_SUFFIXES = (*_PYTHON, ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_PACKAGE_FILES = ("__init__", "index", "mod")
_SOURCE_ROOTS = ("", "src/", "lib/")


def stranded(workspace: Workspace, files: Sequence[FileChange]) -> dict[str, str]:
    """For each such file's old path, a line that imports it. One search serves them all."""
    present = {_module(file.path) for file in files if file.status != "deleted"}
    gone = {_module(file.old_path): file.old_path for file in files if file.old_path.endswith(_SUFFIXES)}
    gone = {module: path for module, path in gone.items() if module not in present}
    needles, globs = map(module_name, gone.values()), [f"*{suffix}" for suffix in _SUFFIXES]
    found: dict[str, str] = {}
    for match in workspace.grep(needles, "-w", globs=globs):
        is_python = match.path.endswith(_PYTHON)
        imported = _from_python if is_python else _from_script
        for target in imported(match.text.strip(), posixpath.dirname(match.path)):
            if path := gone.get((target, is_python)):
                found.setdefault(path, f"{match.path}:{match.line}")
    return found


def module_name(path: str) -> str:
    return posixpath.basename(_module(path)[0])


def _module(path: str) -> tuple[str, bool]:
    """The path that an import names, and whether it is Python's."""
    stem = posixpath.splitext(path)[0] if language_of(path) else path
    is_package = posixpath.basename(stem) in _PACKAGE_FILES and "/" in stem
    return posixpath.dirname(stem) if is_package else stem, path.endswith(_PYTHON)


def _from_script(line: str, folder: str) -> list[str]:
    relative = re.findall(r"""(?:from |import |require\(|import\()['"](\.[^'"]*)['"]""", line)
    return [_module(posixpath.normpath(posixpath.join(folder, each)))[0] for each in relative]


def _from_python(line: str, folder: str) -> list[str]:
    if match := re.match(r"from (\.*)([\w.]*) import (.*)", line):
        dots, modules = match[1], [f"{match[2]}.{name}" for name in ("", *re.findall(r"\w+", match[3]))]
    else:
        dots, modules = "", re.findall(r"[\w.]+", line) if line.startswith("import ") else []
    roots = [posixpath.join(folder, *[".."] * (len(dots) - 1))] if dots else _SOURCE_ROOTS
    return [posixpath.normpath(posixpath.join(root, *name.split("."))) for root in roots for name in modules]
