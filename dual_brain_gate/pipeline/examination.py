"""Claims -> proofs -> repair -> ruling, with the built-in checks running alongside the model."""

import sysconfig
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from dual_brain_gate import finders, llm, triggers
from dual_brain_gate.domain import policy
from dual_brain_gate.domain.decision import Triage
from dual_brain_gate.domain.errors import GateError, ReviewerError
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, Finding, Proof
from dual_brain_gate.domain.memory import Memory
from dual_brain_gate.domain.report import Evidence, Report, Request, Untried, Usage
from dual_brain_gate.domain.reviewer import Panel, Prompt
from dual_brain_gate.domain.timing import Background, Deadline, stage
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.llm import Caller
from dual_brain_gate.pipeline import Listener, merges, retry
from dual_brain_gate.pipeline.attempt import policy_for
from dual_brain_gate.proof import identity
from dual_brain_gate.proof.prover import Prover
from dual_brain_gate.store.tasks import Task
from dual_brain_gate.workspace import Workspace

if TYPE_CHECKING:  # pydantic is slow to import, and a run with no model needs none of these
    from dual_brain_gate.finders.brains.brief import Brief
    from dual_brain_gate.finders.brains.conversation import Conversation
    from dual_brain_gate.finders.brains.model_review import ModelReview

_PATIENCE = 20  # seconds
_WINDING_UP = 1.0  # seconds, for a check that stops by itself to say how far it came


class Examination:
    def __init__(
        self, workspace: Workspace, request: Request, triage: Triage, memory: Memory, listener: Listener
    ) -> None:
        sysconfig.get_config_vars()  # before Python 3.12, a second thread could read these half filled
        self._workspace, self._request, self._triage = workspace, request, triage
        self._memory, self._progress, self._on_interim = memory, listener.progress, listener.on_interim
        code = [file for file in triage.files if syntax.language_of(file.path) and not is_test(file.path)]
        self._scope = finders.Scope(workspace, triage, code if triggers.says_fix(request) else ())
        self._prover = Prover(workspace, self._scope.related)
        self._conversation: Conversation | None = None
        self._repeated: list[Finding] = []

    def run(self, task: Task, panel: Panel) -> tuple[tuple[Finding, ...], Evidence, Usage]:
        """With an empty panel nothing is reviewed. Under most skips, only what blocked before is tried."""
        is_checked = self._triage.decision.is_checked or any(f.claim.origin != FROM_MODEL for f in task.open)
        reading = Background(lambda: finders.run("read", self._scope) if is_checked else Evidence())
        testing = Background(lambda: self._check(reading.result(), is_checked, task, bool(panel.reviewers)))

        def checked() -> Evidence:
            """What the left brain is told. Only a test that has already failed is worth waiting for."""
            read = self._awaited(reading)
            patience = Deadline(min(_PATIENCE, self._workspace.deadline.remaining / 10))
            if self._workspace.settings.depth == "full" and self._scope.related.closest_fail(
                patience.seconds
            ):
                self._scope.related.hurry()
                with suppress(TimeoutError):
                    return testing.result(patience.remaining)
            return read

        evidence = self._ask_reviewer(panel, task, cache(checked)) if panel.reviewers else Evidence()
        self._progress("Running the related tests")
        self._scope.related.hurry()
        evidence = self._awaited(testing, reading).merge(evidence)
        if self._triage.small and not (evidence.claims or evidence.proofs):
            evidence = _in_one_line(evidence)
        findings = [*_findings(evidence), *self._repeated]
        with stage("earlier findings"):
            findings, fixed = retry.with_earlier(
                self._workspace, self._prover, findings, task.open, self._memory.rejections
            )
        findings, failures = self._with_rulings(findings, panel, task.open)
        with stage("joining the fixes"):
            findings = self._with_conflicts(findings)

        notes = (
            ("The sandbox is off: tests ran with your own rights.",)
            if self._workspace.bench.is_unconfined
            else ()
        )
        evidence = evidence._replace(claims=(), proofs=()).merge(
            Evidence(confirmed=fixed, notes=notes, failures=failures)
        )
        if talk := self._conversation:
            evidence = evidence.merge(
                Evidence(reviewer=talk.reviewer if panel.reviewers else "", notes=talk.notes)
            )
        return tuple(findings), evidence, talk.usage if talk else Usage()

    def repeat(self, task: Task, review: Report) -> tuple[tuple[Finding, ...], Evidence, Usage]:
        """The checks run again. The model's findings stand, and those that were not tried then are now."""
        for finding in review.findings:
            is_untried = finding.proof.outcome == "not_run" or finding.proof.obstacle
            tries = is_untried and finding.claim.test and not self._is_rejected(finding.claim)
            self._repeated.append(Finding(self._prover.prove(finding.claim)) if tries else finding)
        findings, evidence, usage = self.run(task, Panel())
        note = "This commit was reviewed before, so the model's findings are those of that review."
        said = Evidence(confirmed=review.confirmed, unreviewed=review.unreviewed, notes=(note,))
        return (
            findings,
            evidence.merge(said._replace(decisions=review.decisions, reviewer=review.reviewer)),
            usage,
        )

    def preview(self) -> list[Prompt]:
        from dual_brain_gate.finders.brains.conversation import outgoing

        prompts = self._model_review.preview(finders.run("read", self._scope))
        return [outgoing(prompt, self._workspace.redact) for prompt in prompts]

    def _check(self, evidence: Evidence, is_checked: bool, task: Task, is_model_asked: bool) -> Evidence:
        workspace, decision = self._workspace, self._triage.decision
        evidence = evidence.merge(finders.run("test", self._scope)) if is_checked else evidence
        evidence = (
            evidence.merge(merges.check_result(workspace, decision)) if workspace.change.parents else evidence
        )
        if self._on_interim and is_model_asked:
            found = retry.with_earlier(
                workspace, self._prover, _findings(evidence), task.open, self._memory.rejections
            )[0]
            unread = Evidence(notes=("The model had not finished when this was found.",))
            report = policy.conclude(decision, found, unread, policy_for(workspace, self._memory, found))
            if report.blocking:
                self._on_interim(report)
        return evidence

    def _awaited(self, *checks: Background[Evidence]) -> Evidence:
        """That of the first to have ended. A check that does not watch the clock is left behind."""
        deadline, late = self._workspace.deadline, Evidence()
        for each in checks:
            with suppress(TimeoutError):
                return each.result(deadline.remaining + _WINDING_UP).merge(late)
            late = Evidence(failures=(f"The deadline of {deadline.seconds:g} s passed during the checks.",))
        return late

    def _ask_reviewer(self, panel: Panel, task: Task, checks: Callable[[], Evidence]) -> Evidence:
        """Its claims come back as proofs. A broken test or edit goes back to it once."""
        self._progress(f"{panel.reviewers[0].name} is reading the change")
        conversation = self._converse(panel)
        with stage("model review"):
            evidence = self._model_review.run(conversation, checks)
        self._scope.related.hurry()
        known: list[identity.Known] = [*self._memory.rejections, *(each.claim for each in task.open)]
        claims = identity.assign_ids(self._workspace, evidence.claims, known)

        self._progress("Running the reviewer's tests")
        with stage("proofs"):
            proofs = [
                Proof(claim) if self._is_rejected(claim) else self._prover.prove(claim) for claim in claims
            ]
        with stage("repair"):
            broken = [self._prover.shareable(proof) for proof in proofs if proof.repairable]
            repaired = self._model_review.repair(conversation, broken)
            proofs = [self._after_repair(proof, repaired.get(proof.claim.id)) for proof in proofs]
        return evidence._replace(claims=(), proofs=tuple(proofs))

    def _after_repair(self, proof: Proof, repaired: Claim | None) -> Proof:
        second, deadline = self._prover.prove(repaired) if repaired else proof, self._workspace.deadline
        if policy.is_stronger(second, than=proof):
            return second
        if proof.repairable and deadline.expired and proof.claim.severity == "high":
            note = f"The deadline of {deadline.seconds:g} s passed before its repair was tried. {proof.note}"
            return proof._replace(note=note, obstacle="deadline")
        return proof

    def _with_rulings(
        self, findings: list[Finding], panel: Panel, saved: Sequence[Finding]
    ) -> tuple[list[Finding], tuple[str, ...]]:
        """An open finding keeps its ruling while its test fails as it did; any other proven one needs one."""
        as_before = {(each.id, each.proof.message) for each in saved}
        waiting = [
            finding.proof
            for finding in findings
            if finding.proof.needs_ruling
            and not (finding.ruling and finding in self._repeated)
            and not (
                finding.unresolved and as_before & {(finding.id, finding.proof.message), (finding.id, "")}
            )
        ]
        if not waiting:
            return findings, ()
        from dual_brain_gate.finders.brains.ruling import rule

        self._progress("Ruling on the proven findings")
        try:
            with stage("ruling"):
                panel = (
                    panel
                    if panel.reviewers
                    else llm.choose_panel(Caller.of(self._workspace, self._request.hook), self._request)
                )
                shareable = list(map(self._prover.shareable, waiting))
                rulings = (
                    rule(self._workspace, self._converse(panel), self._brief, shareable)
                    if panel.reviewers
                    else {}
                )
        except GateError as error:
            is_needed = isinstance(error, ReviewerError) and not all(
                f.unresolved for f in findings if f.proof in waiting
            )
            return findings, (str(error),) if is_needed else ()
        return [
            f._replace(ruling=rulings.get(f.id, f.ruling)) if f.proof in waiting else f for f in findings
        ], ()

    def _with_conflicts(self, findings: list[Finding]) -> list[Finding]:
        rules = policy_for(self._workspace, self._memory, findings)
        completed = policy.conclude(self._triage.decision, findings, Evidence(), rules).completed
        clashing = {
            proof.claim: proof for proof in self._prover.conflicts([each.proof for each in completed])
        }
        return [finding._replace(proof=clashing.get(finding.claim, finding.proof)) for finding in findings]

    def _is_rejected(self, claim: Claim) -> bool:
        return identity.is_rejected(self._workspace, claim, self._memory.rejections)

    def _converse(self, panel: Panel) -> "Conversation":
        from dual_brain_gate.finders.brains.conversation import Conversation

        self._conversation = self._conversation or Conversation(
            Caller.of(self._workspace, self._request.hook), panel
        )
        return self._conversation

    @cached_property
    def _brief(self) -> "Brief":
        from dual_brain_gate.finders.brains.brief import Brief

        return Brief.of(self._workspace, self._request, self._memory)

    @cached_property
    def _model_review(self) -> "ModelReview":
        from dual_brain_gate.finders.brains.model_review import ModelReview

        return ModelReview(self._workspace, self._triage, self._brief, self._request.done)


def _findings(evidence: Evidence) -> list[Finding]:
    return [Finding(proof) for proof in (*map(Proof, evidence.claims), *evidence.proofs)]


def _in_one_line(evidence: Evidence) -> Evidence:
    """A small change in which nothing was found stays a skip, which says only what could not run."""
    late = (Untried("", "the checks", failure, "deadline") for failure in evidence.failures)
    untried = (*late, *evidence.untried)[:1]
    return Evidence(
        confirmed=evidence.confirmed, untried=untried, provisional=evidence.provisional or bool(untried)
    )
