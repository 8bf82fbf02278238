"""A compiler's complaints, and which of them are new since base. Real code has standing ones."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from dual_brain_gate.domain.change import Change


class Diagnostic(NamedTuple):
    path: str
    line: int
    column: int  # in characters, from 0
    rule: str
    message: str
    code: str  # the whole line, stripped


# Line numbers shift, so two complaints are the same by what they say, from the strictest match down.
_SAMENESS: tuple[Callable[[Diagnostic], Hashable], ...] = (
    lambda each: (each.path, each.message, each.code),
    lambda each: (each.message, each.code),  # the code moved to another file
    lambda each: (each.path, each.message),  # the line was edited
    lambda each: (each.path, each.rule, each.code),  # a type that the message names was renamed
)


def only_new(change: Change, now: Sequence[Diagnostic], before: Sequence[Diagnostic]) -> list[Diagnostic]:
    moved = {file.old_path: file.path for file in change.files}
    new, old = list(now), [each._replace(path=moved.get(each.path, each.path)) for each in before]
    for key in _SAMENESS:
        new, old = _unmatched(new, old, key), _unmatched(old, new, key)
    return new


def _unmatched(
    these: list[Diagnostic], those: list[Diagnostic], key: Callable[[Diagnostic], Hashable]
) -> list[Diagnostic]:
    unused = Counter(map(key, those))
    left = []
    for each in these:
        unused[key(each)] -= 1
        if unused[key(each)] < 0:
            left.append(each)
    return left
