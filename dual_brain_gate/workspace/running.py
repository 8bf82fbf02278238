"""Where all of a review's code runs: one snapshot, one sandbox, one deadline."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dual_brain_gate.domain.codebase import (
    AS_IS,
    Command,
    Completed,
    Overlay,
    Runner,
    Selection,
    Site,
    TestResult,
    TestRun,
)
from dual_brain_gate.domain.errors import CannotRunError, ForbiddenError, OutOfTimeError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.contents import Contents
from dual_brain_gate.languages import runners
from dual_brain_gate.sandbox import Equipment, Sandbox, open_sandbox
from dual_brain_gate.sandbox.environment import SETUP_FAILED
from dual_brain_gate.store.files import locked
from dual_brain_gate.workspace.diagnosis import Diagnoser
from dual_brain_gate.workspace.private import Secrets
from dual_brain_gate.workspace.snapshot import Snapshot, remove_folder

if TYPE_CHECKING:
    from dual_brain_gate.workspace import Workspace

_PREFIX = "dual-brain-snapshot-"
_NOTHING = Equipment()
# What a run goes without, so that its output can be shown: in a report, or to a model, which may not see what
# `ignore` lists or the user's servers hold either.
Audience = Literal["", "report", "model"]


class _SetupError(Exception):
    pass


class TestBench:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._deadline = workspace, workspace.deadline
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._scratch = self._folder / "scratch"
        with ExitStack() as cleanup:
            cleanup.callback(remove_folder, self._folder)
            cleanup.enter_context(locked(self._folder / "owner.lock"))
            _remove_abandoned(self._folder)
            self._scratch.mkdir()
            self.contents = cleanup.enter_context(closing(Contents(workspace.repo)))
            self._snapshot = Snapshot(
                self.contents, self._folder / "tree", workspace.settings.sandbox != "off"
            )
            self._cleanup = cleanup.pop_all()
        self.secrets, self.diagnoser = Secrets(workspace, self.contents), Diagnoser(workspace)
        self._in_use, self._choosing = threading.RLock(), threading.RLock()
        self._closed = False
        self._sandbox: Sandbox | None = None
        self._runners: dict[Project, Runner] = {}
        self._extras: dict[Runner, Overlay] = {}

    def close(self) -> None:
        with self._choosing:
            self._closed = True
        if self._sandbox:
            self._sandbox.stop()
        with self._in_use:
            self._cleanup.close()

    @property
    def is_unconfined(self) -> bool:
        return self._sandbox is not None and self._sandbox.name == "off"

    def sandbox(self) -> Sandbox:
        with self._choosing:
            self._check_open()
            if not self._workspace.may_run_code:
                raise ForbiddenError("This review runs none of the change's code.")
            self._sandbox = self._sandbox or open_sandbox(self._workspace.settings, self._scratch)
            return self._sandbox

    def runner_for(self, path: str) -> Runner | None:
        """None for a file of a kind that no runner tests."""
        project = runners.project_of(self._workspace, path)
        if project is None:
            return None
        with self._choosing:
            if project not in self._runners:
                self._runners[project] = runners.make_runner(self._workspace, project)
            return self._runners[project]

    @contextmanager
    def checkout(
        self,
        tree: str,
        overlay: Overlay = AS_IS,
        seconds: float | None = None,
        equipment: Equipment = _NOTHING,
        is_enough: Callable[[], bool] = lambda: False,
    ) -> Iterator[Site]:
        with self._in_use:
            self._check_open()
            self._snapshot.switch(tree, overlay)
            allowance = Deadline(self._workspace.settings.test_timeout if seconds is None else seconds)

            def execute(command: Command) -> Completed:
                sandbox = self.sandbox()  # only now: a check that runs no code needs none
                command = command._replace(
                    readable=(*command.readable, *self._snapshot.linked),
                    writable=(*command.writable, self._snapshot.root),
                )
                if command.is_build and seconds is None:  # a cold build must not use up a proof's time
                    clock = self._deadline.share(1)
                    done = sandbox.run(command, clock.seconds, equipment, is_enough)
                    allowance.seconds += clock.elapsed
                else:
                    left = min(allowance.remaining, self._deadline.remaining)
                    done = sandbox.run(command, left, equipment, is_enough)
                if done.timed_out:
                    self._check_open()
                if equipment.setup_in and done.output.endswith(f"{SETUP_FAILED}\n"):
                    raise _SetupError(done.output.removesuffix(f"{SETUP_FAILED}\n"))
                return done

            yield Site(self._snapshot.root, self._scratch, execute)

    def run(
        self,
        runner: Runner,
        selection: Selection,
        tree: str,
        overlay: Overlay = AS_IS,
        seconds: float | None = None,
        is_enough: Callable[[], bool] = lambda: False,
        audience: Audience = "",
    ) -> TestRun:
        self.sandbox()  # fail before the cost of a snapshot
        if runner not in self._extras:
            self._extras[runner] = runner.extras()
        files, equipment = self._supplies(tree, audience)
        tidy = self._workspace.tidy
        try:
            with self.checkout(
                tree, {**self._extras[runner], **overlay, **files}, seconds, equipment, is_enough
            ) as site:
                present = tuple(path for path in selection.files if (site.root / path).is_file())
                run = runner.run(selection._replace(files=present), site) if present else TestRun((), True)
        except _SetupError as error:
            output = tidy(str(error))
            if not overlay:  # else the edits may be the cause, and may have chosen the words
                said = " ".join(output.split())[-300:] or "it printed nothing"
                hint = (
                    "It runs in the sandbox, from the repository's root, and can write there and to $TMPDIR."
                )
                raise CannotRunError(f"`test_setup` failed: {said.rstrip('.')}.", hint) from None
            run = TestRun((), finished=False, output=f"{output}\nError: `test_setup` failed.")
        return run._replace(results=tuple(map(self._tidied, run.results)), output=tidy(run.output))

    def hides_from(self, audience: Audience) -> bool:
        """Whether a test can read something that this audience may not."""
        if self.secrets or audience != "model":
            return bool(self.secrets)
        trees = (self._workspace.change.new_tree, self._workspace.change.base_tree)
        files = (path for tree in trees for path in self.contents.files(tree))
        return bool(self._workspace.settings.test_ports) or any(map(self._workspace.is_private, files))

    def _supplies(self, tree: str, audience: Audience) -> tuple[Overlay, Equipment]:
        settings, secrets = self._workspace.settings, self.secrets
        if settings.test_setup and os.name == "nt":
            raise CannotRunError("`test_setup` needs a POSIX shell.", "Run the gate in WSL.")
        files: dict[str, bytes | None] = secrets.stand_in_files() if audience else {**secrets.files}
        if audience == "model":
            files |= dict.fromkeys(filter(self._workspace.is_private, self.contents.files(tree)))
        return files, Equipment(
            dict(settings.test_env) | (secrets.stand_in_variables() if audience else secrets.variables),
            () if audience == "model" else settings.test_ports,
            self._snapshot.root if settings.test_setup else None,
            fresh_home=bool(settings.test_setup or audience),
        )

    def _tidied(self, result: TestResult) -> TestResult:
        tidy = self._workspace.tidy
        result = result._replace(
            name=self.secrets.hide(result.name), message=tidy(result.message), output=tidy(result.output)
        )
        return result._replace(outcome="environment") if self.diagnoser.is_environment(result) else result

    def without_own_paths(self, output: str) -> str:
        return output.replace(f"{self._snapshot.root}{os.sep}", "").replace(str(self._folder), "<sandbox>")

    def _check_open(self) -> None:
        if self._closed or self._deadline.expired:
            raise OutOfTimeError(
                f"The deadline of {self._deadline.seconds:g} s passed before the tests had run."
            )


def _remove_abandoned(own: Path) -> None:
    """A run that was killed outright could not clean up, but its lock ended with it."""
    for scratch in own.parent.glob(f"{_PREFIX}*/scratch"):
        with suppress(OSError):
            if not scratch.parent.is_symlink() and scratch.parent.stat().st_uid == own.stat().st_uid:
                with locked(scratch.parent / "owner.lock", seconds=0):
                    remove_folder(scratch.parent)
