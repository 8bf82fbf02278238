"""Linux, with bubblewrap: fresh namespaces that hold only the listed paths."""

import os
import shutil

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.sandbox.system import SYSTEM_PATHS


def wrap(command: Command) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
    # Started by root, bubblewrap would keep its capabilities.
    argv += ["--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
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
