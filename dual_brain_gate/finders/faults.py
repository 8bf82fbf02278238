"""What the static checks find, and how that becomes claims."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.findings import Claim, digest
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

ORIGIN = "references"
_MAX_GUESSES = 10
_IN_NEW_TEST = "It stands in a test that this change writes, as it would in a test-first commit."


class Fault(NamedTuple):
    path: str
    line: int
    pattern: str
    title: str
    doubt: str = ""  # why the check is not certain; empty when it is


def excuse_new_tests(workspace: Workspace, fault: Fault) -> Fault:
    file = workspace.change.file(fault.path)
    is_written = file and file.hunks and paths.is_test(file.path)
    return fault._replace(doubt=fault.doubt or _IN_NEW_TEST) if is_written else fault


def to_claims(workspace: Workspace, faults: Iterable[Fault]) -> tuple[Claim, ...]:
    """One claim for all the places with the same fault."""
    groups: dict[str, list[Fault]] = defaultdict(list)
    for fault in faults:
        groups[fault.title].append(excuse_new_tests(workspace, fault))
    certain = [group for group in groups.values() if not all(fault.doubt for fault in group)]
    guesses = [group for group in groups.values() if all(fault.doubt for fault in group)]
    claims = [to_claim(workspace, group) for group in certain + guesses[:_MAX_GUESSES]]
    if more := guesses[_MAX_GUESSES:]:
        rest = f" {len(more)} more uncertain faults are not listed: {places([group[0] for group in more])}."
        claims[-1] = claims[-1]._replace(detail=claims[-1].detail + rest)
    return tuple(claims)


def to_claim(workspace: Workspace, faults: Sequence[Fault]) -> Claim:
    first, *others = gravest_first(faults)
    others = [fault for fault in others if (fault.path, fault.line) != (first.path, first.line)]
    untouched = (
        "" if workspace.change.file(first.path) else "The change does not touch this file, but affects it."
    )
    sentences = (untouched, first.doubt, f"Also at {places(others)}." if others else "")
    claim = Claim(
        "correctness",
        first.title[:300],
        severity="low" if first.doubt == _IN_NEW_TEST else "medium" if first.doubt else "high",
        pattern=first.pattern,
        detail=" ".join(filter(None, sentences)),
        origin=ORIGIN,
        established=not first.doubt,
    )
    placed = anchor.place_at(workspace, claim, first.path, first.line)
    # One line can hold two faults, and rejecting one must not lift the other.
    return placed._replace(id=digest(placed.id, first.title)[:8])


def gravest_first(faults: Iterable[Fault]) -> list[Fault]:
    return sorted(faults, key=lambda f: (bool(f.doubt), paths.is_test(f.path), f.path, f.line))


def places(faults: Sequence[Fault]) -> str:
    return some(list(dict.fromkeys(f"{fault.path}:{fault.line}" for fault in faults)))


def syntax_doubt(path: str) -> str:
    is_sample = re.search(r"(?i)(^|/)(templates?|fixtures?|snippets?|resources)/|\{\{", path)
    return "It may be a template or a sample that is not meant to parse." if is_sample else ""
