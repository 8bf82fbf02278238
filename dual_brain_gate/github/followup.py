"""Earlier findings, at this commit: which are rejected, which must be tried again, and which are fixed."""

from itertools import chain
from typing import Literal, NamedTuple

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.finding import FROM_MODEL, FROM_SECRET_SCAN, Finding
from dual_brain_gate.core.report import Report
from dual_brain_gate.github.discussion import Discussion
from dual_brain_gate.github.records import Record
from dual_brain_gate.proof import anchor
from dual_brain_gate.redact import Redactor
from dual_brain_gate.state import tasks


class Standing(NamedTuple):
    record: Record
    state: Literal["open", "rejected", "fixed", "unconfirmed"]
    remark: str = ""


def resume(job: Job, discussion: Discussion) -> Job:
    """Have what blocked before tried again. The task counts no reviews: a pull request is never capped."""
    saved = (record.finding for record in discussion.records.values() if not _stays_fixed(job, record))
    blocked = tuple(finding for finding in saved if finding.blocking and finding.origin != FROM_SECRET_SCAN)
    tasks.save(job.repo, job.change, tasks.Task(open=blocked))
    rejected = []
    for finding_id, verdict in discussion.verdicts.items():
        record = discussion.records.get(finding_id)
        holds = not record or _judged(record, discussion).judged_scope == _scope(job, record.finding)
        if verdict.rejects and holds:
            rejected.append(finding_id)
    return job._replace(rejected=tuple(rejected))


def standings(job: Job, report: Report, discussion: Discussion) -> dict[str, Standing]:
    """By id, each finding that is or was COMPLETED or FLAGGED. Old suggestions would only pile up."""
    shown = {finding.id: finding for finding in report.shown}
    result = {}
    new = (finding.id for finding in report.completed + report.flagged)
    for finding_id in dict.fromkeys([*new, *discussion.records]):
        earlier, now = discussion.records.get(finding_id), shown.get(finding_id)
        record = _judged(earlier, discussion) if earlier else Record(shown[finding_id])
        # A vaguer claim about the same code must not displace the test that blocked.
        if now and (now.blocking or not record.finding.blocking):
            record = record._replace(finding=now)
        record = record._replace(scope=_scope(job, record.finding))
        if not earlier:
            record = _judged(record, discussion)
        remark = _verdict_remark(job, finding_id, discussion)
        if now:
            result[finding_id] = Standing(record._replace(fixed=""), "open", remark)
        elif finding_id in job.rejected:
            result[finding_id] = Standing(record, "rejected", remark)
        elif earlier and (evidence := _evidence_of_fix(job, report, earlier)):
            result[finding_id] = Standing(record._replace(fixed=evidence), "fixed", evidence)
        else:
            result[finding_id] = Standing(record._replace(fixed=""), "unconfirmed", remark)
    return result


def _judged(record: Record, discussion: Discussion) -> Record:
    """A verdict that is new to the gate is about the code as the last run saw it."""
    verdict = discussion.verdicts.get(record.finding.id)
    if not verdict or verdict.comment == record.verdict:
        return record
    return record._replace(verdict=verdict.comment, judged_scope=record.scope)


def _verdict_remark(job: Job, finding_id: str, discussion: Discussion) -> str:
    verdict = discussion.verdicts.get(finding_id)
    if not verdict:
        return ""
    if verdict.rejects and finding_id not in job.rejected:
        return f"{verdict.by} rejected it, but the code around it has changed since."
    return verdict.sentence


def _evidence_of_fix(job: Job, report: Report, record: Record) -> str:
    """A model's silence is none, and neither is a check that did not run."""
    finding = record.finding
    if any(claim.fixes == finding.id for claim in report.confirmed):
        return "Its test now passes."
    if finding.origin == FROM_SECRET_SCAN:
        is_dismissed = any(other.id == finding.id for other in report.dismissed)
        return "" if is_dismissed else "The secret scan no longer reports it. It was pushed, so revoke it."
    if (record.scope or record.fixed) and not _scope(job, finding):
        return "The code that it quoted is gone."
    if _stays_fixed(job, record):
        return record.fixed
    # A check that could not run, or not in full, leaves a note or a failure.
    all_ran = report.decision.action == "review" and job.run_code and not (report.notes or report.failures)
    if finding.origin != FROM_MODEL and all_ran and all(other.id != finding.id for other in report.dismissed):
        return f"The {finding.origin} check ran again and no longer reports it."
    return ""


def _stays_fixed(job: Job, record: Record) -> bool:
    """Where no test may run, earlier evidence stands while the code around it is unchanged."""
    return bool(record.fixed and (job.skip or not job.run_code)) and record.scope == _scope(
        job, record.finding
    )


def _scope(job: Job, finding: Finding) -> str:
    """A digest of the definition around the quoted code; empty when that code is gone, not just moved."""
    squeezed = "".join(finding.quote.split())
    moved = (
        file.path
        for file in job.change.files
        if file.old_path == finding.path
        or (file.status in ("added", "renamed") and squeezed in "".join(file.new_text.split()))
    )
    # The job's redactor learns during a review, which would make the digest depend on when it is taken.
    job = job._replace(redact=Redactor())
    for path in chain([finding.path], moved):
        if (placed := anchor.locate(job, finding._replace(path=path))).line:
            return placed.definition_digest
    return ""
