"""Linux with nothing installed: Landlock for files, seccomp for sockets and metadata."""

import os
import sys
from pathlib import Path

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.sandbox.environment import DEVICES, NOBODY, SYSTEM_PATHS

_LAUNCH = (
    f"import sys; sys.path.append({str(Path(__file__).parent)!r});"
    "from landlock_launcher import main; sys.exit(main(sys.argv[1:]))"
)


def wrap(
    command: Command, own_network: bool = False, ports: tuple[int, ...] = (), as_nobody: bool = False
) -> list[str]:
    # /proc is safe to list: Landlock keeps the environment and memory of outside processes closed.
    grants = [f"r{path}" for path in (*SYSTEM_PATHS, "/proc", *command.readable)]
    grants += [f"w{path}" for path in (*DEVICES, *command.writable)]
    grants += [f"p{port}" for port in ports]
    if own_network:
        grants.append(f"n{NOBODY}:{NOBODY}" if as_nobody else f"n{os.geteuid()}:{os.getegid()}")
    return [sys.executable, "-I", "-S", "-c", _LAUNCH, *grants, "--", *command.argv]
