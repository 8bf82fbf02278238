"""A program that confines a command, runs it, and then kills every process that it started.

Usage: landlock_launcher.py rPATH... wPATH... -- COMMAND...
"""

import ctypes
import errno
import os
import signal
import struct
import sys
from contextlib import suppress
from typing import NoReturn

_libc = ctypes.CDLL(None, use_errno=True)

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SIGNALS_AND_SOCKETS = 3
_CAPABILITY_VERSION = 0x20080522
_SET_PDEATHSIG, _SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 22, 36, 38

# Audit architecture; then socket, io_uring_setup (which can open sockets), add_key, keyctl; then truncate.
_ARCHITECTURES: dict[str, tuple[int, tuple[int, ...], int]] = {
    "x86_64": (0xC000003E, (41, 425, 248, 250), 76),
    "aarch64": (0xC00000B7, (198, 425, 217, 219), 45),
}


def _call(function: str, *args: int | bytes) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _restrict_files(grants: list[str], abi: int) -> None:
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    scoped = _SCOPE_SIGNALS_AND_SOCKETS if abi >= 6 else 0
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("QQQ", handled, 0, scoped), 24, 0)
    for grant in grants:
        try:
            target = os.open(grant[1:], os.O_PATH)
        except OSError:
            continue
        rights = handled if grant[0] == "w" else _EXECUTE | _READ_FILE | _READ_DIR
        if not os.path.isdir(grant[1:]):
            rights &= _FILE_RIGHTS
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _deny_sockets(abi: int) -> None:
    """On most kernels Landlock has no rule for UDP or Unix sockets, so none may be opened at all."""
    architecture, denied, truncate = _ARCHITECTURES[os.uname().machine]
    if abi < 3:
        denied += (truncate,)
    load, if_equal, if_at_least, finish = 0x20, 0x15, 0x35, 0x06
    refuse, allow = (finish, 0, 0, 0x50000 | errno.EPERM), (finish, 0, 0, 0x7FFF0000)
    program = [(load, 0, 0, 4), (if_equal, 1, 0, architecture), refuse, (load, 0, 0, 0)]
    program += [(if_at_least, 0, 1, 0x40000000), refuse]  # the x32 numbers for the same calls
    for number in denied:
        program += [(if_equal, 0, 1, number), refuse]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0)


def _confine_and_run(grants: list[str], argv: list[str]) -> NoReturn:
    try:
        abi = _call("syscall", _CREATE_RULESET, 0, 0, 1)
        _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _restrict_files(grants, abi)
        _deny_sockets(abi)
        _call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(argv[0], argv)
    except (OSError, KeyError) as error:
        print(f"Landlock is not available: {error}", file=sys.stderr, flush=True)
    os._exit(126)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def _kill_descendants() -> None:
    """As a subreaper this process inherits each orphan, however it detached itself."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, os.WNOHANG)
            for child in _children():
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def main(args: list[str]) -> int:
    events = {signal.SIGCHLD, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, events)
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _call("prctl", _SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    divider = args.index("--")
    child = os.fork()
    if child == 0:
        _confine_and_run(args[:divider], args[divider + 1 :])
    try:
        while signal.sigwait(events) == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        return 128 + signal.SIGTERM
    finally:
        _kill_descendants()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
