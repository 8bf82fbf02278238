"""A model's review of a whole change. Every file that it should read is read, or listed as unreviewed."""

from collections.abc import Callable, Sequence

from dual_brain_gate.brains import claims, context, parts
from dual_brain_gate.brains.brief import Brief, part_limit
from dual_brain_gate.brains.conversation import Conversation
from dual_brain_gate.brains.debate import Debate
from dual_brain_gate.brains.excerpts import Excerpt, excerpt_of
from dual_brain_gate.brains.replies import Questions
from dual_brain_gate.core.deadline import Background
from dual_brain_gate.core.decision import Triage
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.memory import Recollection
from dual_brain_gate.core.report import Evidence, Unreviewed
from dual_brain_gate.core.reviewer import Panel, Prompt
from dual_brain_gate.errors import PromptTooLongError, ReviewerError
from dual_brain_gate.git.diff import MAX_FILE_BYTES
from dual_brain_gate.proof.lab import Lab

_MAX_WORKERS = 4
_MAX_LISTED = 40
_NOT_TEXT = {"binary": "a binary file", "submodule": "a submodule", "lfs": "a Git LFS pointer"}
_TOO_LARGE = "Commit it apart with `--skip REASON`, or list it under `ignore` in the config."


class Review:
    def __init__(self, lab: Lab, triage: Triage, recollection: Recollection, panel: Panel) -> None:
        job = self._job = lab.job
        self.conversation = Conversation(job, panel)
        self._lab = lab
        self._triage = triage
        self._debates: list[tuple[Debate, set[str]]] = []  # each with the ids of its findings
        self._limit = part_limit(job)
        readable = [file for file in triage.files if file.content in ("text", "symlink")]
        for file in readable:  # learn every secret first: one file may hold bare what another names
            job.redact(file.old_text, file.old_path)
            job.redact(file.new_text, file.path)
        self._parts = parts.divide([excerpt_of(file, job.redact) for file in readable], self._limit)
        self._brief = Brief.of(job, recollection, self._focus())

    def run(self, checks: Callable[[], Evidence]) -> Evidence:
        """`checks` waits for the built-in checks, which run while the right brain thinks."""
        waiting = iter(list(enumerate(self._parts)))  # shared: each worker takes the next part
        done: dict[int, Evidence] = {}

        def work() -> None:
            for position, part in waiting:
                done[position] = self._review(part, checks, self._limit // 3)

        # With little to spend, the riskiest parts are finished one by one instead of all being begun.
        settings = self._job.settings
        affordable = min(settings.max_calls // 6, settings.max_tokens // (6 * settings.context_tokens))
        count = min(_MAX_WORKERS, len(self._parts), max(1, affordable))
        for worker in [Background(work) for _ in range(count)]:
            worker.result()
        own = Evidence(reviewer=self.conversation.reviewer, notes=self.conversation.notes)
        evidence = own.merge(self._unreadable(), *(done[position] for position in sorted(done)))
        evidence = evidence.merge(claims.unchecked_completion(self._job, evidence))
        return claims.reconcile_subtasks(evidence) if len(self._debates) > 1 else evidence

    def repair(self, findings: Sequence[Finding]) -> list[tuple[Finding, Finding]]:
        """Send broken tests and edits back once, with their real output."""
        broken = [finding for finding in findings if finding.trial.repairable]
        return [
            pair
            for debate, ids in self._debates
            for pair in debate.repair(self.conversation, [finding for finding in broken if finding.id in ids])
        ]

    def preview(self, checks: Evidence) -> list[Prompt]:
        """What would be sent, but for the questions and lookups that only the right brain can give."""
        prompts = []
        for debate in (self._debate(part, self._limit // 3) for part in self._parts):
            prompts += [debate.right_prompt()] if self._job.settings.depth == "full" else []
            prompts.append(debate.left_prompt(Questions(questions=[]), checks))
        return prompts

    def _review(self, part: parts.Part, checks: Callable[[], Evidence], budget: int) -> Evidence:
        if any(len(row) > self._limit for excerpt in part for row in excerpt.rows):
            return _unreviewed(part, ReviewerError("A changed line is too long for one call.", _TOO_LARGE))
        debate = self._debate(part, budget)
        try:
            evidence = debate.hold(self.conversation, checks)
        except PromptTooLongError as error:
            smaller = parts.halve(part) or ([part] if budget > 2000 else [])
            if not smaller:
                return _unreviewed(part, error)
            return Evidence().merge(*(self._review(half, checks, budget // 4) for half in smaller))
        except ReviewerError as error:
            return _unreviewed(part, error)
        self._debates.append((debate, {finding.id for finding in evidence.findings}))
        return evidence

    def _debate(self, part: parts.Part, budget: int) -> Debate:
        files = list({excerpt.file.path: excerpt.file for excerpt in part}.values())
        shown = {file.path for file in files}
        elsewhere = sorted(file.path for file in self._triage.files if file.path not in shown)
        brief = self._brief._replace(
            excerpts=part,
            elsewhere=tuple(elsewhere[:_MAX_LISTED]),
            context=context.callers(self._job, files, budget // 4),
        )
        return Debate(self._lab, brief, budget)

    def _focus(self) -> tuple[str, ...]:
        decision, chosen = self._triage.decision, self._job.settings.focus
        rules = {decision.rule, *(file.rule for file in decision.files)}
        if chosen == "auto":
            chosen = "security" if "security" in rules else "general"
        focus = (chosen, "architecture" if "architecture" in rules else "general")
        return tuple(name for name in focus if name != "general")

    def _unreadable(self) -> Evidence:
        """No model can read a picture, so that is said but is no failure. Source that is too large is one."""
        files = self._triage.files
        too_large = ReviewerError(f"A file is larger than {MAX_FILE_BYTES // 2**20} MiB.", _TOO_LARGE)
        oversized = [Excerpt(file, ()) for file in files if file.content == "oversized"]
        listed = tuple(
            Unreviewed(file.path, _NOT_TEXT[file.content]) for file in files if file.content in _NOT_TEXT
        )
        return Evidence(unreviewed=listed).merge(*([_unreviewed(oversized, too_large)] if oversized else []))


def _unreviewed(part: Sequence[Excerpt], error: ReviewerError) -> Evidence:
    listed = (Unreviewed(e.file.path, ("" if e.is_whole else "In part: ") + error.message) for e in part)
    return Evidence(unreviewed=tuple(dict.fromkeys(listed)), failures=(str(error),))
