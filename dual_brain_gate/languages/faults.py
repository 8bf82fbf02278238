"""What a reference check returns, and what the checks of several languages share."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.findings import Confirmation, Edit
from dual_brain_gate.git.repository import SUBMODULE_MODE, SYMLINK_MODE
from dual_brain_gate.languages import is_test

_IN_NEW_TEST = "It stands in a test that this change writes, as it would in a test-first commit."


class Fault(NamedTuple):
    path: str
    line: int
    pattern: str
    title: str
    doubt: str = ""  # why the check is not certain; empty when it is
    is_test_first: bool = False  # the only doubt is that it stands in a test that the change writes


class Fix(NamedTuple):
    """Faults of one cause, with edits that were checked to remove them and to break nothing else."""

    faults: tuple[Fault, ...]
    edits: tuple[Edit, ...]
    detail: str = ""


class Checked(NamedTuple):
    faults: tuple[Fault, ...] = ()
    fixes: tuple[Fix, ...] = ()
    confirmed: tuple[Confirmation, ...] = ()
    unchecked: tuple[str, ...] = ()  # what could not be checked, and why


def excuse_new_tests(codebase: Codebase, fault: Fault) -> Fault:
    file = codebase.change.file(fault.path)
    is_excused = file and file.hunks and is_test(file.path) and not fault.doubt
    return fault._replace(doubt=_IN_NEW_TEST, is_test_first=True) if is_excused else fault


def gravest_first(faults: Iterable[Fault]) -> list[Fault]:
    return sorted(faults, key=lambda f: (bool(f.doubt), is_test(f.path), f.path, f.line))


def syntax_doubt(path: str) -> str:
    is_sample = re.search(r"(?i)(^|/)(templates?|fixtures?|snippets?|resources)/|\{\{", path)
    return "It may be a template or a sample that is not meant to parse." if is_sample else ""


def may_be_built(codebase: Codebase, candidates: Sequence[str]) -> bool:
    """Whether git would ignore one of these paths, or cannot see it behind a submodule or a link."""
    inside = [path for path in candidates if paths.is_inside(path)]
    listing = codebase.files()
    parents = {
        "/".join(path.split("/")[:depth]) for path in inside for depth in range(1, path.count("/") + 2)
    }
    if any(listing[each].mode in (SUBMODULE_MODE, SYMLINK_MODE) for each in parents if each in listing):
        return True
    return bool(codebase.git("check-ignore", "--no-index", "-z", "--stdin", stdin=inside))


class Diagnostic(NamedTuple):
    """A compiler's complaint."""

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
    """Real code has standing complaints, which are not this change's."""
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
