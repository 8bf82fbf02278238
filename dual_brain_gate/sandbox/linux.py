"""Linux's two sandboxes: bubblewrap, and the gate's own launcher where that is not installed."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.sandbox.environment import SYSTEM_PATHS

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_NOBODY = 65534
_LAUNCH = (
    f"import sys; sys.path.append({str(Path(__file__).parent)!r});"
    "from landlock_launcher import main; sys.exit(main(sys.argv[1:]))"
)


def landlock(command: Command, own_network: bool, ports: tuple[int, ...], as_nobody: bool) -> list[str]:
    """Landlock for files, seccomp for sockets and metadata."""
    # /proc is safe to list: Landlock keeps the environment and memory of outside processes closed.
    grants = [f"r{path}" for path in (*SYSTEM_PATHS, "/proc", *command.readable)]
    grants += [f"w{path}" for path in (*_DEVICES, *command.writable)]
    grants += [f"p{port}" for port in ports]
    if own_network:
        grants.append(f"n{_NOBODY}:{_NOBODY}" if as_nobody else f"n{os.geteuid()}:{os.getegid()}")
    return [sys.executable, "-I", "-S", "-c", _LAUNCH, *grants, "--", *command.argv]


def bubblewrap(command: Command, as_nobody: bool, devices: tuple[Path, ...]) -> list[str]:
    """Fresh namespaces that hold only the listed paths."""
    argv = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    if as_nobody:
        argv += ["--unshare-user", "--uid", str(_NOBODY), "--gid", str(_NOBODY)]
    # Started by root, bubblewrap would keep its capabilities.
    argv += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for device in devices:
        argv += ["--dev-bind", str(device), f"/dev/{device.name}"]
    for path in SYSTEM_PATHS:
        is_link = path.count("/") == 1 and os.path.islink(path)
        argv += ["--symlink", os.readlink(path), path] if is_link else ["--ro-bind-try", path, path]
    mounted = list(SYSTEM_PATHS)
    for folder in sorted(command.readable):
        # Nothing can be mounted on a symlink inside an earlier mount, and there is no need to.
        if not any(folder.is_relative_to(parent) for parent in mounted):
            argv += ["--ro-bind-try", str(folder), str(folder)]
            mounted.append(str(folder))
    for folder in command.writable:
        argv += ["--bind", str(folder), str(folder)]
    return [*argv, "--remount-ro", "/", "--chdir", str(command.cwd), "--", *command.argv]


@contextmanager
def device_copies(within: Path) -> Iterator[tuple[Path, ...]]:
    """bubblewrap mounts the machine's own device files, whose mode their owner could change from inside."""
    owned = [each for each in map(Path, (*_DEVICES, "/dev/tty")) if each.stat().st_uid == os.geteuid()]
    if not owned:
        yield ()
        return
    with tempfile.TemporaryDirectory(dir=within) as folder:
        copies = tuple(Path(folder, device.name) for device in owned)
        for device, copy in zip(owned, copies, strict=True):
            os.mknod(copy, device.stat().st_mode, device.stat().st_rdev)
        copies[0].read_bytes()  # refused where the folder is mounted with nodev
        yield copies
