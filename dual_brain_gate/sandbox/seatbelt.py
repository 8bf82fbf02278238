"""macOS, with sandbox-exec: a profile that denies all it does not list."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.sandbox.environment import SYSTEM_PATHS

_MACOS_PATHS = (
    "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
    "/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app",
    "/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select",
    "/dev/fd", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/dtracehelper",
)  # fmt: skip
# Homebrew and MacPorts keep their services' passwords and databases beside their programs.
_PREFIXES = ("/opt/homebrew", "/usr/local", "/opt/local")
_PRIVATE = tuple(f"{prefix}/{name}" for prefix in _PREFIXES for name in ("etc", "var"))
_PUBLIC = tuple(f"{prefix}/etc/openssl@3/openssl.cnf" for prefix in _PREFIXES)  # Node needs it to start
# The hardware and the system's version. Others, such as kern.procargs2, give any process's environment.
_SYSCTL_PREFIXES = ("hw.", "machdep.cpu.", "kern.os")
_SYSCTLS = (
    "kern.argmax", "kern.hostname", "kern.maxfilesperproc", "kern.maxproc", "kern.secure_kernel",
    "kern.usrstack64", "kern.version", "sysctl.proc_cputype", "sysctl.proc_translated", "vm.loadavg",
)  # fmt: skip


def wrap(command: Command, ports: tuple[int, ...] = ()) -> list[str]:
    sysctls = [f'(sysctl-name "{name}")' for name in _SYSCTLS]
    sysctls += [f'(sysctl-name-prefix "{prefix}")' for prefix in _SYSCTL_PREFIXES]
    # A folder that was granted inside a private one stays readable; one around it does not open it.
    granted = [path for path in command.readable if any(map(path.is_relative_to, _PRIVATE))]
    readable = _subpaths((*SYSTEM_PATHS, *_MACOS_PATHS, *_PREFIXES, *command.readable))
    profile = (  # the last rule that fits wins
        "(version 1)",
        "(deny default)",
        "(allow process-exec process-fork file-read-metadata ipc-posix-sem ipc-posix-shm)",
        f"(allow sysctl-read {' '.join(sysctls)})",
        "(allow signal process-info* (target same-sandbox))",
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        f'(allow file-read* (literal "/") {readable})',
        f"(deny file-read-data file-read-xattr {_subpaths(_PRIVATE)})",
        f"(allow file-read-data file-read-xattr {_subpaths((*_PUBLIC, *granted))})",
        f'(allow file-read* file-write* (literal "/dev/null") {_subpaths(command.writable)})',
        *(f'(allow network-outbound (remote tcp "localhost:{port}"))' for port in ports),
        # F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that was opened only to be read.
        "(deny system-fcntl (fcntl-command 80 110))",
    )
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *command.argv]


def _subpaths(paths: Iterable[str | Path]) -> str:
    # Rules are matched after symlinks are resolved, and /tmp, /var and /etc are symlinks here.
    return " ".join(f"(subpath {json.dumps(os.path.realpath(path), ensure_ascii=False)})" for path in paths)
