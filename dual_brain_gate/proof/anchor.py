"""Tying a claim to the frozen tree: where its quote stands, and whether its basis really stands anywhere."""

import bisect
import re
from itertools import accumulate

from dual_brain_gate import syntax
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.change import split_lines
from dual_brain_gate.core.finding import Finding, digest, finding_id
from dual_brain_gate.core.paths import GATE_FOLDER

_SOURCE_LINES = 6
_MAX_BASIS_FILES = 200
_COMMENT_MARKS = r"(?m)^\s*(#+|//+!?|/?\*+/?|--)|[\"'`]"
_BARE_SIGNATURE = r"(export )?(async )?(def|function) \w+\([\w, *]*\) ?[:{]?"  # it promises nothing
_PROSE = r'(?s)""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|(?:#|//)[^\n]*'


def text_of(job: Job, path: str) -> str:
    """A file in the new tree or, if the change deletes it, as it was."""
    if file := job.change.file(path):
        return file.old_text if file.status == "deleted" else file.new_text
    return job.repo.read(job.change.new_tree, path) or ""


def find_quote(job: Job, path: str, quote: str) -> tuple[int, int] | None:
    """First and last line, preferring a place that the change touches. Spacing is ignored."""
    lines = ["".join(line.split()) for line in split_lines(job.redact(text_of(job, path), path))]
    squeezed, ends = "".join(lines), list(accumulate(map(len, lines)))
    file = job.change.file(path)
    without_gutter = re.sub(r"(?m)^\s*(\d+[+ ] |\+)", "", quote)
    for needle in filter(None, ("".join(text.split()) for text in (quote, without_gutter))):
        places = [
            (bisect.bisect_right(ends, match.start()) + 1, bisect.bisect_left(ends, match.end()) + 1)
            for match in re.finditer(re.escape(needle), squeezed)
        ]
        if places:
            return next((place for place in places if file and file.touches(*place)), places[0])
    return None


def locate(job: Job, finding: Finding) -> Finding:
    """Place a finding by its quote. One that is misquoted keeps line 0."""
    if place := find_quote(job, finding.path, finding.quote):
        return place_at(job, finding, *place)
    file, squeezed = job.change.file(finding.path), "".join(finding.quote.removeprefix("- ").split())
    for hunk in file.hunks if file and squeezed else ():
        if squeezed in "".join("".join(hunk.removed).split()):
            gap = max(1, min(hunk.new_start, len(split_lines(text_of(job, finding.path)))))
            return place_at(job, finding, gap)._replace(touched="removal")
    return finding._replace(line=0, id=finding_id(finding.kind, finding.path, "", finding.quote))


def place_at(job: Job, finding: Finding, first: int, last: int = 0) -> Finding:
    """Place a finding at known lines, which become its quote if it has none."""
    last = last or first
    text = text_of(job, finding.path)
    lines = split_lines(job.redact(text, finding.path))
    source = "\n".join(line.rstrip()[:300] for line in lines[first - 1 : last][:_SOURCE_LINES])
    quote = finding.quote or source.strip()
    around = syntax.enclosing(finding.path, text, first)
    name = around.name if around else ""
    scope = "".join(lines[around.first - 1 : around.last]) if around else source
    file = job.change.file(finding.path)
    on_changed_line = file and (file.status == "deleted" or file.touches(first, last))
    in_changed_definition = file and around and file.touches(around.first, around.last)
    return finding._replace(
        id=finding_id(finding.kind, finding.path, name, quote),
        quote=quote,
        line=first,
        source=source,
        definition=name,
        definition_digest=digest("".join(scope.split()))[:16],
        touched="line" if on_changed_line else "definition" if in_changed_definition else "",
    )


def has_basis(job: Job, finding: Finding) -> bool:
    """Whether the words stand in the request, a constraint or the new tree. Memory only advises."""
    # Models often introduce the words that they cite: `the docstring says "never negative"`.
    cited = re.findall(r'["“`]([^"“”`]+)["”`]', finding.basis)
    accused = _plain(re.sub(_PROSE, " ", finding.quote + "\n" + finding.source))
    stated = [_plain(text) for text in (job.request, *job.settings.constraints)]
    for words in (_plain(text).rstrip(".") for text in (finding.basis, *cited)):
        # A word or two stand everywhere, and the faulty code is no evidence against itself.
        if len(words) < 8 or len(re.findall(r"\w+", words)) < 2:
            continue
        if any(words in text for text in stated):
            return True
        if (
            words not in accused
            and not re.fullmatch(_BARE_SIGNATURE, words)
            and _stands_in_tree(job, words, finding.path)
        ):
            return True
    return False


def _stands_in_tree(job: Job, words: str, likeliest: str) -> bool:
    tree = job.change.new_tree
    rarest = max(re.findall(r"\w+", words), key=len)
    holders = [match.path for match in job.repo.grep(tree, [rarest], "-i")]
    candidates = list(dict.fromkeys([likeliest, *(file.path for file in job.change.files), *holders]))
    return any(
        words in _plain(job.repo.read(tree, path) or "")
        for path in candidates[:_MAX_BASIS_FILES]
        if not path.startswith(f"{GATE_FOLDER}/")
    )


def _plain(text: str) -> str:
    """Without what differs when a sentence is wrapped in a comment: marks, quotes, line breaks and case."""
    return " ".join(re.sub(_COMMENT_MARKS, "", text).lower().split())
