"""A model's review of a whole change. Every file that it should read is read, or listed as unreviewed."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.decision import Triage
from dual_brain_gate.domain.errors import PromptTooLongError, ReviewerError
from dual_brain_gate.domain.findings import Claim, Proof
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Evidence, Unreviewed
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.domain.timing import Background
from dual_brain_gate.finders.brains import claims, sources
from dual_brain_gate.finders.brains.brief import Brief, callers, part_limit
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.debate import Debate
from dual_brain_gate.finders.brains.excerpts import Excerpt, Part, divide, excerpt_of, halve, unreviewed
from dual_brain_gate.finders.brains.replies import Questions
from dual_brain_gate.git.diff import MAX_FILE_BYTES
from dual_brain_gate.triggers import security
from dual_brain_gate.workspace import Workspace

_MAX_WORKERS = 4
_MAX_LISTED = 40
_NOT_TEXT = {"binary": "a binary file", "submodule": "a submodule", "lfs": "a Git LFS pointer"}
_TOO_LARGE = "Commit it apart with `--skip REASON`, or list it under `ignore` in the config."
_PRIVATE = "`ignore` keeps it from every model"


class ModelReview:
    def __init__(self, workspace: Workspace, triage: Triage, brief: Brief, is_done: bool) -> None:
        self._workspace, self._triage, self._is_done = workspace, triage, is_done
        self._debates: list[Debate] = []
        self._limit = part_limit(workspace.settings.context_tokens)
        self._files = sources.shown_changes(workspace, triage.files)
        readable = (file for file in self._files if file.content in ("text", "symlink"))
        excerpts = [  # none will be sent after the deadline, and masking them takes time
            Excerpt(file, ()) if workspace.deadline.expired else excerpt_of(file, workspace.redact)
            for file in readable
        ]
        self._parts = divide(excerpts, self._limit)
        self._brief = brief._replace(focus=self._focus())

    def run(self, conversation: Conversation, checks: Callable[[], Evidence]) -> Evidence:
        """`checks` waits for the built-in checks, which run while the right brain thinks."""
        waiting = iter(list(enumerate(self._parts)))  # shared: each worker takes the next part
        done: dict[int, Evidence] = {}

        def work() -> None:
            for position, part in waiting:
                done[position] = self._review(conversation, part, checks, self._limit // 3)

        # With little to spend, the riskiest parts are finished one by one instead of all being begun.
        settings = self._workspace.settings
        affordable = min(settings.max_calls // 6, settings.max_tokens // (6 * settings.context_tokens))
        workers = [Background(work) for _ in self._parts[: min(_MAX_WORKERS, max(1, affordable))]]
        for worker in workers:
            worker.result()
        evidence = self._withheld().merge(self._unreadable(), *(done[position] for position in sorted(done)))
        return self._with_subtasks(evidence) if self._is_done and not evidence.failures else evidence

    def repair(self, conversation: Conversation, broken: Sequence[Proof]) -> dict[str, Claim]:
        """Send broken tests and edits back once. It is only an improvement, so a failure is no error."""
        repaired: dict[str, Claim] = {}
        for debate in self._debates:
            with suppress(ReviewerError):
                repaired |= debate.repair(conversation, broken)
        return repaired

    def preview(self, checks: Evidence) -> list[Prompt]:
        """What would be sent, but for the questions and lookups that only the right brain can give."""
        prompts = []
        for debate in (self._debate(part, self._limit // 3) for part in self._parts):
            prompts += [debate.right_prompt()] if self._workspace.settings.depth == "full" else []
            prompts.append(debate.left_prompt(Questions(questions=[]), checks))
        return prompts

    def _review(
        self, conversation: Conversation, part: Part, checks: Callable[[], Evidence], budget: int
    ) -> Evidence:
        if (deadline := self._workspace.deadline).expired:
            late = f"The deadline of {deadline.seconds:g} s passed before the model had read everything."
            return unreviewed(part, ReviewerError(late))
        if any(len(row) > self._limit for excerpt in part for row in excerpt.rows):
            return unreviewed(part, ReviewerError("A changed line is too long for one call.", _TOO_LARGE))
        debate = self._debate(part, budget)
        try:
            evidence = debate.hold(conversation, checks)
        except PromptTooLongError as error:
            if not (smaller := halve(part) or ([part] if budget > 2000 else [])):
                return unreviewed(part, error)
            reviews = (self._review(conversation, half, checks, budget // 4) for half in smaller)
            return Evidence().merge(*reviews)
        except ReviewerError as error:
            return unreviewed(part, error)
        self._debates.append(debate)
        return evidence

    def _with_subtasks(self, evidence: Evidence) -> Evidence:
        if len(self._debates) > 1:
            evidence = claims.without_done_subtasks(evidence, evidence.confirmed)
        is_missing = any(claim.origin == "subtask" for claim in evidence.claims)
        if is_missing or any(each.subtask for each in evidence.confirmed):
            return evidence
        # Silence about the subtasks must not read as "all done".
        no_request = "there is no request; give it with `--request`"
        why = "the reviewer listed no subtasks" if self._brief.request else no_request
        return evidence.merge(Evidence(notes=(f"Whether the task is done was not checked: {why}.",)))

    def _debate(self, part: Part, budget: int) -> Debate:
        files = {excerpt.file.path: excerpt.file for excerpt in part}
        elsewhere = sorted(file.path for file in self._files if file.path not in files)
        context = callers(self._workspace, list(files.values()), budget // 4)
        brief = self._brief._replace(excerpts=part, elsewhere=tuple(elsewhere[:_MAX_LISTED]), context=context)
        return Debate(self._workspace, brief, budget, self._is_done)

    def _focus(self) -> tuple[str, ...]:
        decision, chosen = self._triage.decision, self._workspace.settings.focus
        rules = {decision.rule, *(file.rule for file in decision.files)}
        if chosen == "auto":
            risky = {file.path for file in decision.files if file.rule == "security"}
            own_rules = self._workspace.settings.security_rules
            telling = (security.is_telling(file, own_rules) for file in self._files if file.path in risky)
            chosen = "security" if any(telling) else "general"
        focus = () if chosen == "general" else (chosen,)
        return (*focus, "architecture") if "architecture" in rules else focus

    def _withheld(self) -> Evidence:
        """A branch's own rule keeps a file from the model too, but does not pass for a review."""
        workspace = self._workspace
        private = [file.path for file in self._triage.files if workspace.is_private(file.path)]
        self_excused = [path for path in private if not paths.is_ignored(path, workspace.settings.ignore)]
        failure = f"No model read {some(self_excused)}, which this change ignores. Merge that rule first."
        return Evidence(
            unreviewed=tuple(Unreviewed(path, _PRIVATE) for path in private),
            failures=(failure,) if self_excused and workspace.rules_tree else (),
        )

    def _unreadable(self) -> Evidence:
        """No model can read a picture, so that is said but is no failure. Source that is too large is one."""
        too_large = ReviewerError(f"A file is larger than {MAX_FILE_BYTES // 2**20} MiB.", _TOO_LARGE)
        oversized = [Excerpt(file, ()) for file in self._files if file.content == "oversized"]
        others = (file for file in self._files if file.content not in ("text", "symlink", "oversized"))
        listed = tuple(Unreviewed(file.path, _NOT_TEXT.get(file.content, file.content)) for file in others)
        return Evidence(unreviewed=listed).merge(*([unreviewed(oversized, too_large)] if oversized else []))
