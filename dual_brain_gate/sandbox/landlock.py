"""Linux with nothing installed: Landlock for files, seccomp for sockets and metadata."""

import sys
from pathlib import Path

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.sandbox.system import SYSTEM_PATHS

_LAUNCH = (
    f"import sys; sys.path.append({str(Path(__file__).parent)!r});"
    "from landlock_launcher import main; sys.exit(main(sys.argv[1:]))"
)
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


def wrap(command: Command) -> list[str]:
    # /proc is safe to list: Landlock keeps the environment and memory of outside processes closed.
    grants = [f"r{path}" for path in (*SYSTEM_PATHS, "/proc", *command.readable)]
    grants += [f"w{path}" for path in (*_DEVICES, *command.writable)]
    return [sys.executable, "-I", "-S", "-c", _LAUNCH, *grants, "--", *command.argv]
