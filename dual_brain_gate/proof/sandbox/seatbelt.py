"""macOS, with sandbox-exec: a profile that denies all it does not list."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from dual_brain_gate.proof.sandbox.command import SYSTEM_PATHS, Command

_MACOS_PATHS = (
    "/System", "/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app", "/dev",
    "/opt/homebrew", "/opt/local", "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select",
)  # fmt: skip


def wrap(command: Command) -> list[str]:
    readable = _subpaths((*SYSTEM_PATHS, *_MACOS_PATHS, *command.readable))
    profile = (
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        f'(allow file-read* (literal "/") {readable})',
        f'(allow file-read* file-write* (literal "/dev/null") {_subpaths(command.writable)})',
    )
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *command.argv]


def _subpaths(paths: Iterable[str | Path]) -> str:
    # Rules are matched after symlinks are resolved, and /tmp, /var and /etc are symlinks here.
    return " ".join(f"(subpath {json.dumps(os.path.realpath(path), ensure_ascii=False)})" for path in paths)
