"""One attempt at a commit, in the light of the earlier ones: whether a model, or anything, has to run."""

from contextlib import suppress

from dual_brain_gate import reviewers
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import codec
from dual_brain_gate.core.decision import Triage
from dual_brain_gate.core.finding import FROM_MODEL, FROM_SECRET_SCAN, digest
from dual_brain_gate.core.memory import Recollection
from dual_brain_gate.core.report import NO_MODEL, Evidence, Report, Unreviewed, Usage
from dual_brain_gate.core.reviewer import Panel
from dual_brain_gate.errors import SameModelError
from dual_brain_gate.git.diff import compare
from dual_brain_gate.state import tasks
from dual_brain_gate.state.cache import Cache
from dual_brain_gate.state.tasks import Question, Task


class Attempt:
    def __init__(self, job: Job, triage: Triage, task: Task, recollection: Recollection) -> None:
        self._job, self._triage, self._task, self._recollection = job, triage, task, recollection
        self._panel, self._refusal = Panel(), ""
        if triage.decision.action == "review":
            try:
                self._panel = reviewers.choose_panel(job)
            except SameModelError as error:
                if not job.hook:
                    raise
                self._refusal = str(error)
        settings = job.settings
        identities = (reviewer.identity for reviewer in self._panel.reviewers)
        constraints = tuple(map(job.redact, settings.constraints))
        self._question = Question(job.redact(job.request), job.done, constraints, settings.author_model)
        question = (self._question._replace(author_model=""), settings.depth, settings.focus)
        self._asked = digest(repr(question), *identities)

    def gather(self) -> tuple[Evidence, Usage]:
        job, task = self._job, self._task
        cache = Cache(job.repo, "evidence")
        # A hook's shorter deadline may leave tests out that a manual run has the time for.
        tests = (job.run_code, job.test_budget(job.deadline.seconds))
        inputs = (self._triage.decision, job.settings, self._recollection, job.rejected, tests)
        change = (job.change.base_tree, job.change.new_tree, job.change.head_commit, job.message)
        key = (*change, self._asked, repr(inputs))
        if not task.open and (stored := cache.get(*key)):
            evidence, usage = (
                codec.decode(Evidence, stored["evidence"]),
                Usage(cached_replies=stored["replies"]),
            )
        else:
            evidence, usage = self._run()
            if not task.open and _is_settled(evidence):
                replies = usage.calls + usage.cached_replies
                cache.put(*key, value={"evidence": codec.encode(evidence), "replies": replies})
        return evidence.merge(self._unasked(), Evidence(author=self._panel.author)), usage

    def remember(self, report: Report) -> None:
        """Keep what blocks for the next attempt, and count a complete review toward the cap."""
        task = self._task
        blocking = {finding.id: finding for finding in report.blocking if finding.origin != FROM_SECRET_SCAN}
        earlier = {finding.id: finding for finding in task.open}
        task = task._replace(open=tuple((earlier | blocking).values()))
        if report.reviewer and not report.failures and not self._only_applied():
            is_repeat = (task.reviewed_tree, task.asked) == (self._job.change.new_tree, self._asked)
            reviews = task.reviews + bool(report.usage.calls and not is_repeat)
            tree = self._job.change.new_tree
            task = Task(reviews, tree, False, self._asked, report.reviewer, task.open, self._question)
        if task != Task():
            with suppress(OSError):  # publishing the report fails too, and says why
                tasks.save(self._job.repo, self._job.change, task)

    def _run(self) -> tuple[Evidence, Usage]:
        from dual_brain_gate.pipeline import flow

        job, triage, task = self._job, self._triage, self._task
        if not self._only_applied():
            return flow.gather(job, triage, task, self._recollection, self._panel)
        evidence, usage = flow.gather(job, triage, task, self._recollection, Panel())
        note = "Only what `apply` added differs from the last review, so no model was called."
        return evidence.merge(Evidence(reviewer=task.reviewer, notes=(note,))), usage

    def _only_applied(self) -> bool:
        task, repo = self._task, self._job.repo
        if not (task.applied and task.asked == self._asked and repo.resolve(task.reviewed_tree)):
            return False
        # `git commit PATH` takes the fix and leaves its test behind.
        tests = {finding.test_path for finding in task.open}
        since = compare(repo, task.reviewed_tree, self._job.change.new_tree)
        return all(file.status == "deleted" and file.path in tests for file in since)

    def _unasked(self) -> Evidence:
        """What to say when no model could be asked."""
        if self._panel.reviewers:
            return Evidence()
        why = "its author is the only model named" if self._refusal else NO_MODEL
        listed = tuple(Unreviewed(file.path, why) for file in self._triage.files)
        return Evidence(unreviewed=listed, failures=(self._refusal,) if self._refusal else ())


def _is_settled(evidence: Evidence) -> bool:
    """Whether an identical run may reuse it. What failed or could not run is always tried again."""
    unsettled = (
        # A check's doubt may end when a package is installed.
        f.proven or f.trial.obstacle or f.proof == "inconclusive" or (f.line and f.origin != FROM_MODEL)
        for f in evidence.findings
    )
    return not (evidence.failures or evidence.provisional or any(unsettled))
