"""Pieces of the frozen tree as a reviewer reads them: redacted whole, then cut, with line numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dual_brain_gate import syntax
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.core.change import split_lines
from dual_brain_gate.git.repository import Match
from dual_brain_gate.syntax import bare, family_of

_WIDTH = 200
_MAX_FILES = 30
_CUT = "... (cut)"


def is_shown(path: str) -> bool:
    """Memory has its own way into a brief, and under `--base` it must not come from the change."""
    return not path.startswith(f"{paths.GATE_FOLDER}/")


def lines_of(job: Job, path: str) -> list[str]:
    return split_lines(job.redact(job.repo.read(job.change.new_tree, path) or "", path))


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


def search(job: Job, text: str, *options: str) -> list[Match]:
    """Changed files first, then other code, then tests, then the rest."""

    def rank(match: Match) -> tuple[bool, bool, bool]:
        is_other = not syntax.language_of(match.path) or paths.matches(match.path, job.settings.ignore)
        return is_other, paths.is_test(match.path), not job.change.file(match.path)

    matches = job.repo.grep(job.change.new_tree, [text], *options)
    return sorted((match for match in matches if is_shown(match.path)), key=rank)


def calls_of(job: Job, functions: Sequence[tuple[str, str]]) -> list[list[Match]]:
    """The calls of each function, given by its path and dotted name. One search serves them all."""
    named = [
        (path, re.sub(r"\.(__init__|constructor)$", "", dotted).split(".")) for path, dotted in functions
    ]
    found = search(job, "\n".join(parts[-1] for _, parts in named), "-w")
    return [_calls_among(job, found, path, parts[:-1], parts[-1]) for path, parts in named]


def _calls_among(job: Job, found: list[Match], path: str, owners: list[str], name: str) -> list[Match]:
    """A common name counts only where its owner is named."""
    word = re.escape(name)
    matches = [match for match in found if name in match.text and family_of(match.path) == family_of(path)]
    defining = [
        m for m in matches if re.search(rf"\b(def|class|fn|func|function)\s+(\(.*\) )?{word}\b", m.text)
    ]
    calling = re.compile(rf"(?<![\w$]){word}\s*(<.*>)?\(|[<@]{word}\b")
    calls = [m for m in matches if m not in defining and calling.search(m.text) and not _is_comment(m.text)]
    if owners or len(defining) > 1:
        signs = [*owners, paths.module_stem(path)]
        near = {path, *(match.path for match in job.repo.grep(job.change.new_tree, signs, "-w"))}
        calls = [match for match in calls if match.path in near]
    return calls


def call_rows(job: Job, calls: Iterable[Match]) -> Iterator[str]:
    """Each call with the function around it and the next line, which often uses the result."""
    for call in calls:
        lines = lines_of(job, call.path)
        around = syntax.enclosing(call.path, job.repo.read(job.change.new_tree, call.path) or "", call.line)
        last = min(call.line + 1, around.last if around else call.line)
        code = (f"  {line.strip()[:_WIDTH]}" for line in lines[call.line - 1 : last] if line.strip())
        yield "\n".join([f"{call.path}:{call.line}" + (f", in {around.name}" if around else ""), *code])


def definitions_of(job: Job, dotted: list[str]) -> list[tuple[str, syntax.Definition]]:
    """Those whose file and enclosing classes account for every part of the name."""
    holders = list(dict.fromkeys(match.path for match in search(job, dotted[-1], "-w")))
    keywords = ("def", "class", "fn", "func", "function", "type", "struct", "interface")
    plain = job.repo.grep(job.change.new_tree, (f"{keyword} {dotted[-1]}" for keyword in keywords), "-w")
    declared = {match.path for match in plain}
    holders.sort(key=lambda path: path not in declared)
    return [
        (path, definition)
        for path in holders[:_MAX_FILES]
        for definition in syntax.definitions(path, job.repo.read(job.change.new_tree, path) or "")
        if bare(definition.name) == dotted[-1]
        and set(dotted) <= {*definition.name.split("."), *re.split(r"[/.]", path)}
    ]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//", "* ", "/*", ">>>"))
