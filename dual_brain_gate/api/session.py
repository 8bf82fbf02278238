"""One run, from its options to its published report."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dual_brain_gate import config
from dual_brain_gate.api.options import SETTINGS, Options, as_before, change_of, request_of
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.findings import MODEL_ORIGINS
from dual_brain_gate.domain.policy import lift_notes
from dual_brain_gate.domain.report import Evidence, Report
from dual_brain_gate.domain.settings import DEFAULT_DEADLINE, HOOK_DEADLINE
from dual_brain_gate.domain.timing import Deadline, stage
from dual_brain_gate.git import changes, trees
from dual_brain_gate.git.repository import Repository, environment_without_git
from dual_brain_gate.store import cache
from dual_brain_gate.workspace import Workspace

if TYPE_CHECKING:
    from dual_brain_gate.domain.memory import Earlier
    from dual_brain_gate.domain.reviewer import Prompt
    from dual_brain_gate.llm import Caller

_MAX_RESTARTS = 3
# What every review needs, a skip too. It is loaded while git runs, when the gate would only wait.
_NEEDED_NEXT = ("finders.secrets", "triggers", "pipeline.publish")


@contextmanager
def opened(path: str | PathLike[str] | None) -> Iterator[Repository]:
    """A hook's GIT_* variables speak of the current folder's repository, and of no other."""
    if path is not None and not os.path.isdir(path):
        raise UsageError(f"{path} is not a folder.", "Name a folder in a git working tree.")
    try:
        loading = map(import_module, [f"dual_brain_gate.{name}" for name in _NEEDED_NEXT])
        if path is None or os.path.samefile(path, "."):
            repo = Repository(meanwhile=loading)
        else:
            repo = Repository(Path(path), environment_without_git(), loading)
        with closing(repo):
            yield repo
    except BrokenPipeError:
        raise
    except OSError as error:
        hint = "Check the path, its permissions and the free space."
        raise GateError(f"The command did not finish: {error}.", hint) from error


class Session:
    def __init__(self, repo: Repository, options: Options) -> None:
        self.options = options = as_before(repo, options) if options.again else options
        holds_a_commit = options.hook and not options.ledger_key
        deadline = Deadline(options.deadline or (HOOK_DEADLINE if holds_a_commit else DEFAULT_DEADLINE))
        # A branch is judged by the config of its base, so there the change is read first.
        change = options.change or (change_of(repo, options, deadline) if options.base else None)
        own_rules = change.base_tree if change and (change.source == "range" or options.base) else ""
        rules_tree = own_rules if options.rules_tree is None else options.rules_tree
        flags = {name: getattr(options, name) for name in SETTINGS}
        settings, self.warnings = (
            (options.settings, ()) if options.settings else config.load(repo, flags, rules_tree)
        )
        settings = settings if options.may_ask_model else settings._replace(reviewers=())
        deadline.seconds = settings.deadline or deadline.seconds
        change = change or change_of(repo, options, deadline)
        self.workspace = Workspace(repo, change, settings, deadline, rules_tree, options.may_run_code)
        self.request = request_of(repo, change, options, settings.constraints, settings.author_model)

    @classmethod
    def without_change(cls, repo: Repository, options: Options) -> Session:
        """For a verb that needs the settings and the reviewers, but reviews nothing."""
        tree = repo.resolve("HEAD^{tree}") or trees.empty_tree(repo)
        return cls(repo, options._replace(change=Change("worktree", tree, tree, ())))

    @property
    def caller(self) -> Caller:
        from dual_brain_gate.llm import Caller

        return Caller.of(self.workspace, self.request.hook)

    def triage(self) -> Decision:
        from dual_brain_gate import pipeline
        from dual_brain_gate.domain.schema import map_prose

        return map_prose(pipeline.decide(self.workspace, self.request)[0].decision, self.workspace.redact)

    def preview(self) -> tuple[Decision, list[Prompt]]:
        """What a review would send, without sending or saving anything."""
        from dual_brain_gate import pipeline

        with closing(self.workspace):
            return self.triage(), pipeline.preview(self.workspace, self.request)

    def review(
        self,
        earlier: Earlier | None = None,
        hand_over: Callable[[Session, Report], Report | None] | None = None,
        on_interim: Callable[[Report], object] | None = None,
    ) -> Report:
        """`hand_over` may take on what is slow, once the secret scan has passed."""
        self.prepare_out()
        for _ in range(_MAX_RESTARTS):
            with closing(workspace := self.workspace):
                report = self._review_once(earlier, hand_over, on_interim)
            # git commits what is staged when the hook ends, and another terminal may have added to that.
            is_live = workspace.change.source == "staged" and not self.options.change
            if report.blocking or not (
                is_live and trees.is_restaged(workspace.repo, workspace.change.new_tree)
            ):
                return report
            self.warnings += ("More was staged during the review, so the change was checked again.",)
            self.workspace = workspace.of(changes.staged(workspace.repo))
        raise UsageError(
            "The staged change kept changing during its review.", "Finish staging, then commit again."
        )

    def _review_once(
        self,
        earlier: Earlier | None,
        hand_over: Callable[[Session, Report], Report | None] | None,
        on_interim: Callable[[Report], object] | None,
    ) -> Report:
        workspace, options, change = self.workspace, self.options, self.workspace.change
        inputs = (
            change.base_commit,
            change.head_commit,
            workspace.settings,
            workspace.rules_tree,
            self.request,
        )
        identical = (workspace.repo, f"{change.source} {change.base_tree} {change.new_tree}", inputs)
        is_plain = not (earlier or options.out or options.change)
        if is_plain and (repeated := cache.last_pass(*identical)):
            return repeated._replace(seconds=round(workspace.deadline.elapsed, 2))
        from dual_brain_gate import pipeline
        from dual_brain_gate.pipeline.publish import record

        intake = pipeline.scan(
            workspace, pipeline.decide(workspace, self.request, earlier, options.is_rewrite)
        )
        listener = pipeline.Listener(options.progress)
        if on_interim:
            listener = listener._replace(on_interim=lambda report: on_interim(self.published(report)))
        if hand_over and intake.has_work:
            scanned = intake._replace(has_work=False, triage=intake.triage._replace(files=()))
            if pipeline.conclude(workspace, scanned, earlier, listener)[0].blocking:
                intake = scanned
            elif handed := hand_over(
                self, Report("pending", intake.triage.decision, notes=intake.evidence.notes)
            ):
                return handed
        verbatim, evidence = pipeline.conclude(workspace, intake, earlier, listener)
        report = self.published(verbatim, evidence, repeatable=not earlier)
        # A push need not review this change again, unless the run was lenient or as quick to repeat.
        is_strict = options.hook or bool(report.reviewer and not (options.fail_on or self.request.lifted))
        if options.ledger_key or (is_strict and not earlier and (intake.has_work or self.request.skip)):
            record(
                workspace,
                options.ledger_key,
                report,
                verbatim,
                is_late=bool(options.ledger_key and not options.hook),
            )
        # What a test or a check showed may change with the machine; the model's remarks do not.
        only_remarks = all(f.claim.origin in MODEL_ORIGINS and not f.claim.test for f in report.findings)
        if (
            is_plain
            and report.status == "passed"
            and only_remarks
            and not (report.untried or evidence.provisional)
        ):
            cache.keep_pass(*identical, report)
        return report

    def published(self, report: Report, evidence: Evidence | None = None, repeatable: bool = False) -> Report:
        from dual_brain_gate.pipeline.publish import publish

        again: dict[str, Any] = {}
        if repeatable:
            request, given = self.request, self.options._asdict()
            again = {
                name: str(given[name])
                for name in SETTINGS
                if name not in ("deadline", "wait") and given[name]
            }
            again |= {"request": request.text, "constraints": request.constraints, "done": request.done}
            again |= {"message": self.options.message, "rules_tree": self.workspace.rules_tree}
        notes = (*self.warnings, *report.notes, *lift_notes(report, self.request.lifted))
        if report.failures and os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
            notes += ("Codex's sandbox has no network. Ask to run this command outside the sandbox.",)
        report = report._replace(notes=tuple(dict.fromkeys(notes)))
        with stage("publishing"):
            out = Path(self.options.out) if self.options.out else None
            return publish(self.workspace, self.request, report, evidence, out, again)

    def prepare_out(self) -> None:
        """Before the review, so that a mistyped path does not waste one."""
        try:
            if self.options.out:
                os.makedirs(self.options.out, exist_ok=True)
        except OSError as error:
            message = f"Cannot use {self.options.out} for --out: {error.strerror}."
            raise UsageError(message, "Name a writable folder.") from None
