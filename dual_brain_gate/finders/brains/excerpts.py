"""A change as a reviewer reads it: numbered lines in their functions, in parts that fit a call."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from dual_brain_gate.domain.change import FileChange, Hunk, split_lines
from dual_brain_gate.domain.errors import ReviewerError
from dual_brain_gate.domain.report import Evidence, Unreviewed
from dual_brain_gate.languages import syntax

_CONTEXT = 4
_WHOLE_DEFINITION = 120  # a longer one is shown by its head, and widely around each hunk
_HEAD, _WIDE = 25, 20
_MAX_IMPORTS = 25
IMPORT_LINE = r"(import|from \S+ import|use|package|#include|require)\b|(const|var|let) .*\brequire\("
_CONTEXT_WIDTH = 400
_GAP = "..."


class Excerpt(NamedTuple):
    file: FileChange
    rows: tuple[str, ...]
    is_whole: bool = True  # False once it has been split

    @property
    def title(self) -> str:
        file = self.file
        facts = [f"renamed from {file.old_path}" if file.status == "renamed" else file.status]
        if file.content == "symlink":
            facts.append("a symlink")
        if file.status == "modified" and file.old_mode != file.new_mode:
            facts.append(f"mode {file.old_mode} to {file.new_mode}")
        if not self.is_whole:
            facts.append("in part; the rest is reviewed separately")
        return f"change: {file.path} ({', '.join(facts)})"

    @property
    def length(self) -> int:
        return len(self.file.path) + 50 + sum(len(row) + 1 for row in self.rows)

    def split(self, limit: int) -> list["Excerpt"]:
        """Pieces within the limit, cut where a definition or a gap ends if there is such a place."""
        if self.length <= limit:
            return [self]
        pieces, start, used, seam = [], 0, 0, 0
        for index, row in enumerate(self.rows):
            if index > start and re.match(r"\.\.\.$|\d*[-+ ] ?$", self.rows[index - 1]):
                seam = index if re.match(r"\d*[-+ ] {1,5}\S", row) else seam
            if used + len(row) > limit and index > start:
                end = seam if seam > (start + index) // 2 else index
                pieces.append(self.rows[start:end])
                start, used = end, sum(len(each) + 1 for each in self.rows[end:index])
            used += len(row) + 1
        return [Excerpt(self.file, rows, is_whole=False) for rows in (*pieces, self.rows[start:])]


def excerpt_of(file: FileChange, redact: Callable[[str, str], str]) -> Excerpt:
    # Whole files are redacted, since a key's header may lie outside the lines that are shown.
    old = split_lines(redact(file.old_text, file.old_path))
    new = split_lines(redact(file.new_text, file.path))
    added = file.added_lines()
    removals = {hunk.new_start: hunk for hunk in file.hunks if hunk.removed}
    shown = set(_imports(new) if file.hunks else ())
    for first, last in _spans(file):
        shown.update(range(max(first, 1), min(last, len(new)) + 1))
    rows, previous = [], 0
    for number in sorted(shown | removals.keys()):
        if number > previous + 1:
            rows.append(_GAP)
        if hunk_here := removals.get(number):
            start = hunk_here.old_start - 1
            rows += [f"- {line.rstrip(chr(13))}" for line in old[start : start + len(hunk_here.removed)]]
        if number <= len(new):
            line = new[number - 1].rstrip("\r")
            rows.append(f"{number}+ {line}" if number in added else f"{number}  {line[:_CONTEXT_WIDTH]}")
        previous = number
    return Excerpt(file, tuple(rows))


def _around(hunk: Hunk, reach: int) -> tuple[int, int]:
    return hunk.new_start - reach, hunk.new_start + max(len(hunk.added) - 1, 0) + reach


def _spans(file: FileChange) -> Iterator[tuple[int, int]]:
    yield from (_around(hunk, _CONTEXT) for hunk in file.hunks)
    for definition in syntax.definitions(file.path, file.new_text) if file.hunks else ():
        if not (hunks := file.hunks_touching(definition.first, definition.last)):
            continue
        if definition.kind == "type":
            yield definition.first, definition.first + _CONTEXT
        elif definition.last - definition.first < _WHOLE_DEFINITION:
            yield definition.first, definition.last
        else:
            yield definition.first, definition.first + _HEAD
            yield from (_around(hunk, _WIDE) for hunk in hunks)


def _imports(lines: list[str]) -> list[int]:
    return [n for n, line in enumerate(lines[:200], 1) if re.match(IMPORT_LINE, line)][:_MAX_IMPORTS]


Part = tuple[Excerpt, ...]


def divide(excerpts: Sequence[Excerpt], limit: int) -> list[Part]:
    """The excerpts come riskiest first. No part is longer than `limit` characters, unless one line is."""
    if sum(excerpt.length for excerpt in excerpts) <= limit:
        return [tuple(excerpts)] if excerpts else []
    risk = {excerpt.file.path: rank for rank, excerpt in reversed(list(enumerate(excerpts)))}
    # Packed by name, not by risk or size, so that a small edit leaves the other parts as they were cached.
    families: dict[str, list[Excerpt]] = defaultdict(list)
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.file.path):
        families[_subject(excerpt.file.path)] += excerpt.split(limit)
    parts: list[list[Excerpt]] = []
    room = 0
    for family in families.values():
        if sum(map(_rounded_length, family)) > room:
            room = 0
        for excerpt in family:
            if _rounded_length(excerpt) > room:
                parts.append([])
                room = limit
            parts[-1].append(excerpt)
            room -= _rounded_length(excerpt)
    return sorted(map(tuple, parts), key=lambda part: min(risk[excerpt.file.path] for excerpt in part))


def halve(part: Part) -> list[Part]:
    """For a model with less context than was assumed. Empty when it cannot get any smaller."""
    length = sum(excerpt.length for excerpt in part)
    halves = divide(part, length * 3 // 5) if length > 1500 else []
    return halves if len(halves) > 1 else []


def _subject(path: str) -> str:
    """The same for a module, its tests and its header."""
    stem = posixpath.basename(path).split(".")[0]
    return re.sub(r"^test_|_(test|spec)$|Tests?$", "", stem) or path


def _rounded_length(excerpt: Excerpt) -> int:
    step = 1 << max(excerpt.length.bit_length() - 4, 0)
    return -(-excerpt.length // step) * step


def unreviewed(part: Sequence[Excerpt], error: ReviewerError) -> Evidence:
    whys = ((each.file.path, ("" if each.is_whole else "In part: ") + error.message) for each in part)
    listed = (Unreviewed(path, why, "failure") for path, why in whys)
    return Evidence(unreviewed=tuple(dict.fromkeys(listed)), failures=(str(error),))
