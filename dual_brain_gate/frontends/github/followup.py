"""Earlier findings, at this commit: which are rejected, which must be tried again, and which are fixed."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from dual_brain_gate.api.findings import rejections_added, scopes_of
from dual_brain_gate.domain import memory
from dual_brain_gate.domain.findings import FROM_SECRET_SCAN, MODEL_ORIGINS, Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.domain.schema import map_prose
from dual_brain_gate.frontends.github.discussion import COMMAND, Discussion, Record
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace


class Standing(NamedTuple):
    record: Record
    state: Literal["open", "rejected", "fixed", "unconfirmed"]
    remark: str = ""


class FollowUp:
    def __init__(self, workspace: Workspace, discussion: Discussion, is_waived: bool) -> None:
        self._workspace, self._runs_no_test = workspace, is_waived or not workspace.may_run_code
        self._records, redact = {}, workspace.redact
        for key, record in discussion.records.items():  # the repository may have more secrets by now
            self._records[key] = record._replace(finding=map_prose(record.finding, redact))
        self.verdicts = {key: v._replace(why=redact(v.why)) for key, v in discussion.verdicts.items()}
        self._rejected = [key for key, v in self.verdicts.items() if v.rejects and self._holds(key)]

    def earlier(self, review: Report | None) -> memory.Earlier:
        saved = (record.finding for record in self._records.values() if not self._stays_fixed(record))
        blocked = (f for f in saved if f.blocking and f.claim.origin != FROM_SECRET_SCAN)
        review = review and review._replace(findings=tuple(map(_runnable, review.findings)))
        rejections = tuple(map(self._rejection, self._rejected))
        return memory.Earlier(tuple(map(_runnable, blocked)), rejections, review)

    def standings(self, report: Report) -> dict[str, Standing]:
        """By id, each finding that is or was COMPLETED or FLAGGED. Old suggestions would only pile up."""
        shown = {finding.id: finding for finding in report.shown}
        result, grave = {}, [finding.id for finding in report.completed + report.flagged]
        for key in dict.fromkeys([*grave, *self._records]):
            earlier, now = self._records.get(key), shown.get(key)
            record = self._judged(earlier) if earlier else Record(shown[key])
            # A vaguer claim about the same code must not displace the test that blocked.
            if now and (now.blocking or not record.finding.blocking):
                record = record._replace(finding=now)
            record = record._replace(scope=self._scopes(record)[0])
            record, remark = record if earlier else self._judged(record), self._remark(key)
            if now:
                result[key] = Standing(record._replace(fixed=""), "open", remark)
            elif key in self._rejected:
                result[key] = Standing(record, "rejected", remark)
            elif earlier and (evidence := self._evidence_of_fix(report, earlier)):
                result[key] = Standing(record._replace(fixed=evidence), "fixed", evidence)
            else:
                result[key] = Standing(record._replace(fixed=""), "unconfirmed", remark)
        return result

    def carried_rejections(self) -> Iterator[str]:
        """They come from the pull request's own files, so anybody may have written them, under any name."""
        for each in rejections_added(self._workspace.repo, self._workspace.change):
            claim = f'{each.title} ({each.path}), in the name of {each.who or "nobody"}: "{each.why}".'
            state = f"It does not count here until a collaborator comments `{COMMAND} reject {each.id} WHY`."
            if each.id in self._rejected:
                state = f"Confirmed by {self.verdicts[each.id].by}."
            yield self._workspace.redact(f"{claim} {state}")

    def _holds(self, finding_id: str) -> bool:
        record = self._records.get(finding_id)
        return not record or self._judged(record).judged_scope in self._scopes(record)

    def _scopes(self, record: Record) -> tuple[str, ...]:
        return scopes_of(self._workspace, record.finding.claim)

    def _rejection(self, finding_id: str) -> memory.Verdict:
        rejection = memory.Verdict("reject", 0, finding_id, self.verdicts[finding_id].why)
        if not (record := self._records.get(finding_id)):
            return rejection
        claim = record.finding.claim
        return rejection._replace(title=claim.title, pattern=claim.pattern, path=claim.place.path)

    def _judged(self, record: Record) -> Record:
        """A verdict that is new to the gate is about the code as the last run saw it."""
        verdict = self.verdicts.get(record.finding.id)
        if not verdict or verdict.comment == record.verdict:
            return record
        return record._replace(verdict=verdict.comment, judged_scope=record.scope)

    def _remark(self, finding_id: str) -> str:
        verdict = self.verdicts.get(finding_id)
        if verdict and verdict.rejects and finding_id not in self._rejected:
            return f"{verdict.by} rejected it, but the code around it has changed since."
        return verdict.sentence if verdict else ""

    def _evidence_of_fix(self, report: Report, record: Record) -> str:
        """A model's silence is none, and neither is a check that did not run."""
        claim = record.finding.claim
        is_dismissed = any(other.id == claim.id for other in report.dismissed)
        if any(confirmed.fixes == claim.id for confirmed in report.confirmed):
            return "Its test now passes."
        if claim.origin == FROM_SECRET_SCAN:
            advice = "The secret scan no longer reports it. It was pushed, so revoke it."
            return "" if is_dismissed else advice
        if (record.scope or record.fixed) and not self._scopes(record)[0]:
            return "The code that it quoted is gone."
        if self._stays_fixed(record):
            return record.fixed
        had_trouble = report.notes or report.failures or report.untried
        all_ran = report.decision.action == "review" and self._workspace.may_run_code and not had_trouble
        if claim.origin not in MODEL_ORIGINS and all_ran and not is_dismissed:
            return f"The {claim.origin} check ran again and no longer reports it."
        return ""

    def _stays_fixed(self, record: Record) -> bool:
        """Where no test may run, earlier evidence stands while the code around it is unchanged."""
        return bool(record.fixed and self._runs_no_test) and record.scope in self._scopes(record)


def _runnable(finding: Finding) -> Finding:
    """A comment holds code as it was redacted, which is not the test that failed or the fix that worked."""
    if PLACEHOLDER in finding.claim.test:
        return finding.with_code("", ())
    if any(PLACEHOLDER in edit.old + edit.new for edit in finding.claim.edits):
        return finding.with_code(finding.claim.test, ())
    return finding
