"""Linux with nothing installed: Landlock for files, seccomp for sockets."""

import sys
from pathlib import Path

from dual_brain_gate.proof.sandbox.command import SYSTEM_PATHS, Command

_LAUNCHER = Path(__file__).with_name("landlock_launcher.py")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


def wrap(command: Command) -> list[str]:
    # /proc is safe to list: Landlock keeps the environment and memory of outside processes closed.
    grants = [f"r{path}" for path in (*SYSTEM_PATHS, "/proc", *command.readable)]
    grants += [f"w{path}" for path in (*_DEVICES, *command.writable)]
    return [sys.executable, "-I", "-S", str(_LAUNCHER), *grants, "--", *command.argv]
