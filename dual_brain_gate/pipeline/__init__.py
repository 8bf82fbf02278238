"""A review, from end to end: Change -> Decision -> Claims -> Proofs -> Findings -> Report.

A skip is the usual case, so whatever only a review needs is imported late.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from dual_brain_gate import finders, triggers
from dual_brain_gate.domain import policy
from dual_brain_gate.domain.decision import Decision, Triage
from dual_brain_gate.domain.report import Evidence, Report, Request
from dual_brain_gate.domain.timing import stage
from dual_brain_gate.store import tasks
from dual_brain_gate.workspace import Workspace

if TYPE_CHECKING:
    from dual_brain_gate.domain.memory import Earlier
    from dual_brain_gate.domain.reviewer import Prompt

_RECHECK = Triage(Decision("skip", "recheck", "only the open findings were tried"))


class Listener(NamedTuple):
    progress: Callable[[str], None] = lambda step: None
    # Given what the checks would block on, while the model is still reading.
    on_interim: Callable[[Report], object] | None = None


class Intake(NamedTuple):
    """All that is known before anything slow has run."""

    triage: Triage
    request: Request  # as it counts
    task: tasks.Task
    evidence: Evidence
    has_work: bool


def decide(
    workspace: Workspace, request: Request, earlier: "Earlier | None" = None, is_rewrite: bool = False
) -> Intake:
    change = workspace.change
    task, notes = (tasks.Task(open=earlier.open), ()) if earlier else tasks.load(workspace.repo, change)
    if request.hook and not request.text and task.reviewed_tree == change.new_tree:
        # An agent reviews with the request, then commits. Asking the same, the hook finds the replies cached.
        asked = task.question
        constraints = tuple(dict.fromkeys((*request.constraints, *asked.constraints)))
        author = request.author_model or asked.author_model
        request = request._replace(
            text=asked.request, done=asked.done, constraints=constraints, author_model=author
        )
    with stage("triage"):
        is_recheck = request.recheck and not request.skip
        triage = _RECHECK if is_recheck else triggers.decide(workspace, request, task)
    is_commit = request.hook and change.source == "staged"
    if (is_commit or is_rewrite) and not change.parents and triage.decision.action == "review":
        from dual_brain_gate.pipeline import reuse

        if is_commit:
            request = reuse.with_request(workspace, request)
            triage, task = reuse.after_turns(workspace, request, triage, task)
        if is_rewrite or reuse.is_squash(workspace):
            triage = reuse.after_commits(workspace, request, triage)
    is_retry = bool(task.open) and triage.decision.rule != "empty"
    has_checks = finders.Scope(workspace, triage).has_checks
    has_work = not request.skip and (has_checks or is_retry or bool(change.parents))
    return Intake(triage, request, task, Evidence(notes=(*notes, *triage.notes)), has_work)


def scan(workspace: Workspace, intake: Intake) -> Intake:
    found = finders.run("scan", finders.Scope(workspace, intake.triage))
    return intake._replace(evidence=intake.evidence.merge(found))


def may_add_secret(workspace: Workspace) -> bool:
    """A look at one of many commits, which leaves no report."""
    found = finders.run("scan", finders.Scope(workspace, _RECHECK))
    return bool(found.claims or found.failures)


def conclude(
    workspace: Workspace, intake: Intake, earlier: "Earlier | None", listener: Listener
) -> tuple[Report, Evidence]:
    if not (intake.has_work or intake.evidence.claims):
        return policy.conclude(intake.triage.decision, (), intake.evidence, policy.Policy()), intake.evidence

    from dual_brain_gate.pipeline.attempt import Attempt

    attempt = Attempt(workspace, intake.request, intake.triage, intake.task, earlier)
    report, evidence = attempt.conclude(intake.evidence, listener, intake.has_work)
    if intake.has_work and not earlier:
        attempt.remember(report)
    return report, evidence


def preview(workspace: Workspace, request: Request) -> "list[Prompt]":
    triage, request, *_ = decide(workspace, request)
    if triage.decision.action == "skip":
        return []
    from dual_brain_gate import memory
    from dual_brain_gate.pipeline.examination import Examination

    recalled = memory.recall(workspace, triage.files, request.text)
    return Examination(workspace, request, triage, recalled, Listener()).preview()
