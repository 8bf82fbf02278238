"""Where all of a review's code runs: one snapshot, one sandbox, one deadline."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dual_brain_gate.domain.codebase import (
    AS_IS,
    Command,
    Completed,
    Overlay,
    Runner,
    Selection,
    Site,
    TestRun,
)
from dual_brain_gate.domain.errors import ForbiddenError, OutOfTimeError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.languages import runners
from dual_brain_gate.sandbox import Sandbox, open_sandbox
from dual_brain_gate.store.files import locked
from dual_brain_gate.workspace.snapshot import Snapshot, remove_folder

if TYPE_CHECKING:
    from dual_brain_gate.workspace import Workspace

_PREFIX = "dual-brain-snapshot-"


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
            self._snapshot = Snapshot(workspace.repo, self._folder / "tree")
            self._cleanup = cleanup.pop_all()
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
    def checkout(self, tree: str, overlay: Overlay = AS_IS, seconds: float | None = None) -> Iterator[Site]:
        with self._in_use:
            self._check_open()
            self._snapshot.switch(tree, overlay)
            allowance = Deadline(self._workspace.settings.test_timeout if seconds is None else seconds)

            def execute(command: Command) -> Completed:
                sandbox = self.sandbox()  # only now: a check that runs no code needs none
                command = command._replace(writable=(*command.writable, self._snapshot.root))
                if command.is_build and seconds is None:  # a cold build must not use up a proof's time
                    clock = self._deadline.share(1)
                    done = sandbox.run(command, clock.seconds)
                    allowance.seconds += clock.elapsed
                else:
                    done = sandbox.run(command, min(allowance.remaining, self._deadline.remaining))
                if done.timed_out:
                    self._check_open()
                return done

            yield Site(self._snapshot.root, self._scratch, execute)

    def run(
        self,
        runner: Runner,
        selection: Selection,
        tree: str,
        overlay: Overlay = AS_IS,
        seconds: float | None = None,
    ) -> TestRun:
        self.sandbox()  # fail before the cost of a snapshot
        if runner not in self._extras:
            self._extras[runner] = runner.extras()
        with self.checkout(tree, {**self._extras[runner], **overlay}, seconds) as site:
            run = runner.run(selection, site)
        tidy = self._workspace.tidy
        results = (r._replace(message=tidy(r.message), output=tidy(r.output)) for r in run.results)
        return run._replace(results=tuple(results), output=tidy(run.output))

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
