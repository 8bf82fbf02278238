"""Decide, then return a skip or load the pipeline. A skip is the usual case, so imports here are late."""

from pathlib import Path

from dual_brain_gate import triage
from dual_brain_gate.checks.secrets import new_secrets
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.decision import Decision
from dual_brain_gate.core.memory import Recollection
from dual_brain_gate.core.report import Evidence, Report, Unreviewed, Usage
from dual_brain_gate.core.reviewer import Prompt
from dual_brain_gate.pipeline.publish import publish
from dual_brain_gate.state import tasks
from dual_brain_gate.synthesis import synthesize


def review(job: Job, out: Path | None = None) -> Report:
    """Review a change. The artifacts go under the git directory, and also to `out` if it is given."""
    task = tasks.load(job.repo, job.change)
    job = _as_asked_before(job, task)
    sorted_out = triage.decide(job, task)
    decision = sorted_out.decision
    evidence, usage = Evidence(findings=new_secrets(job), notes=job.warnings), Usage()
    has_work = decision.is_checked or (task.open and decision.rule not in ("user-skip", "empty"))

    recollection = Recollection()
    if has_work or evidence.findings:
        from dual_brain_gate import memory

        recollection = memory.recall(job, sorted_out)
        evidence = evidence.merge(Evidence(notes=recollection.notes))
    attempt = None
    if has_work:
        from dual_brain_gate.pipeline.attempt import Attempt

        attempt = Attempt(job, sorted_out, task, recollection)
        try:
            gathered, usage = attempt.gather()
        except OSError as error:
            gathered = Evidence(
                unreviewed=tuple(Unreviewed(file.path, "the review stopped") for file in sorted_out.files),
                failures=(
                    f"The review stopped: {error}. Check the free space and rights of the temporary folder.",
                ),
            )
        evidence = evidence.merge(gathered)

    report = synthesize(job, decision, evidence, recollection.lessons, usage)
    if attempt:
        attempt.remember(report)
    return publish(job, report, evidence, out)


def preview(job: Job) -> tuple[Decision, list[Prompt]]:
    """What a review would send, without sending or saving anything."""
    sorted_out = triage.decide(job, tasks.load(job.repo, job.change))
    if sorted_out.decision.action == "skip":
        return sorted_out.decision, []
    from dual_brain_gate import memory
    from dual_brain_gate.pipeline import flow

    return sorted_out.decision, flow.preview(job, sorted_out, memory.recall(job, sorted_out))


def _as_asked_before(job: Job, task: tasks.Task) -> Job:
    """An agent reviews with the request, then commits. Asking the same, the hook finds the replies cached."""
    if not job.hook or job.request or task.reviewed_tree != job.change.new_tree:
        return job
    asked, own = task.question, job.settings
    further = (text for text in asked.constraints if text not in own.constraints)
    settings = own._replace(
        constraints=(*own.constraints, *further), author_model=own.author_model or asked.author_model
    )
    return job._replace(request=asked.request, done=asked.done, settings=settings)
