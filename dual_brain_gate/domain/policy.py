"""What blocks, and what a run's status is. Pure functions: nothing else in the gate has a say."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, get_args

from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.findings import (
    FROM_MODEL,
    Dismissal,
    Finding,
    Outcome,
    Proof,
    Section,
    Severity,
)
from dual_brain_gate.domain.report import Evidence, Report, Status, Untried
from dual_brain_gate.domain.settings import FailOn

_STRENGTH: dict[Outcome, int] = {"refuted": 1, "covered": 2, "reproduced": 2, "fixed": 3}
_NO_RULING = "No ruling was given on it, so it does not block yet."
_UNSETTLED = "There is no working fix, and its test did not pass before the change, so the test may be wrong."


class Policy(NamedTuple):
    fail_on: FailOn = "proven"
    rejected: frozenset[str] = frozenset()  # ids whose rejection holds for today's code
    silenced: frozenset[str] = frozenset()  # patterns
    lifted: frozenset[str] = frozenset()  # ids


def judge(finding: Finding, policy: Policy) -> Finding:
    """The finding in its section, blocking or not."""
    if dismissal := _dismissal(finding, policy):
        why = {
            "misquoted": f"misquoted: the quoted code is not in {finding.place.path or 'any file'}",
            "refuted": "refuted: its test passes",
            "rejected": "rejected before",
            "silenced": f"silenced: `{finding.claim.pattern}` was rejected three times",
        }[dismissal]
        return finding._replace(section="dismissed", blocking=False, dismissal=dismissal, why=why)
    section, blocks, why = _first_fitting_row(finding, policy.fail_on)
    if blocks and policy.fail_on == "never":
        blocks, why = False, "It would block, but `fail_on` is `never`."
    if blocks and finding.id in policy.lifted:
        blocks, why = False, "It would block, but was lifted for this run."
    return finding._replace(section=section, blocking=blocks, dismissal="", why=why)


def lift_notes(report: Report, lifted: Iterable[str]) -> Iterator[str]:
    """Each lift goes on the record, and so does one that met no finding."""
    titles = {finding.id: finding.title for finding in report.shown}
    for each in lifted:
        if each in titles:
            yield f"Finding {each} was lifted by `--lift` or DUAL_BRAIN_LIFT: {titles[each]}"
        else:
            yield f"Nothing was lifted for {each}: no finding of this run has that id."


def is_stronger(proof: Proof, than: Proof) -> bool:
    return _STRENGTH.get(proof.outcome, 0) > _STRENGTH.get(than.outcome, 0)


def carry_over(saved: Finding, now: Proof, quote_remains: bool, code_remains: bool) -> Finding | None:
    """What becomes of a finding that blocked an earlier attempt, if its test does not pass now."""
    if not (saved.proof.shows_failure or saved.unresolved):  # it blocked for its severity alone
        return Finding(now) if quote_remains else None
    if now.shows_failure:
        return Finding(now, saved.ruling, unresolved=True)
    if now.obstacle not in ("", "test") or quote_remains or (code_remains and now.claim.test):
        note = f"It blocked an earlier attempt, and its test does not show it fixed. {now.note}"
        return Finding(now._replace(note=note), saved.ruling, unresolved=True)
    return None


def conclude(decision: Decision, findings: Iterable[Finding], evidence: Evidence, policy: Policy) -> Report:
    ranked = _ranked(judge(finding, policy) for finding in findings)
    shown = [finding for finding in ranked if finding.section != "dismissed"]
    failures = tuple(dict.fromkeys((*evidence.failures, *_unfinished(shown))))
    disproved = {(finding.place.path, finding.place.line) for finding in shown if finding.proof.shows_failure}
    return Report(
        _status(decision, shown, bool(failures), evidence.reviewer),
        decision,
        tuple(ranked),
        tuple(claim for claim in evidence.confirmed if (claim.path, claim.line) not in disproved),
        evidence.unreviewed,
        (*_untried(shown), *evidence.untried),
        failures=failures,
        notes=evidence.notes,
        decisions=evidence.decisions,
        reviewer=evidence.reviewer,
        author=evidence.author,
    )


def _dismissal(finding: Finding, policy: Policy) -> Dismissal:
    claim, proof = finding.claim, finding.proof
    # A guessed place stands once a test fails there, and cannot be faulted while no test can run.
    is_vouched_for = proof.shows_failure or proof.obstacle not in ("", "test") or finding.unresolved
    if claim.origin == FROM_MODEL and not (is_vouched_for if claim.place.is_guess else claim.place.line):
        return "misquoted"
    if proof.outcome == "refuted":
        return "refuted"
    if claim.id in policy.rejected:
        return "rejected"
    if claim.pattern in policy.silenced and not (proof.shows_failure or finding.unresolved):
        return "silenced"
    return ""


def _first_fitting_row(finding: Finding, fail_on: FailOn) -> tuple[Section, bool, str]:
    claim, proof, verdict = finding.claim, finding.proof, finding.ruling and finding.ruling.verdict
    has_patch = proof.outcome in ("fixed", "covered") and not proof.conflicts
    section: Section = "completed" if has_patch else "flagged"
    is_settled = proof.outcome == "fixed" or proof.before == "passed" or finding.unresolved
    blocks_on_its_word = fail_on == "high" and claim.severity == "high"

    if verdict == "intended":
        return "suggested", False, "A change of behaviour, ruled to be meant."
    if verdict == "minor":
        return section, fail_on == "minor" and is_settled, ""
    if verdict == "unclear":
        return "flagged", blocks_on_its_word, "Is this meant? Only the author can say."
    if claim.established or finding.unresolved or (verdict == "defect" and is_settled):
        return section, True, ""
    if proof.needs_ruling:
        return "flagged", blocks_on_its_word, _UNSETTLED if verdict else _NO_RULING
    if proof.outcome == "covered" or claim.kind == "risk":
        return section, False, ""
    if claim.kind == "design":
        return "suggested", False, ""
    if claim.needs_proof and claim.kind != "coverage" and not claim.place.touched:
        return "suggested", False, "That code is not touched by this change."
    return "flagged", blocks_on_its_word, ""


def _ranked(findings: Iterable[Finding]) -> list[Finding]:
    """One finding an id, by section, and within one the gravest first."""

    def weight(finding: Finding) -> tuple[object, ...]:
        is_defect = finding.ruling is not None and finding.ruling.verdict == "defect"
        section = get_args(Section).index(finding.section)
        severity = get_args(Severity).index(finding.claim.severity)
        return not finding.blocking, section, not is_defect, not finding.proof.shows_failure, severity

    by_id: dict[str, Finding] = {}
    for finding in sorted(findings, key=weight):
        by_id.setdefault(finding.id, finding)
    return sorted(by_id.values(), key=lambda finding: get_args(Section).index(finding.section))


def _untried(shown: Sequence[Finding]) -> Iterator[Untried]:
    for finding in shown:
        if (proof := finding.proof).obstacle:
            cause = f"{proof.note} {proof.message}".strip()
            yield Untried(finding.place.path, finding.title, cause, proof.obstacle, proof.remedy, finding.id)


def _unfinished(shown: Sequence[Finding]) -> Iterator[str]:
    """Why the run cannot be called a pass."""
    for finding in shown:
        proof = finding.proof
        if proof.obstacle == "deadline" or (proof.obstacle == "runner" and proof.claim.severity == "high"):
            yield " ".join(filter(None, (proof.note, proof.message and f"{proof.message}.", proof.remedy)))
        elif proof.needs_ruling and not (finding.ruling or finding.unresolved):
            yield "A proven finding has had no ruling."


def _status(decision: Decision, shown: Sequence[Finding], is_incomplete: bool, reviewer: str) -> Status:
    if any(finding.blocking for finding in shown):
        return "blocked"
    if is_incomplete:
        return "not_reviewed"
    if decision.action == "skip" and not (decision.is_small and shown):
        return "skipped"
    return "passed" if reviewer else "checked"
