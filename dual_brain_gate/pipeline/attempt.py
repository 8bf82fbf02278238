"""One attempt at a commit, in the light of the earlier ones: whether a model, or anything, has to run."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from dual_brain_gate import llm, memory
from dual_brain_gate.domain import policy, schema
from dual_brain_gate.domain.change import FileChange, split_lines
from dual_brain_gate.domain.decision import Triage
from dual_brain_gate.domain.errors import EditError, SameModelError
from dual_brain_gate.domain.findings import FROM_MODEL, Finding, Place, Proof, digest
from dual_brain_gate.domain.memory import Earlier, Memory
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.domain.report import Evidence, Report, Request, Unreviewed, Usage
from dual_brain_gate.domain.reviewer import Panel
from dual_brain_gate.domain.timing import stage
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.llm import Caller
from dual_brain_gate.pipeline import Listener
from dual_brain_gate.pipeline.publish import for_storage
from dual_brain_gate.store import tasks
from dual_brain_gate.store.cache import Cache
from dual_brain_gate.store.tasks import Question, Task
from dual_brain_gate.workspace import Workspace


class Gathered(NamedTuple):
    findings: tuple[Finding, ...] = ()  # not yet judged
    evidence: Evidence = Evidence()  # all else that was learned
    usage: Usage = Usage()


class Attempt:
    def __init__(
        self,
        workspace: Workspace,
        request: Request,
        triage: Triage,
        task: Task,
        earlier: Earlier | None,
    ) -> None:
        earlier = earlier or Earlier()
        self._workspace, self._request, self._triage, self._task = workspace, request, triage, task
        settings = workspace.settings
        with stage("memory"):
            recalled = memory.recall(workspace, triage.files, request.text)
        self._memory = recalled._replace(rejections=(*recalled.rejections, *earlier.rejections))
        self._reviewed = earlier.review if triage.decision.action == "review" else None
        self._panel, self._refusal = Panel(), ""
        if triage.decision.action == "review":
            try:
                self._panel = llm.choose_panel(Caller.of(workspace, request.hook), request)
            except SameModelError as error:
                if not request.hook:
                    raise
                self._refusal = str(error)
        question = Question(request.text, request.done, request.constraints, request.author_model)
        self._question = schema.map_prose(question, workspace.redact)
        asked = (self._question._replace(author_model=""), settings.depth, settings.focus)
        self._asked = digest(repr(asked), *(reviewer.identity for reviewer in self._panel.reviewers))

    def conclude(self, scanned: Evidence, listener: Listener, has_work: bool) -> tuple[Report, Evidence]:
        try:
            findings, evidence, usage = self._gather(listener) if has_work else Gathered()
        except OSError as error:
            stopped = tuple(Unreviewed(file.path, "the review stopped") for file in self._triage.files)
            failure = f"The review stopped: {error}. Check the free space and rights of the temporary folder."
            findings, evidence, usage = Gathered((), Evidence(unreviewed=stopped, failures=(failure,)))
        # A password in a test that the gate itself handed over was made up by a model that saw none.
        applied = {
            f.claim.test_path
            for f in self._task.open
            if f.claim.test == self._workspace.text_of(f.claim.test_path)
        }
        findings += tuple(
            Finding(Proof(claim))
            for claim in scanned.claims
            if claim.place.path not in applied and not self._is_in_a_joined_test(claim.place)
        )
        own = Evidence(notes=(*self._panel.notes, *self._memory.notes), author=self._panel.author)
        evidence = scanned.merge(own, evidence, self._unasked())
        rules = policy_for(self._workspace, self._memory, findings)
        rules = rules._replace(lifted=frozenset(self._request.lifted))
        return policy.conclude(self._triage.decision, findings, evidence, rules)._replace(
            usage=usage
        ), evidence

    def remember(self, report: Report) -> None:
        """Keep what blocks for the next attempt, and count a complete review toward the cap."""
        repo, change = self._workspace.repo, self._workspace.change
        is_complete = report.reviewer and not report.failures and not self._only_answered()
        position = tasks.head_position(repo) if report.blocking else ""
        blocking = [for_storage(finding, self._workspace.redact) for finding in report.blocking]

        def advanced(task: Task) -> Task:
            task = tasks.with_open(task._replace(open=task.open or self._task.open), blocking, position)
            if not is_complete:
                return task
            is_repeat = (task.reviewed_tree, task.asked) == (change.new_tree, self._asked)
            reviews = task.reviews + bool(report.usage.calls and not is_repeat)
            return Task(
                reviews,
                change.new_tree,
                False,
                self._asked,
                report.reviewer,
                self._question,
                task.open,
                task.blocked_at,
            )

        with suppress(OSError):  # publishing the report fails too, and says why
            if advanced(self._task) != self._task or self._task.open:
                tasks.update(repo, change, advanced)

    def _gather(self, listener: Listener) -> Gathered:
        """From the cache, if an identical run has settled everything."""
        workspace, change, task = self._workspace, self._workspace.change, self._task
        # A hook's shorter deadline may leave tests out that a manual run has the time for.
        tests = (workspace.may_run_code, min(workspace.settings.test_budget, workspace.deadline.seconds / 3))
        inputs = (self._triage.decision, workspace.settings, self._memory, self._request.messages, tests)
        key = (change.base_tree, change.new_tree, change.head_commit, self._asked, repr(inputs))
        cache = Cache(workspace.repo, "evidence")
        if not task.open and (stored := cache.get(*key)):
            with suppress(ValueError):
                return schema.decode(Gathered, stored)

        from dual_brain_gate.pipeline.examination import Examination

        examination = Examination(workspace, self._request, self._triage, self._memory, listener)
        if self._reviewed:
            return Gathered(*examination.repeat(task, self._reviewed))
        if self._only_answered():
            note = "Only `apply` or `reject` came after the last review, so no model was called."
            findings, evidence, usage = examination.run(task, Panel())
            return Gathered(findings, evidence.merge(Evidence(reviewer=task.reviewer, notes=(note,))), usage)
        # On the tree of the last review, the replies are likely cached.
        if task.reviewed_tree != change.new_tree and self._panel.reviewers:
            self._panel.reviewers[0].warm_up()
        gathered = Gathered(*examination.run(task, self._panel))
        if not task.open and _is_settled(gathered):
            usage = Usage(cached_replies=gathered.usage.calls + gathered.usage.cached_replies)
            cache.put(
                *key, value=schema.encode(schema.map_prose(gathered._replace(usage=usage), workspace.redact))
            )
        return gathered

    def _only_answered(self) -> bool:
        """A run by hand does ask again after a rejection, since its reason may change the model's mind."""
        task, repo = self._task, self._workspace.repo
        rejected = {each.id for each in self._memory.rejections if self._request.hook}
        is_answered = task.applied or any(finding.id in rejected for finding in task.open)
        if not (is_answered and task.asked == self._asked and repo.resolve(task.reviewed_tree)):
            return False
        # `git commit PATH` takes the fix and leaves its test behind.
        tests = {finding.claim.test_path for finding in task.open}
        return all(
            (file.status == "deleted" and file.path in tests)
            or file.path.startswith(f"{GATE_FOLDER}/verdicts/")
            or self._lacks_only_tests(file)
            for file in compare(repo, task.reviewed_tree, self._workspace.change.new_tree)
        )

    def _lacks_only_tests(self, file: FileChange) -> bool:
        from dual_brain_gate.proof.placing import joined

        data = encode_text(file.new_text)
        for claim in (each.claim for each in self._task.open if each.claim.test_home == file.path):
            with suppress(EditError):
                data = joined(claim, data)[1]
        return bool(file.hunks) and data == encode_text(file.old_text)

    def _is_in_a_joined_test(self, place: Place) -> bool:
        tests = [each.claim.test for each in self._task.open if each.claim.test_home == place.path]
        lines = split_lines(self._workspace.text_of(place.path)) if tests else []
        line = "".join(lines[place.line - 1 : place.line]).strip()
        return bool(line) and any(line in map(str.strip, split_lines(test)) for test in tests)

    def _unasked(self) -> Evidence:
        """What to say when no model could be asked."""
        files = () if self._panel.reviewers else self._triage.files
        if self._refusal:
            listed = tuple(Unreviewed(file.path, "its author is the only model named") for file in files)
            return Evidence(unreviewed=listed, failures=(self._refusal,))
        return Evidence(
            unreviewed=tuple(Unreviewed(file.path, "no model is named", "no-model") for file in files)
        )


def policy_for(workspace: Workspace, recalled: Memory, findings: Iterable[Finding]) -> policy.Policy:
    rejected: frozenset[str] = frozenset()
    if recalled.rejections:
        from dual_brain_gate.proof.identity import is_rejected

        rejected = frozenset(f.id for f in findings if is_rejected(workspace, f.claim, recalled.rejections))
    return policy.Policy(workspace.settings.fail_on, rejected, frozenset(recalled.silenced))


def _is_settled(gathered: Gathered) -> bool:
    """Whether an identical run may reuse it. What failed or could not run is always tried again."""
    proofs = [finding.proof for finding in gathered.findings]
    # A check's doubt may end when a package is installed.
    in_doubt = (p.claim.place.line and p.claim.origin != FROM_MODEL for p in proofs)
    unsettled = (
        p.shows_failure or p.outcome not in ("not_run", "refuted") or (p.obstacle and p.claim.test)
        for p in proofs
    )
    return not (
        gathered.evidence.failures or gathered.evidence.provisional or any(unsettled) or any(in_doubt)
    )
