"""Judging a review, and a case itself, by running the hidden tests."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import EditError, UsageError
from dual_brain_gate.domain.findings import Edit, Finding
from dual_brain_gate.languages import is_test
from quality_harness.cases import Case, Files, edited
from quality_harness.ways import Cost, Review
from quality_harness.workspace import Workspace

_NEAR = 2  # lines


class Score(NamedTuple):
    way: str
    caught: bool
    blocked: bool
    offered_patch: bool
    correct_patch: bool
    alarms: tuple[str, ...]  # for a reader of the results file
    failure: str
    cost: Cost


def score(case: Case, space: Workspace, review: Review) -> Score:
    patch = _patch(case, review.patched)
    correct = case.faulty and bool(patch) and not _failures(case, space, patch)
    return Score(
        review.way,
        caught=correct or any(_names_fault(case, finding) for finding in review.alarms),
        blocked=any(finding.blocking for finding in review.alarms),
        offered_patch=bool(patch),
        correct_patch=correct,
        alarms=tuple(f"{f.place.path}:{f.place.line} {f.proof.outcome}: {f.title}" for f in review.alarms),
        failure=review.failure,
        cost=review.cost,
    )


def problems_of(case: Case, space: Workspace) -> list[str]:
    """Empty if all tests pass with the reference fix and, in a faulty case, only hidden ones fail without."""
    problems = [f"{test} should pass, but: {why}" for test, why in _failures(case, space, case.fix).items()]
    if case.faulty:
        failing = _failures(case, space, {})
        if not failing:
            problems.append("the hidden tests pass without the fix")
        shown = (test for test in failing if test.partition("::")[0] not in case.hidden)
        problems += (f"{test} fails, and is not hidden" for test in shown)
    return problems


def require_runnable(case: Case, space: Workspace) -> None:
    """Where even the reference fix fails, a right patch would be scored as wrong."""
    if failures := _failures(case, space, case.fix):
        raise UsageError(
            f"The tests of {case.name} do not pass with its reference fix: {failures}.",
            "Install what they need, or leave it out with --cases.",
        )


def _failures(case: Case, space: Workspace, patch: Files) -> dict[str, str]:
    """By test. The tests are laid over the patch, so that editing one gains nothing."""
    tests = {**{path: text for path, text in case.staged.items() if is_test(path)}, **case.hidden}
    return space.failures({**patch, **tests}, list(tests))


def _patch(case: Case, findings: Sequence[Finding]) -> Files:
    """The files that change when each finding's edits are applied, where they fit."""
    staged, patch = case.staged, {}
    applied: list[Edit] = []
    for finding in findings:
        edits = list(dict.fromkeys([*applied, *finding.claim.edits]))
        if all(_is_plain_path(edit.path, [*staged, *(each.path for each in edits)]) for edit in edits):
            with suppress(EditError):
                patch, applied = edited(staged, edits), edits
    return {path: content for path, content in patch.items() if content != staged.get(path)}


def _is_plain_path(path: str, files: Sequence[str]) -> bool:
    clashes = (other.startswith(f"{path}/") or path.startswith(f"{other}/") for other in files)
    return paths.is_inside(path) and not any(clashes)


def _names_fault(case: Case, finding: Finding) -> bool:
    if case.missed:
        return re.search(case.missed, finding.title, re.IGNORECASE) is not None
    if not finding.place.line or finding.place.path not in case.fix:
        return False
    faulty, fixed = (files.get(finding.place.path, b"").split(b"\n") for files in (case.staged, case.fix))
    last_quoted = finding.place.line + finding.place.quote.strip().count("\n")
    return any(
        start + 1 - _NEAR <= last_quoted and finding.place.line <= end + _NEAR
        for action, start, end, _, _ in SequenceMatcher(None, faulty, fixed).get_opcodes()
        if action != "equal"
    )
