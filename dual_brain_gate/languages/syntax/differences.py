"""Where two shapes differ, as lines of their files."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dual_brain_gate.languages.syntax.shape import Shape

_MAX_PAIRS = 4_000_000  # difflib is quadratic at worst; beyond this, all in between counts as changed


class Difference(NamedTuple):
    old: set[int]
    new: set[int]
    old_at: int  # the line at which it lies, for a side that has no lines
    new_at: int
    within_statement: bool = False


def differences(old: Shape, new: Shape) -> Iterator[Difference]:
    old_cuts, new_cuts = _cuts(old), _cuts(new)
    before = [tuple(old.keys[start:end]) for start, end in pairwise(old_cuts)]
    after = [tuple(new.keys[start:end]) for start, end in pairwise(new_cuts)]
    for gone, come in _unequal(before, after):
        if len(gone) == len(come):
            for i, j in zip(gone, come, strict=True):
                if before[i] != after[j]:  # past _MAX_PAIRS, equal statements lie among them
                    yield _within(old, range(*old_cuts[i : i + 2]), new, range(*new_cuts[j : j + 2]))
        else:
            removed = range(old_cuts[gone.start], old_cuts[gone.stop])
            added = range(new_cuts[come.start], new_cuts[come.stop])
            places = _line_at(old, removed.start), _line_at(new, added.start)
            yield Difference(_filled(old.lines_of(removed)), _filled(new.lines_of(added)), *places)


def _cuts(shape: Shape) -> list[int]:
    shape.cut()
    return shape.cuts


def _within(old: Shape, before: range, new: Shape, after: range) -> Difference:
    """The lines of one statement that hold its changed tokens."""
    removed: set[int] = set()
    added: set[int] = set()
    for gone, come in _unequal(old.keys[before.start : before.stop], new.keys[after.start : after.stop]):
        removed |= old.lines_of(before[gone.start : gone.stop]) or _beside(old, before, gone)
        added |= new.lines_of(after[come.start : come.stop]) or _beside(new, after, come)
    return Difference(removed, added, _line_at(old, before.start), _line_at(new, after.start), True)


def _beside(shape: Shape, statement: range, gap: range) -> set[int]:
    earlier = next((i for i in reversed(statement[: gap.start]) if shape.lines[i]), None)
    later = next((i for i in statement[gap.stop :] if shape.lines[i]), None)
    return shape.lines_of(index for index in (earlier, later) if index is not None)


def _line_at(shape: Shape, index: int) -> int:
    following = (shape.lines[later] for later in range(index, len(shape.lines)))
    return next(filter(None, following), 0) or max(shape.lines, default=0) + 1


def _filled(lines: set[int]) -> set[int]:
    return set(range(min(lines), max(lines) + 1)) if lines else lines


def _unequal(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[range, range]]:
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    gone, come = range(head, len(old) - tail), range(head, len(new) - tail)
    old, new = old[head : gone.stop], new[head : come.stop]
    if len(old) * len(new) > _MAX_PAIRS or set(old).isdisjoint(new):
        return [(gone, come)] if old or new else []
    from difflib import SequenceMatcher

    opcodes = SequenceMatcher(None, old, new, autojunk=len(new) > 400).get_opcodes()
    return [(gone[a:b], come[c:d]) for tag, a, b, c, d in opcodes if tag != "equal"]
