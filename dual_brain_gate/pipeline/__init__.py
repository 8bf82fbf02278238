"""A review, from end to end: Change -> Decision -> Claims -> Proofs -> Findings -> Report.

A skip is the usual case, so whatever only a review needs is imported late.
"""

from collections.abc import Callable
from typing import NamedTuple

from dual_brain_gate import finders, triggers
from dual_brain_gate.domain import policy
from dual_brain_gate.domain.decision import Triage
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.domain.report import Evidence, Report, Request
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.domain.timing import stage
from dual_brain_gate.store import tasks
from dual_brain_gate.workspace import Workspace

Progress = Callable[[str], None]


class Earlier(NamedTuple):
    """What a frontend knows of earlier reviews that this clone does not, as from a pull request."""

    open: tuple[Finding, ...] = ()
    rejections: tuple[Verdict, ...] = ()
    review: Report | None = None  # what a model made of this very change, so that none is asked again


def decide(
    workspace: Workspace, request: Request, earlier: Earlier | None = None
) -> tuple[Triage, Request, tasks.Task, Evidence]:
    """The decision, the request as it counts, the task that this attempt belongs to, and notes."""
    task, notes = (
        (tasks.Task(open=earlier.open), ()) if earlier else tasks.load(workspace.repo, workspace.change)
    )
    if request.hook and not request.text and task.reviewed_tree == workspace.change.new_tree:
        # An agent reviews with the request, then commits. Asking the same, the hook finds the replies cached.
        asked = task.question
        constraints = tuple(dict.fromkeys((*request.constraints, *asked.constraints)))
        author = request.author_model or asked.author_model
        request = request._replace(
            text=asked.request, done=asked.done, constraints=constraints, author_model=author
        )
    with stage("triage"):
        return triggers.decide(workspace, request, task), request, task, Evidence(notes=notes)


def run(
    workspace: Workspace, request: Request, earlier: Earlier | None, progress: Progress
) -> tuple[Report, Evidence]:
    triage, request, task, evidence = decide(workspace, request, earlier)
    decision = triage.decision
    evidence = evidence.merge(finders.run("scan", finders.Scope(workspace, decision)))
    has_work = decision.is_checked or bool(task.open and decision.rule not in ("user-skip", "empty"))
    if not (has_work or evidence.claims):
        return policy.conclude(decision, (), evidence, policy.Policy()), evidence

    from dual_brain_gate.pipeline.attempt import Attempt

    attempt = Attempt(workspace, request, triage, task, earlier or Earlier())
    report, evidence = attempt.conclude(evidence, progress, has_work)
    if has_work and not earlier:
        attempt.remember(report)
    return report, evidence


def preview(workspace: Workspace, request: Request) -> list[Prompt]:
    triage, request, *_ = decide(workspace, request)
    if triage.decision.action == "skip":
        return []
    from dual_brain_gate import memory
    from dual_brain_gate.pipeline.examination import Examination

    recalled = memory.recall(workspace, triage.files, request.text)
    return Examination(workspace, request, triage, recalled, lambda step: None).preview()
