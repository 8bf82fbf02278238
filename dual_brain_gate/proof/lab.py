"""Where all of a review's code runs: one snapshot, one sandbox, one deadline."""

import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import Project
from dual_brain_gate.core.deadline import Deadline
from dual_brain_gate.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.proof import runners
from dual_brain_gate.proof.runners.base import Runner, Selection, Site, TestRun
from dual_brain_gate.proof.sandbox import Command, Completed, Sandbox, open_sandbox
from dual_brain_gate.proof.snapshot import AS_IS, Overlay, Snapshot, remove_folder

_PREFIX = "dual-brain-lab-"
_ABANDONED_AFTER = 6 * 3600
_OUTPUT_LINES = 40


class Lab:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self._scratch = self._folder / "scratch"
        self._scratch.mkdir()
        self._snapshot = Snapshot(job.repo, self._folder / "tree")
        self._in_use = threading.RLock()
        self._choosing = threading.RLock()
        self._closed = False
        self._sandbox: Sandbox | None = None
        self._runners: dict[Project, Runner] = {}
        self._extras: dict[Runner, Overlay] = {}

    def __enter__(self) -> Self:
        _remove_abandoned(self._folder.parent)
        return self

    def __exit__(self, *error: object) -> None:
        with self._choosing:
            self._closed = True
        if self._sandbox:
            self._sandbox.stop()
        with self._in_use:
            remove_folder(self._folder)

    @property
    def unconfined(self) -> bool:
        return self._sandbox is not None and self._sandbox.name == "off"

    def sandbox(self) -> Sandbox:
        with self._choosing:
            self._check_open()
            if not self.job.run_code:
                raise CannotRunError("This review runs none of the change's code.")
            self._sandbox = self._sandbox or open_sandbox(self.job.settings, self._scratch)
            return self._sandbox

    def runner_for(self, path: str) -> Runner | None:
        """None for a file of a kind that no runner tests."""
        project = runners.project_of(self.job, path)
        if project is None:
            return None
        with self._choosing:
            if project not in self._runners:
                self._runners[project] = runners.make_runner(self.job, project)
            return self._runners[project]

    @contextmanager
    def checkout(self, tree: str, overlay: Overlay = AS_IS, seconds: float | None = None) -> Iterator[Site]:
        """The snapshot holds this tree until the block ends. Its commands share `seconds` between them."""
        with self._in_use:
            self._check_open()
            self._snapshot.switch(tree, overlay)
            allowance = Deadline(self.job.settings.test_timeout if seconds is None else seconds)

            def execute(command: Command) -> Completed:
                command = command._replace(writable=(*command.writable, self._snapshot.root))
                if command.is_build and seconds is None:  # a cold build must not use up a proof's time
                    clock = self.job.deadline.share(1)
                    done = self.sandbox().run(command, clock.seconds)
                    allowance.seconds += clock.elapsed
                else:
                    done = self.sandbox().run(command, min(allowance.remaining, self.job.deadline.remaining))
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
        for path in {
            path for result in run.results if result.failed for path in (result.path, result.raised_in)
        }:
            self.job.redact(self.job.repo.read(tree, path) or "", path)  # learn what its output may repeat
        results = tuple(
            result._replace(message=self.tidy(result.message), output=self.tidy(result.output))
            for result in run.results
        )
        return run._replace(results=results, output=self.tidy(run.output))

    def tidy(self, output: str) -> str:
        """Output that is safe to show, short, and the same from one run to the next."""
        if not output:
            return ""
        output = output.replace(f"{self._snapshot.root}{os.sep}", "").replace(str(self._folder), "<sandbox>")
        lines = re.sub(r"(?<= at )0x[0-9a-f]{6,}", "0x...", self.job.redact(output)).strip("\n").split("\n")
        if len(lines) > _OUTPUT_LINES:
            lines[_OUTPUT_LINES // 4 : -_OUTPUT_LINES * 3 // 4] = ["..."]
        return "\n".join(line[:300].rstrip() for line in lines)

    def _check_open(self) -> None:
        if self._closed or self.job.deadline.expired:
            message = f"The deadline of {self.job.deadline.seconds:g} s passed before the tests had run."
            raise OutOfTimeError(message, "Run `dual-brain-gate run` with a longer `--deadline`.")


def _remove_abandoned(temporary: Path) -> None:
    """A run that was killed outright could not clean up after itself."""
    for folder in temporary.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if not folder.is_symlink() and time.time() - folder.stat().st_mtime > _ABANDONED_AFTER:
                remove_folder(folder)
