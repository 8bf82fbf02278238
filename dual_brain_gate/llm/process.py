"""Running a reviewer's program so that neither it nor its folder outlives the gate."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain.timing import Deadline

START_FOLDER = "start"
_MAX_OUTPUT_BYTES = 16 * 2**20


class Finished(NamedTuple):
    code: int
    out: str
    err: str


class Launcher:
    def __init__(self) -> None:
        self._folders: set[str] = set()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._starting = threading.Lock()
        # Calls are made on daemon threads, whose `finally` does not run after Ctrl-C.
        atexit.register(self._abandon)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with self._starting:
            self._folders.add(folder := tempfile.mkdtemp(prefix="dual-brain-reviewer-"))
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            self._folders.discard(folder)

    def run(
        self, argv: Sequence[str], stdin: str, env: Mapping[str, str], folder: Path, deadline: Deadline
    ) -> Finished:
        """Starts in `folder`/START_FOLDER. Raises TimeoutError, or OSError if it cannot start."""
        # Files, not pipes: a child that the program leaves behind cannot keep the gate waiting.
        given, out, err, start = (folder / name for name in ("stdin", "stdout", "stderr", START_FOLDER))
        given.write_bytes(stdin.encode(errors="replace"))
        start.mkdir(exist_ok=True)
        with given.open("rb") as source, out.open("wb") as sink, err.open("wb") as log, self._starting:
            process = subprocess.Popen(
                argv, cwd=start, env=env, stdin=source, stdout=sink, stderr=log, start_new_session=True
            )
            self._running.add(process)
        try:
            while process.poll() is None:
                if deadline.expired:
                    raise TimeoutError
                if out.stat().st_size + err.stat().st_size > _MAX_OUTPUT_BYTES:
                    return Finished(1, "", "it printed without end, and was stopped")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(0.05, deadline.remaining))
        finally:
            _kill(process)
            self._running.discard(process)
        return Finished(
            process.returncode, out.read_text("utf-8", "replace"), err.read_text("utf-8", "replace")
        )

    def _abandon(self) -> None:
        self._starting.acquire()  # for good, so that nothing more starts
        for process in tuple(self._running):
            _kill(process)
        for folder in tuple(self._folders):
            shutil.rmtree(folder, ignore_errors=True)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its children: these programs are mostly wrappers around another."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(("taskkill", "/T", "/F", "/PID", str(process.pid)), capture_output=True)
    process.wait()
