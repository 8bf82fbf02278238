"""Running untrusted code: no network, no private files, few variables, limited time and memory."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from dual_brain_gate.domain.codebase import Command, Completed
from dual_brain_gate.domain.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.sandbox import bubblewrap, landlock, seatbelt

__all__ = ["Sandbox", "open_sandbox"]

_WRAPPERS: dict[str, Callable[[Command], list[str]]] = {
    "bubblewrap": bubblewrap.wrap,
    "landlock": landlock.wrap,
    "seatbelt": seatbelt.wrap,
    "off": lambda command: list(command.argv),
}
_BY_PLATFORM = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}
_INHERITED = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "PATHEXT", "COMSPEC")
_FILE_BLOCKS = 2 * 2**20  # 1 GiB, in the shell's blocks of 512 bytes


class Sandbox:
    def __init__(self, name: str, settings: Settings, scratch: Path) -> None:
        """`scratch` becomes the home and temporary folder of all that runs here."""
        self.name = name
        self._settings = settings
        self._scratch = scratch
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._starting = threading.Lock()

    def run(self, command: Command, seconds: float) -> Completed:
        granted = tuple(Path(path).expanduser().absolute() for path in self._settings.sandbox_read)
        command = command._replace(
            argv=self._limited(command.argv),
            readable=command.readable + granted,
            writable=(*command.writable, self._scratch),
        )
        # A file, not a pipe: a process that outlives the command cannot keep the gate waiting on it.
        with tempfile.TemporaryFile() as log:
            with self._starting:
                if self._stopped:
                    raise OutOfTimeError("The run was stopped.")
                process = subprocess.Popen(
                    _WRAPPERS[self.name](command),
                    cwd=command.cwd,
                    env=self._environment() | dict(command.env),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
                self._running.add(process)
            timed_out = _wait(process, seconds)
            self._running.discard(process)
            log.seek(max(0, log.seek(0, os.SEEK_END) - command.output_bytes))
            return Completed(process.returncode, log.read().decode(errors="replace"), timed_out)

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        for process in tuple(self._running):
            _end(process)

    def _environment(self) -> dict[str, str]:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        for names, folder in (("HOME USERPROFILE", "home"), ("TMPDIR TEMP TMP", "tmp")):
            (self._scratch / folder).mkdir(exist_ok=True)
            env |= dict.fromkeys(names.split(), str(self._scratch / folder))
        return {"LANG": "C.UTF-8", "NO_COLOR": "1", "TERM": "dumb", **env}

    def _limited(self, argv: tuple[str, ...]) -> tuple[str, ...]:
        if sys.platform == "win32":
            return argv
        # The data limit, not the address space: Node and Go reserve far more than they use.
        limits = f"ulimit -d {self._settings.test_memory_mb * 1024}; ulimit -f {_FILE_BLOCKS}; ulimit -c 0"
        return ("/bin/sh", "-c", f'{{ {limits}; }} 2>/dev/null; exec "$@"', "sh", *argv)


def open_sandbox(settings: Settings, scratch: Path) -> Sandbox:
    """The first sandbox that starts. One that fails exits like a failing test, so each is tried out first."""
    if settings.sandbox == "off":
        return Sandbox("off", settings, scratch)
    problems = []
    for name in _BY_PLATFORM.get(sys.platform, ()) if settings.sandbox == "auto" else (settings.sandbox,):
        sandbox = Sandbox(name, settings, scratch)
        try:
            trial = sandbox.run(Command(("/bin/sh", "-c", ":"), scratch), seconds=10)
        except OSError:
            problems.append(f"{name} is not installed")
            continue
        if trial.code == 0:
            return sandbox
        problems.append(" ".join(trial.output.split())[-200:] or f"{name} did not start")
    raise CannotRunError(
        f"No sandbox works here ({'; '.join(problems) or 'this platform has none'}), so no test was run.",
        "On Linux, install bubblewrap. Or use `--fail-on high`, or set `sandbox: off` in your user config"
        " to run tests unconfined.",
    )


def _wait(process: subprocess.Popen[bytes], seconds: float) -> bool:
    """Whether time ran out. `Popen.wait` with a timeout polls, which would add up to 50 ms to each run."""
    timed_out = threading.Event()

    def expire() -> None:
        timed_out.set()
        _end(process)

    timer = threading.Timer(seconds, expire)
    timer.daemon = True
    timer.start()
    try:
        process.wait()
    finally:
        timer.cancel()
        _end(process)
    return timed_out.is_set()


def _end(process: subprocess.Popen[bytes]) -> None:
    process.terminate()  # gives Landlock's launcher the chance to kill what has left the group
    with suppress(subprocess.TimeoutExpired):
        process.wait(2)
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
