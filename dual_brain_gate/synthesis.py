"""From evidence to a verdict, in plain code. No model has a say here."""

from collections.abc import Iterable
from typing import Literal

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.decision import Decision
from dual_brain_gate.core.finding import DEFECT_KINDS, FROM_MODEL, Finding
from dual_brain_gate.core.memory import Lessons
from dual_brain_gate.core.report import Evidence, Report, Reviewed, Status, Usage

Section = Literal["completed", "flagged", "suggested", "dismissed"]
_SEVERITIES = ("high", "medium", "low")


def synthesize(job: Job, decision: Decision, evidence: Evidence, lessons: Lessons, usage: Usage) -> Report:
    sections: dict[Section, list[Finding]] = {
        "completed": [],
        "flagged": [],
        "suggested": [],
        "dismissed": [],
    }
    for section, finding in _strongest(judge(job, finding, lessons) for finding in evidence.findings):
        sections[section].append(finding)
    kept = sections["completed"] + sections["flagged"]
    shown = kept + sections["suggested"]
    failures = evidence.failures + tuple(f.trial.note for f in shown if f.trial.obstacle == "deadline")
    change = job.change
    return Report(
        status=_status(decision, kept, bool(failures), evidence.reviewer),
        decision=decision,
        # A line cannot be both right and proven wrong.
        confirmed=tuple(
            claim
            for claim in evidence.confirmed
            if not any(f.proven and (f.path, f.line) == (claim.path, claim.line) for f in kept)
        ),
        completed=tuple(sections["completed"]),
        flagged=tuple(sections["flagged"]),
        suggested=tuple(sections["suggested"]),
        dismissed=tuple(sections["dismissed"]),
        unreviewed=evidence.unreviewed,
        usage=usage,
        failures=tuple(dict.fromkeys(failures)),
        notes=evidence.notes,
        decisions=evidence.decisions,
        reviewer=evidence.reviewer,
        author=evidence.author,
        change=Reviewed(
            change.source, change.base_commit, change.head_commit, change.base_tree, change.new_tree
        ),
        seconds=round(job.deadline.elapsed, 2),
    )


def judge(job: Job, finding: Finding, lessons: Lessons) -> tuple[Section, Finding]:
    section, blocks, why = _first_fitting_row(job, finding, lessons)
    if blocks and job.settings.fail_on == "never":
        blocks, why = False, "It would block, but `fail_on` is `never`."
    return section, finding._replace(blocking=blocks, why=why)


def is_rejected(job: Job, finding: Finding, lessons: Lessons) -> bool:
    return finding.id in job.rejected or lessons.rejected.get(finding.id) in ("", finding.definition_digest)


def _first_fitting_row(job: Job, finding: Finding, lessons: Lessons) -> tuple[Section, bool, str]:
    trial = finding.trial
    # A guard that the change removed is no invention, but only a failing test shows that it is missed.
    if finding.origin == FROM_MODEL and not (
        finding.proven if finding.touched == "removal" else finding.line
    ):
        return "dismissed", False, f"misquoted: the quoted code is not in {finding.path or 'any file'}"
    if finding.proof == "refuted":
        return "dismissed", False, "refuted: its test passes"
    if is_rejected(job, finding, lessons):
        return "dismissed", False, "rejected before"
    if finding.pattern in lessons.silenced and not (finding.proven or finding.unresolved):
        return "dismissed", False, f"silenced: `{finding.pattern}` was rejected three times"
    if _was_there_before(finding):
        known = "Its test fails in the same way without" if trial.at_base else "That code is not touched by"
        return "suggested", False, f"{known} this change."

    with_patch: Section = "completed" if finding.proof == "fixed" and not trial.conflicts else "flagged"
    if finding.established or finding.unresolved:
        return with_patch, True, ""
    is_defect = finding.kind in DEFECT_KINDS and finding.origin == FROM_MODEL
    has_basis = finding.has_basis or (trial.crashed and trial.at_base == "passes")
    if is_defect and has_basis and not trial.intended:
        if finding.proof == "fixed":
            return with_patch, True, ""
        if finding.proof == "reproduced" and trial.at_base == "passes":
            return "flagged", True, ""
    if finding.proof == "covered":
        return "flagged" if trial.conflicts else "completed", False, ""
    if finding.kind == "design":
        return "suggested", False, ""
    if finding.kind == "risk":
        return "flagged", False, ""
    blocks = job.settings.fail_on == "high" and finding.severity == "high"
    return "flagged", blocks, _doubt(finding, has_basis) if is_defect and finding.proven else ""


def _was_there_before(finding: Finding) -> bool:
    if (
        finding.origin != FROM_MODEL
        or finding.kind not in DEFECT_KINDS
        or finding.touched in ("line", "removal")
    ):
        return False
    return finding.trial.at_base == "same" or not (finding.trial.at_base or finding.touched)


def _doubt(finding: Finding, has_basis: bool) -> str:
    """Why a failing test is not enough."""
    if finding.trial.intended:
        return f"Is this meant? {finding.trial.intended}"
    if not has_basis:
        return "Is this meant? Nothing in the request, a constraint or the code says that it is wrong."
    return "The test does not pass without the change either, so it may be the test that is wrong."


def _strongest(judged: Iterable[tuple[Section, Finding]]) -> list[tuple[Section, Finding]]:
    """One finding an id, the gravest first."""

    def weight(entry: tuple[Section, Finding]) -> tuple[bool, bool, bool, bool, int]:
        section, finding = entry
        lesser = (not finding.blocking, section != "completed", section == "dismissed", not finding.proven)
        return (*lesser, _SEVERITIES.index(finding.severity))

    by_id: dict[str, tuple[Section, Finding]] = {}
    for entry in sorted(judged, key=weight):
        by_id.setdefault(entry[1].id, entry)
    return list(by_id.values())


def _status(decision: Decision, kept: list[Finding], incomplete: bool, reviewer: str) -> Status:
    if any(finding.blocking for finding in kept):
        return "blocked"
    if incomplete:
        return "not_reviewed"
    if decision.action == "skip":
        return "skipped"
    return "passed" if reviewer else "checked"
