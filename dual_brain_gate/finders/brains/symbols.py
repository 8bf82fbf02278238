"""Where a name of the project's is defined, and where it is called."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dual_brain_gate.domain.change import Match
from dual_brain_gate.finders.brains import sources
from dual_brain_gate.languages import family_of, module_stem, syntax
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.workspace import Workspace

_WIDTH = 200
_MAX_FILES = 30


def calls_of(workspace: Workspace, functions: Sequence[tuple[str, str]]) -> list[list[Match]]:
    """The calls of each function, given by its path and dotted name. One search serves them all."""
    named = [
        (path, re.sub(r"\.(__init__|constructor)$", "", dotted).split(".")) for path, dotted in functions
    ]
    found = sources.search(workspace, "\n".join(parts[-1] for _, parts in named), "-w")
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
    holders = list(dict.fromkeys(match.path for match in sources.search(workspace, dotted[-1], "-w")))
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
