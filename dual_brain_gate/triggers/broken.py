"""Changes that cannot work: a file that stops parsing, or a name or file that is removed and still used."""

import posixpath
import re
from collections.abc import Sequence

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.languages import is_test, module_path, syntax
from dual_brain_gate.languages.base import Language, Occurrence
from dual_brain_gate.languages.syntax import language_of, values
from dual_brain_gate.triggers.reading import Reading
from dual_brain_gate.workspace import Workspace

_MAX_LINES = 400
_MAX_FILES = 30
_MAX_SEARCHES = 50  # each file takes one search of the whole tree
_WILDCARD_IMPORT = r"import \*|(?m:^import (static )?[\w.]+\.\*;)"


def reason(workspace: Workspace, reading: Reading) -> str:
    file, language = reading.file, syntax.language_of(reading.file.old_path)
    if file.content != "text":
        return ""
    if reading.shapes is None and file.hunks and (problem := _stops_parsing(file)):
        return problem
    return _dangling(workspace, reading, language) if language and reading.shapes else ""


def _stops_parsing(file: FileChange) -> str:
    """A file that did not parse before may only be newer than the gate's parser."""
    if syntax.language_of(file.path):
        problem = syntax.syntax_error(file.path, file.new_text)
        is_fixture = file.status == "added" and is_test(file.path)
        if problem and not is_fixture and not syntax.syntax_error(file.old_path, file.old_text):
            return f"{file.path}:{problem.line} does not parse: {problem.message}"
        return ""
    parsed = (
        file.status in ("modified", "renamed") and values.entries(file.old_path, file.old_text) is not None
    )
    stops = parsed and values.is_data(file.path) and values.entries(file.path, file.new_text) is None
    return f"{file.path} no longer parses" if stops else ""


def _dangling(workspace: Workspace, reading: Reading, language: Language) -> str:
    file = reading.file
    removed = syntax.names_on(file.old_path, file.old_text, list(reading.removed)[:_MAX_LINES])
    declared = [o for o in removed if o.role != "use" and o.name != "_" and not language.is_built_in(o.name)]
    now = syntax.occurrences(file.path, file.new_text, {o.name for o in declared})
    unbound = _unbound(now)
    # What had no declaration before either is a field, a global or inherited.
    before = _unbound(syntax.occurrences(file.old_path, file.old_text, {o.name for o in unbound}))
    unbound = [o for o in unbound if (o.name, o.member) not in {(b.name, b.member) for b in before}]
    shared = {o.name for o in declared if o.role == "declare" and not o.scope and not o.member}
    shared -= {o.name for o in now if o.role != "use" and not o.scope}
    elsewhere = (
        _elsewhere(workspace, file, language, shared) if len(workspace.change.files) <= _MAX_SEARCHES else {}
    )
    if language.package_is_folder:  # it may have moved to a neighbour
        found = (o for path, text in elsewhere.items() for o in syntax.occurrences(path, text, shared))
        moved = {o.name for o in found if o.role != "use" and not o.scope}
        shared, unbound = shared - moved, [o for o in unbound if o.name not in moved]
    if unbound and not re.search(_WILDCARD_IMPORT, file.new_text):
        use = min(unbound, key=lambda o: o.line)
        return f"{use.name} is removed, but {file.path}:{use.line} still uses it"
    for path, text in elsewhere.items():
        for name in sorted(shared):
            if line := _use(path, text, name, _module_name(file.old_path), language):
                return f"{name} is removed from {file.old_path}, but {path}:{line} still uses it"
    return ""


def _unbound(found: list[Occurrence]) -> list[Occurrence]:
    declarations = [o for o in found if o.role != "use"]
    return [o for o in found if o.role == "use" and not any(d.reaches(o) for d in declarations)]


def _elsewhere(
    workspace: Workspace, file: FileChange, language: Language, wanted: set[str]
) -> dict[str, str]:
    """The other files that mention any of the names."""
    folder = posixpath.join(posixpath.dirname(file.old_path), "")
    globs = [f":(glob){folder}*{language.suffixes[0]}"] if language.package_is_folder else language.globs
    tree = workspace.change.new_tree
    found = dict.fromkeys(
        m.path for m in workspace.grep(wanted, "-w", globs=globs, tree=tree) if m.path != file.path
    )
    return {
        path: decode_text(workspace.read_bytes(path, tree) or b"") or "" for path in list(found)[:_MAX_FILES]
    }


def _use(path: str, text: str, name: str, module: str, language: Language) -> int:
    if language.package_is_folder:
        return next((o.line for o in _unbound(syntax.occurrences(path, text, {name}))), 0)
    name, module = re.escape(name), re.escape(module)
    dot = re.escape(language.separator)
    match = re.search(
        rf"\b{module}({dot}|::\{{[^}}]*\b){name}\b"
        rf"|from [\w.]*\b{module} import (\([^)]*|.*)\b{name}\b"
        rf"""|\{{[^{{}}]*\b{name}\b[^{{}}]*\}}\s*(from |= require\()['"][^'"]*\b{module}(\.\w+)?['"]""",
        text,
    )
    return text.count("\n", 0, match.end()) + 1 if match else 0


def stranded(workspace: Workspace, files: Sequence[FileChange]) -> dict[str, str]:
    """For each such file's old path, a line that imports it. One search serves them all."""
    present = {_module(file.path) for file in files if file.status != "deleted"}
    gone = {_module(file.old_path): file.old_path for file in files if language_of(file.old_path)}
    gone = {module: path for module, path in gone.items() if module not in present}
    globs = [glob for language in set(map(language_of, gone.values())) if language for glob in language.globs]
    found: dict[str, str] = {}
    for match in workspace.grep(map(_module_name, gone.values()), "-w", globs=globs):
        if language := language_of(match.path):
            for target in language.imported_paths(match.text.strip(), posixpath.dirname(match.path)):
                if path := gone.get((module_path(target, language), language)):
                    found.setdefault(path, f"{match.path}:{match.line}")
    return found


def _module_name(path: str) -> str:
    return posixpath.basename(module_path(path))


def _module(path: str) -> tuple[str, Language | None]:
    return module_path(path), language_of(path)
