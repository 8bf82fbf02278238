"""An installed npm package's real declaration and its comment, read from its type files."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages.runners.node_modules import installed_modules
from dual_brain_gate.workspace import Workspace

_IMPORT = (
    r"""(?m)^(?:import|const|let|var) ([^'";]*?)(?:from |= require\()['"]"""
    r"(?:(node):|((?:@[\w.-]+/)?\w[\w.-]*))"
)
_MAX_FILES, _MAX_DECLARATIONS, _COMMENT_LINES, _DECLARATION_LINES = 300, 3, 20, 12


def describe(workspace: Workspace, name: list[str]) -> list[str]:
    """Redacted lines about a name that the changed files import, or about a member of one."""
    for package in _packages(workspace, name[0]):
        files = islice(
            (file for file in sorted(package.rglob("*.d.*ts")) if _is_own(package, file)), _MAX_FILES
        )
        found = (each for file in files for each in _declarations(workspace, package, file, name[-1]))
        if declarations := list(islice(found, _MAX_DECLARATIONS)):
            return [line for declaration in declarations for line in declaration]
    return []


def _packages(workspace: Workspace, imported: str) -> Iterator[Path]:
    for file in workspace.change.files:
        for names, builtin, package in re.findall(_IMPORT, file.new_text):
            if imported in (package, *re.findall(r"[\w$]+", names)):
                try:
                    modules = installed_modules(workspace, posixpath.dirname(file.path) or ".")
                except CannotRunError:
                    return
                types = "@types/" + (builtin or package.removeprefix("@").replace("/", "__"))
                yield from filter(None, map(modules.package, (package, types)))


def _is_own(package: Path, file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and "node_modules" not in file.relative_to(package).parts


def _declarations(workspace: Workspace, package: Path, file: Path, name: str) -> Iterator[list[str]]:
    text = file.read_text("utf-8", "replace")
    lines = workspace.redact(text).splitlines() if name in text else []
    word = re.escape(name)
    declaring = re.compile(rf"\s*(\w+ )*((function|class|interface|type|const|enum) {word}\b|{word}\??[(<])")
    for at, line in enumerate(lines):
        if declaring.match(line):
            first = at
            while first and lines[first - 1].lstrip().startswith(("/*", "*")):
                first -= 1
            window = lines[at : at + _DECLARATION_LINES]
            length = next((n for n, each in enumerate(window, 1) if each.rstrip().endswith(";")), len(window))
            heading = f"installed, in {package.name}/{file.relative_to(package).as_posix()}:"
            yield [heading, *lines[first:at][:_COMMENT_LINES], *window[:length]]
