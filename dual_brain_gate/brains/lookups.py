"""Answering the right brain's lookups from the frozen tree."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from dual_brain_gate import syntax
from dual_brain_gate.brains import npm_packages, python_packages, sources
from dual_brain_gate.brains.context import Section
from dual_brain_gate.brains.replies import Lookup
from dual_brain_gate.config.job import Job
from dual_brain_gate.proof.lab import Lab

_LIMIT = 6000  # characters, for one answer
_MAX_DEFINITIONS, _MAX_CALLS, _MAX_MATCHES, _MATCHES_A_FILE = 3, 8, 25, 5


def answer(lab: Lab, lookups: Sequence[Lookup], budget: int) -> tuple[Section, ...]:
    """Lookups in the code and the installed packages; those in memory are not answered here."""
    job, sections = lab.job, []
    asked = dict.fromkeys((lookup.kind, lookup.query.strip().strip("`")[:300]) for lookup in lookups)
    for done, (kind, query) in enumerate(asked):
        share = min(_LIMIT, budget // (len(asked) - done))  # what a short answer leaves goes to the next
        look = {"symbol": _symbol, "file": _file}.get(kind, _search)
        sections.append(Section(job.redact(f"{kind}: {query}"), look(job, query, share) or "not found"))
        budget -= len(sections[-1].text)
    return tuple(sections)


def _symbol(job: Job, query: str, budget: int) -> str:
    parts = re.findall(r"[\w$]+", query.partition("(")[0])
    name = [part for part in parts if part not in ("self", "this", "def", "class", "function", "py")]
    if not name:
        return ""
    own = sources.definitions_of(job, name)
    if not own and (described := python_packages.describe(job, name) or npm_packages.describe(job, name)):
        return sources.fitted(described, budget)
    # `cart.total` may name a variable, not a module or a class.
    own = (own or sources.definitions_of(job, name[-1:]))[:_MAX_DEFINITIONS]
    if not own:
        return sources.fitted(_matches(job, name[-1], "-w"), budget)
    [calls] = sources.calls_of(job, [(own[0][0], own[0][1].name)])
    heading = f"Calls ({len(calls)}):" if calls else "No calls were found."
    called = sources.fitted([heading, *sources.call_rows(job, calls[:_MAX_CALLS])], budget // 3)
    share = (budget - len(called)) // len(own) - 1
    return "\n".join([*(_piece(job, path, each.first, each.last, share) for path, each in own), called])


def _file(job: Job, query: str, budget: int) -> str:
    """A path or the end of one, with lines if wanted (`a.py:10-40`); or a folder."""
    path, _, span = query.replace("\\", "/").removeprefix("./").partition(":")
    known = [each for each in job.repo.listing(job.change.new_tree) if sources.is_shown(each)]
    fitting = [path] if path in known else [each for each in known if each.endswith(f"/{path}")]
    if len(fitting) != 1:
        return sources.fitted(fitting or (p for p in known if p.startswith(f"{path.rstrip('/')}/")), budget)
    if job.repo.read(job.change.new_tree, fitting[0]) is None:
        return "not a text file"
    numbers = [max(1, int(number)) for number in re.findall(r"\d{1,9}", span)]
    return _piece(job, fitting[0], numbers[0] if numbers else 1, numbers[1] if numbers[1:] else 0, budget)


def _piece(job: Job, path: str, first: int, last: int, budget: int) -> str:
    """What does not fit is outlined by the definitions in it."""
    lines = sources.lines_of(job, path)
    last = last or len(lines)
    rows = [path, *sources.numbered(lines, first, last)]
    whole = sources.fitted(rows, budget)
    inner = syntax.definitions(path, job.repo.read(job.change.new_tree, path) or "")
    if whole == "\n".join(rows) or not any(first < each.first <= last for each in inner):
        return whole
    head = sources.fitted(rows, budget * 2 // 3)
    shown = first + head.count("\n") - 1
    outline = (f"{each.first}  {each.name}" for each in inner if shown <= each.first <= last)
    return f"{head}\n{sources.fitted(outline, budget // 3 - 1)}".rstrip()


def _search(job: Job, query: str, budget: int) -> str:
    text = query.split("\n")[0].strip()
    return sources.fitted(_matches(job, text), budget) or sources.fitted(_matches(job, text, "-i"), budget)


def _matches(job: Job, text: str, *options: str) -> Iterator[str]:
    matches, seen = sources.search(job, text, *options), Counter[str]()
    spread = (m for m in matches if not seen.update([m.path]) and seen[m.path] <= _MATCHES_A_FILE)
    shown = 0
    for match in islice(spread, _MAX_MATCHES):
        line = "".join(sources.lines_of(job, match.path)[match.line - 1 : match.line]).strip()
        # A match inside a secret must not show at all, or a search could spell it out.
        if (at := line.lower().find(text.lower())) >= 0:
            shown += 1
            yield f"{match.path}:{match.line}: {line[max(0, at - 100) : at + 150]}"
    if shown and (len(matches) > _MAX_MATCHES or max(seen.values()) > _MATCHES_A_FILE):
        yield "... and more"
