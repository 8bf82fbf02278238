"""Answering a reviewer's lookups from the frozen tree, the installed packages and the memory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from dual_brain_gate import memory
from dual_brain_gate.domain.memory import MemoryItem
from dual_brain_gate.finders.brains import sources
from dual_brain_gate.finders.brains.context import Section
from dual_brain_gate.finders.brains.replies import Lookup
from dual_brain_gate.languages import all_languages, syntax
from dual_brain_gate.workspace import Workspace

_MAX_LOOKUPS = 6
_LIMIT = 6000  # characters, for one answer
_MAX_DEFINITIONS, _MAX_CALLS, _MAX_MATCHES, _MATCHES_A_FILE = 3, 8, 25, 5


class Lookups:
    """Answers each lookup once. `memory` grows by the items that were found."""

    def __init__(self, workspace: Workspace, recalled: Iterable[MemoryItem]) -> None:
        self.memory = {item.id: item for item in recalled}
        self._workspace = workspace
        self._answered: set[tuple[str, str]] = set()

    def answer(self, lookups: Sequence[Lookup], budget: int) -> tuple[Section, ...]:
        asked = dict.fromkeys((lookup.kind, lookup.query.strip().strip("`")[:300]) for lookup in lookups)
        fresh = [each for each in asked if each[1] and each not in self._answered]
        sections = []
        for done, (kind, query) in enumerate(fresh[:_MAX_LOOKUPS]):
            self._answered.add((kind, query))
            share = budget // (
                len(fresh[:_MAX_LOOKUPS]) - done
            )  # what a short answer leaves goes to the next
            look = {"symbol": _symbol, "file": _file, "memory": self._recall}.get(kind, _search)
            sections.append(
                Section(f"{kind}: {query}", look(self._workspace, query, min(_LIMIT, share)) or "not found")
            )
            budget -= len(sections[-1].text)
        if rest := [f"{kind}: {query}" for kind, query in fresh[_MAX_LOOKUPS:]]:
            sections.append(Section(f"not answered, since a call gets {_MAX_LOOKUPS}", "\n".join(rest[:20])))
        return tuple(sections)

    def _recall(self, workspace: Workspace, query: str, budget: int) -> str:
        found = memory.search(workspace.repo, workspace.rules_tree, query)
        self.memory |= {item.id: item for item in found}
        return sources.fitted((f"- {item.id} [{item.type}] {item.text}" for item in found), budget)


def _symbol(workspace: Workspace, query: str, budget: int) -> str:
    parts = re.findall(r"[\w$]+", query.partition("(")[0])
    name = [part for part in parts if part not in ("self", "this", "def", "class", "function", "py")]
    if not name:
        return ""
    own = sources.definitions_of(workspace, name)
    installed = (each.describe_installed(workspace, name, workspace.redact) for each in all_languages())
    if not own and (described := next(filter(None, installed), None)):
        return sources.fitted(described, budget)
    # `cart.total` may name a variable, not a module or a class.
    own = (own or sources.definitions_of(workspace, name[-1:]))[:_MAX_DEFINITIONS]
    if not own:
        return sources.fitted(_matches(workspace, name[-1], "-w"), budget)
    [calls] = sources.calls_of(workspace, [(own[0][0], own[0][1].name)])
    heading = f"Calls ({len(calls)}):" if calls else "No calls were found."
    called = sources.fitted([heading, *sources.call_rows(workspace, calls[:_MAX_CALLS])], budget // 3)
    share = (budget - len(called)) // len(own) - 1
    return "\n".join([*(_piece(workspace, path, each.first, each.last, share) for path, each in own), called])


def _file(workspace: Workspace, query: str, budget: int) -> str:
    """A path or the end of one, with lines if wanted (`a.py:10-40`); or a folder."""
    path, _, span = query.replace("\\", "/").removeprefix("./").partition(":")
    known = sources.shown_files(workspace)
    fitting = [path] if path in known else [each for each in known if each.endswith(f"/{path}")]
    if len(fitting) != 1:
        return sources.fitted(fitting or (p for p in known if p.startswith(f"{path.rstrip('/')}/")), budget)
    if workspace.repo.read(workspace.change.new_tree, fitting[0]) is None:
        return "not a text file"
    numbers = [max(1, int(number)) for number in re.findall(r"\d{1,9}", span)]
    return _piece(
        workspace, fitting[0], numbers[0] if numbers else 1, numbers[1] if numbers[1:] else 0, budget
    )


def _piece(workspace: Workspace, path: str, first: int, last: int, budget: int) -> str:
    """What does not fit is outlined by the definitions in it."""
    lines = workspace.masked_lines(path)
    last = last or len(lines)
    rows = [path, *sources.numbered(lines, first, last)]
    whole = sources.fitted(rows, budget)
    inner = syntax.definitions(path, workspace.read(path))
    if whole == "\n".join(rows) or not any(first < each.first <= last for each in inner):
        return whole
    head = sources.fitted(rows, budget * 2 // 3)
    shown = first + head.count("\n") - 1
    outline = (f"{each.first}  {each.name}" for each in inner if shown <= each.first <= last)
    return f"{head}\n{sources.fitted(outline, budget // 3 - 1)}".rstrip()


def _search(workspace: Workspace, query: str, budget: int) -> str:
    text = query.split("\n")[0].strip()
    return sources.fitted(_matches(workspace, text), budget) or sources.fitted(
        _matches(workspace, text, "-i"), budget
    )


def _matches(workspace: Workspace, text: str, *options: str) -> Iterator[str]:
    matches, seen = sources.search(workspace, text, *options), Counter[str]()
    spread = (m for m in matches if not seen.update([m.path]) and seen[m.path] <= _MATCHES_A_FILE)
    shown = 0
    for match in islice(spread, _MAX_MATCHES):
        line = "".join(workspace.masked_lines(match.path)[match.line - 1 : match.line]).strip()
        # A match inside a secret must not show at all, or a search could spell it out.
        if (at := line.lower().find(text.lower())) >= 0:
            shown += 1
            yield f"{match.path}:{match.line}: {line[max(0, at - 100) : at + 150]}"
    if shown and (len(matches) > _MAX_MATCHES or max(seen.values()) > _MATCHES_A_FILE):
        yield "... and more"
