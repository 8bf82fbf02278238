"""What really changed in one file, once layout and comments are taken out."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from dual_brain_gate.domain.change import FileChange, Hunk, split_lines
from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.syntax.shape import Difference, differences

_PUNCTUATION = " \t\r()[]{},;:"
_BARE = ("", "else", "try", "finally")  # lines that hold no token of their own


class Reading(NamedTuple):
    file: FileChange  # with only its real hunks
    removed: dict[int, str]  # the lines that count, by number, without their comments
    added: dict[int, str]
    shapes: tuple[syntax.Shape, syntax.Shape] | None = None

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added)

    @property
    def is_noise(self) -> bool:
        return self.shapes is not None and self.shapes[0].keys == self.shapes[1].keys


def by_lines(file: FileChange) -> Reading:
    removed = {n: row for hunk in file.hunks for n, row in enumerate(hunk.removed, hunk.old_start)}
    return Reading(file, removed, file.added_lines())


def read(file: FileChange) -> Reading:
    if file.content != "text" or (file.status in ("modified", "renamed") and file.old_text == file.new_text):
        return by_lines(file)
    shapes = syntax.shapes(file.path, file.old_text, file.new_text)
    if shapes is None or file.old_mode == "120000":
        return by_lines(file)
    old, new = shapes
    if old.keys == new.keys:
        return Reading(file, {}, {}, shapes)
    old_code, new_code = _Side(file.old_text, old), _Side(file.new_text, new)
    if file.old_text and file.new_text:
        hunks = _real_hunks(file.hunks, list(differences(old, new)), old_code, new_code)
    else:
        hunks = [_count_whole(hunk, old_code, new_code) for hunk in file.hunks]
    if not hunks or not (old_code.counted or new_code.counted):
        return by_lines(file)._replace(shapes=shapes)
    return Reading(file._replace(hunks=tuple(hunks)), old_code.counted, new_code.counted, shapes)


class _Side:
    def __init__(self, text: str, shape: syntax.Shape) -> None:
        self.rows, self._code = split_lines(text), shape.code()
        self.counted: dict[int, str] = {}

    def count(self, lines: Iterable[int]) -> None:
        """A line that holds only a comment does not count."""
        for line in sorted(lines):
            if line <= len(self.rows) and (self._code[line - 1].strip() or not self.rows[line - 1].strip()):
                self.counted[line] = self._code[line - 1]

    def has_code(self, lines: Iterable[int]) -> bool:
        return any(self._code[line - 1].strip(_PUNCTUATION) not in _BARE for line in lines)


def _lines(hunk: Hunk) -> tuple[set[int], set[int]]:
    old = range(hunk.old_start, hunk.old_start + len(hunk.removed))
    return set(old), set(range(hunk.new_start, hunk.new_start + len(hunk.added)))


def _count_whole(hunk: Hunk, old: _Side, new: _Side) -> Hunk:
    removed, added = _lines(hunk)
    old.count(removed)
    new.count(added)
    return hunk


def _real_hunks(hunks: tuple[Hunk, ...], found: list[Difference], old: _Side, new: _Side) -> list[Hunk]:
    old_owner = {line: hunk for hunk, (lines, _) in enumerate(map(_lines, hunks)) for line in lines}
    new_owner = {line: hunk for hunk, (_, lines) in enumerate(map(_lines, hunks)) for line in lines}
    inside: dict[int, list[Difference]] = {}
    whole: set[int] = set()
    for difference in found:
        owners = {old_owner.get(n, -1) for n in difference.old} | {
            new_owner.get(n, -1) for n in difference.new
        }
        for index in owners - {-1}:
            inside.setdefault(index, []).append(difference)
        if len(difference.old) == len(difference.new) == 1 and len(owners) == 2 and -1 in owners:
            # Among equal statements, git may call the one that changed unchanged.
            old.count(difference.old)
            new.count(difference.new)
        if owners <= {-1}:
            whole |= _cause(hunks, difference, old, new)

    real: list[Hunk] = []
    for index in sorted(whole | inside.keys()):
        hunk, (removed, added) = hunks[index], _lines(hunks[index])
        parts = [d._replace(old=d.old & removed, new=d.new & added) for d in inside.get(index, ())]
        old_noise, new_noise = (
            removed.difference(*(d.old for d in parts)),
            added.difference(*(d.new for d in parts)),
        )
        # Where statements repeat, git may pick other lines for those that came or went. Such lines stand on
        # one side of their hunk, and lines that were laid out anew on both.
        sides = old.has_code(old_noise) + new.has_code(new_noise)
        if index in whole or sides < (1 if all(part.within_statement for part in parts) else 2):
            real.append(_count_whole(hunk, old, new))
        else:
            old.count(removed - old_noise)
            new.count(added - new_noise)
            real += _narrowed(hunk, parts, old, new)
    return real


def _cause(hunks: tuple[Hunk, ...], difference: Difference, old: _Side, new: _Side) -> set[int]:
    """The hunks beside a difference on lines that git calls unchanged, as when `/*` is put before them."""
    later = bisect_left(hunks, difference.new_at, key=lambda hunk: hunk.new_start)
    beside = {index for index in (later - 1, later) if 0 <= index < len(hunks)}
    if not any(old.has_code(_lines(hunks[i])[0]) or new.has_code(_lines(hunks[i])[1]) for i in beside):
        old.count(difference.old)
        new.count(difference.new)
    return beside


def _narrowed(hunk: Hunk, parts: list[Difference], old: _Side, new: _Side) -> list[Hunk]:
    """One hunk for each difference. Those that meet are joined."""
    spans: list[tuple[range, range]] = []
    for part in sorted(parts, key=lambda part: min(part.new, default=part.new_at)):
        before = _span(part.old, part.old_at, hunk.old_start, len(hunk.removed))
        after = _span(part.new, part.new_at, hunk.new_start, len(hunk.added))
        if spans and (after.start <= spans[-1][1].stop or before.start in spans[-1][0]):
            earlier = spans.pop()
            before, after = _joined(earlier[0], before), _joined(earlier[1], after)
        spans.append((before, after))
    return [
        Hunk(
            b.start,
            tuple(old.rows[b.start - 1 : b.stop - 1]),
            a.start,
            tuple(new.rows[a.start - 1 : a.stop - 1]),
        )
        for b, a in spans
    ]


def _span(lines: set[int], at: int, start: int, length: int) -> range:
    at = min(max(at, start), start + length)
    return range(min(lines), max(lines) + 1) if lines else range(at, at)


def _joined(one: range, other: range) -> range:
    return range(min(one.start, other.start), max(one.stop, other.stop))
