"""Running untrusted code: no network, no private files, few variables, limited time and memory."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Command, Completed
from dual_brain_gate.domain.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.sandbox import environment, linux, ports, seatbelt

_BY_PLATFORM = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}
# Whether it has a network of its own, in the order of trying.
_OWN_NETWORK = {"bubblewrap": (True,), "landlock": (True, False), "seatbelt": (False,)}


class Equipment(NamedTuple):
    """What the settings give to tests, and to no other command."""

    variables: Mapping[str, str] = {}
    ports: tuple[int, ...] = ()
    setup_in: Path | None = None  # the folder in which `test_setup` runs first
    fresh_home: bool = False  # without what earlier runs left there


_NOTHING = Equipment()


class Sandbox:
    def __init__(self, name: str, settings: Settings, scratch: Path, own_network: bool = False) -> None:
        """`scratch` holds the home and temporary folder of all that runs here."""
        self.name, self.own_network = name, own_network
        self._settings = settings
        self._scratch = scratch
        self._running: set[subprocess.Popen[bytes]] = set()
        self._stopped = False
        self._starting = threading.Lock()

    def run(
        self,
        command: Command,
        seconds: float,
        equipment: Equipment = _NOTHING,
        is_enough: Callable[[], bool] = lambda: False,
    ) -> Completed:
        """`is_enough` ends it early, as if its time had run out."""
        granted = tuple(Path(path).expanduser().absolute() for path in self._settings.sandbox_read)
        command = command._replace(
            readable=command.readable + granted, writable=(*command.writable, self._scratch)
        )
        with ExitStack() as stack:
            own = self._scratch
            if equipment.fresh_home:
                fresh = tempfile.TemporaryDirectory("", "", own, ignore_cleanup_errors=True)
                own = Path(stack.enter_context(fresh))
            command = environment.prepared(
                command, self._settings, own, equipment.variables, equipment.setup_in
            )
            relayed = equipment.ports if self.own_network else ()
            command, inherited = stack.enter_context(ports.relayed(command, relayed))
            # A file, not a pipe: a process that outlives the command cannot keep the gate waiting on it.
            log = stack.enter_context(tempfile.TemporaryFile())
            with self._starting:
                if self._stopped:
                    raise OutOfTimeError("The run was stopped.")
                process = subprocess.Popen(
                    self._wrapped(command, equipment, stack),
                    cwd=command.cwd,
                    env=command.env,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    pass_fds=inherited,
                )
                self._running.add(process)
            clock = Deadline(seconds)
            timed_out = _wait(process, lambda: clock.expired or is_enough())
            self._running.discard(process)
            log.seek(max(0, log.seek(0, os.SEEK_END) - command.output_bytes))
            return Completed(process.returncode, log.read().decode(errors="replace"), timed_out)

    def stop(self) -> None:
        with self._starting:
            self._stopped = True
        for process in tuple(self._running):
            _end(process)

    def _wrapped(self, command: Command, equipment: Equipment, stack: ExitStack) -> list[str]:
        if self.name == "off":
            return list(command.argv)
        if self.name == "seatbelt":
            return seatbelt.wrap(command, equipment.ports)
        as_nobody = bool(equipment.setup_in) and os.geteuid() == 0  # database servers refuse to run as root
        if self.name == "landlock":
            return linux.landlock(command, self.own_network, equipment.ports, as_nobody)
        devices = stack.enter_context(linux.device_copies(self._scratch.parent))
        return linux.bubblewrap(command, as_nobody, devices)


def open_sandbox(settings: Settings, scratch: Path) -> Sandbox:
    """The first sandbox that starts. One that fails exits like a failing test, so each is tried out first."""
    if settings.sandbox == "off":
        return Sandbox("off", settings, scratch)
    problems = {}
    for name in _BY_PLATFORM.get(sys.platform, ()) if settings.sandbox == "auto" else (settings.sandbox,):
        for own_network in _OWN_NETWORK[name]:
            sandbox = Sandbox(name, settings, scratch, own_network)
            try:
                trial = sandbox.run(Command(("/bin/sh", "-c", ":"), scratch), seconds=10)
            except FileNotFoundError:
                problems[name] = f"{name} is not installed"
            except OSError as error:
                problems[name] = f"{name} did not start: {error}"
            else:
                if trial.code == 0:
                    return sandbox
                problems[name] = " ".join(trial.output.split())[-200:] or f"{name} did not start"
    why = "; ".join(problems.values()) or "this platform has none"
    raise CannotRunError(
        f"No sandbox works here ({why}), so no test can run.",
        "On Linux, install bubblewrap. Or use `--fail-on high`, or set `sandbox: off` in your user config"
        " to run tests unconfined.",
    )


def _wait(process: subprocess.Popen[bytes], is_over: Callable[[], bool]) -> bool:
    """Whether it was cut off. `Popen.wait` with a timeout polls, which would add up to 50 ms to each run."""
    waiter = threading.Thread(target=process.wait, daemon=True)
    try:
        waiter.start()
        while waiter.is_alive() and not is_over():
            waiter.join(0.05)
        return waiter.is_alive()
    finally:
        _end(process)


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
