"""Files that are moved or deleted while another still imports them."""

import posixpath
from collections.abc import Sequence

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages import module_path
from dual_brain_gate.languages.base import Language
from dual_brain_gate.languages.syntax import language_of
from dual_brain_gate.workspace import Workspace


def stranded(workspace: Workspace, files: Sequence[FileChange]) -> dict[str, str]:
    """For each such file's old path, a line that imports it. One search serves them all."""
    present = {_module(file.path) for file in files if file.status != "deleted"}
    gone = {_module(file.old_path): file.old_path for file in files if language_of(file.old_path)}
    gone = {module: path for module, path in gone.items() if module not in present}
    globs = [glob for language in set(map(language_of, gone.values())) if language for glob in language.globs]
    found: dict[str, str] = {}
    for match in workspace.grep(map(module_name, gone.values()), "-w", globs=globs):
        if language := language_of(match.path):
            for target in language.imported_paths(match.text.strip(), posixpath.dirname(match.path)):
                if path := gone.get((module_path(target, language), language)):
                    found.setdefault(path, f"{match.path}:{match.line}")
    return found


def module_name(path: str) -> str:
    return posixpath.basename(module_path(path))


def _module(path: str) -> tuple[str, Language | None]:
    return module_path(path), language_of(path)
