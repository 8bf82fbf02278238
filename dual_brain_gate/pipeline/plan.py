"""The review of a plan. The plan stands as the one added file of a change, so that it can be quoted."""

from pathlib import Path

from dual_brain_gate import memory, reviewers
from dual_brain_gate.checks.plan.apis import check_named_apis
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.change import Change, FileChange, Hunk, split_lines
from dual_brain_gate.core.decision import Decision, Triage
from dual_brain_gate.core.report import NO_MODEL, Evidence, Report, Unreviewed, Usage
from dual_brain_gate.core.reviewer import Prompt
from dual_brain_gate.git import trees
from dual_brain_gate.git.repository import REGULAR_MODES, Repository
from dual_brain_gate.pipeline.publish import publish
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.synthesis import synthesize


def as_change(repo: Repository, name: str, text: str) -> Change:
    """Both trees are the working tree, so that no search finds a name in the plan itself."""
    tree, mode = trees.working_tree(repo), REGULAR_MODES[0]
    hunk = Hunk(1, (), 1, tuple(split_lines(text)))
    plan = FileChange(name, name, "added", mode, mode, "text", "", text, (hunk,))
    return Change("worktree", tree, tree, (plan,), repo.resolve("HEAD"))


def review(job: Job, out: Path | None) -> Report:
    triage, panel = _triage(job), reviewers.choose_panel(job)
    recollection = memory.recall(job, triage)
    evidence, usage = Evidence(notes=job.warnings + recollection.notes, author=panel.author), Usage()
    with Lab(job) as lab:
        for reviewer in panel.reviewers[:1]:
            reviewer.warm_up()
        job.progress("Checking the names in the plan")
        checks = check_named_apis(lab)
        if panel.reviewers:
            from dual_brain_gate.brains.conversation import Conversation  # pydantic is slow to import
            from dual_brain_gate.brains.plan import PlanReview

            job.progress(f"{panel.reviewers[0].name} is reading the plan")
            conversation = Conversation(job, panel)
            read, usage = PlanReview(lab, recollection, checks).run(conversation), conversation.usage
        else:
            read = Evidence(unreviewed=(Unreviewed(triage.files[0].path, NO_MODEL),))
    evidence = evidence.merge(checks, read)
    return publish(
        job, synthesize(job, triage.decision, evidence, recollection.lessons, usage), evidence, out
    )


def preview(job: Job) -> tuple[Decision, list[Prompt]]:
    from dual_brain_gate.brains.plan import PlanReview

    triage = _triage(job)
    with Lab(job) as lab:
        return triage.decision, list(
            PlanReview(lab, memory.recall(job, triage), check_named_apis(lab)).preview()
        )


def _triage(job: Job) -> Triage:
    plan = job.change.files[0]
    return Triage(Decision("review", "plan", f"{plan.path}, before there is code", "high"), (plan,))
