"""Pieces of the frozen tree as a reviewer reads them: redacted whole, then cut, with line numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange, Hunk, Match, split_lines
from dual_brain_gate.languages import is_test, module_stem, syntax
from dual_brain_gate.languages.syntax import bare, family_of
from dual_brain_gate.workspace import Workspace

_WIDTH = 200
_MAX_FILES = 30
_CUT = "... (cut)"


def is_shown(workspace: Workspace, path: str) -> bool:
    """Memory has its own way into a brief, and under `--base` it must not come from the change."""
    return not (path.startswith(f"{paths.GATE_FOLDER}/") or workspace.is_private(path))


def shown_files(workspace: Workspace) -> list[str]:
    return [path for path in workspace.files() if is_shown(workspace, path)]


def shown_changes(workspace: Workspace, files: Iterable[FileChange]) -> list[FileChange]:
    """Without private files. One that moves across that line is shown as added, or as deleted."""
    shown = []
    for file in files:
        was, now = workspace.is_private(file.old_path), workspace.is_private(file.path)
        if was and not now:
            whole = Hunk(1, (), 1, tuple(split_lines(file.new_text)))
            shown.append(file._replace(old_path=file.path, status="added", old_text="", hunks=(whole,)))
        elif now and not was:
            shown.append(
                file._replace(path=file.old_path, status="deleted", old_text="", new_text="", hunks=())
            )
        elif not now:
            shown.append(file)
    return shown


def numbered(lines: list[str], first: int, last: int) -> list[str]:
    return [f"{n}  {line.rstrip()[:_WIDTH]}" for n, line in enumerate(lines[first - 1 : last], first)]


def fitted(rows: Iterable[str], budget: int) -> str:
    """As many whole rows as fit, and a mark if there were more."""
    kept: list[str] = []
    for row in rows:
        budget -= len(row) + 1
        if budget < len(_CUT):
            return "\n".join([*kept, _CUT])
        kept.append(row)
    return "\n".join(kept)


def search(workspace: Workspace, text: str, *options: str) -> list[Match]:
    """Changed files first, then other code, then tests, then the rest."""

    def rank(match: Match) -> tuple[bool, bool, bool]:
        is_other = not syntax.language_of(match.path)
        return is_other, is_test(match.path), not workspace.change.file(match.path)

    matches = workspace.grep([text], *options)
    return sorted((match for match in matches if is_shown(workspace, match.path)), key=rank)


def calls_of(workspace: Workspace, functions: Sequence[tuple[str, str]]) -> list[list[Match]]:
    """The calls of each function, given by its path and dotted name. One search serves them all."""
    named = [
        (path, re.sub(r"\.(__init__|constructor)$", "", dotted).split(".")) for path, dotted in functions
    ]
    found = search(workspace, "\n".join(parts[-1] for _, parts in named), "-w")
    return [_calls_among(workspace, found, path, parts[:-1], parts[-1]) for path, parts in named]


def _calls_among(
    workspace: Workspace, found: list[Match], path: str, owners: list[str], name: str
) -> list[Match]:
    """A common name counts only where its owner is named."""
    word = re.escape(name)
    matches = [match for match in found if name in match.text and family_of(match.path) == family_of(path)]
    defining = [
        m for m in matches if re.search(rf"\b(def|class|fn|func|function)\s+(\(.*\) )?{word}\b", m.text)
    ]
    calling = re.compile(rf"(?<![\w$]){word}\s*(<.*>)?\(|[<@]{word}\b")
    calls = [m for m in matches if m not in defining and calling.search(m.text) and not _is_comment(m.text)]
    if owners or len(defining) > 1:
        signs = [*owners, module_stem(path)]
        near = {path, *(match.path for match in workspace.grep(signs, "-w"))}
        calls = [match for match in calls if match.path in near]
    return calls


def call_rows(workspace: Workspace, calls: Iterable[Match]) -> Iterator[str]:
    """Each call with the function around it and the next line, which often uses the result."""
    for call in calls:
        lines = workspace.masked_lines(call.path)
        around = syntax.enclosing(call.path, workspace.read(call.path), call.line)
        last = min(call.line + 1, around.last if around else call.line)
        code = (f"  {line.strip()[:_WIDTH]}" for line in lines[call.line - 1 : last] if line.strip())
        yield "\n".join([f"{call.path}:{call.line}" + (f", in {around.name}" if around else ""), *code])


def definitions_of(workspace: Workspace, dotted: list[str]) -> list[tuple[str, syntax.Definition]]:
    """Those whose file and enclosing classes account for every part of the name."""
    holders = list(dict.fromkeys(match.path for match in search(workspace, dotted[-1], "-w")))
    keywords = ("def", "class", "fn", "func", "function", "type", "struct", "interface")
    plain = workspace.grep((f"{keyword} {dotted[-1]}" for keyword in keywords), "-w")
    declared = {match.path for match in plain}
    holders.sort(key=lambda path: path not in declared)
    return [
        (path, definition)
        for path in holders[:_MAX_FILES]
        for definition in syntax.definitions(path, workspace.read(path))
        if bare(definition.name) == dotted[-1]
        and set(dotted) <= {*definition.name.split("."), *re.split(r"[/.]", path)}
    ]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "* ", "/*", ">>>"))
