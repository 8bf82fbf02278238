"""A program that confines a command, runs it, and then kills every process that it started.

It is imported apart from the gate, so that it starts quickly. Its arguments are grants, `--` and the command:

    rPATH  read    wPATH  write    pPORT  reach    nUID:GID  have a network of its own, as this user
"""

import ctypes
import errno
import os
import signal
import socket
import struct
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from . import metadata, sockets
from .kernel import call, numbers, restrict_calls

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SIGNALS_AND_SOCKETS = 3
_CAPABILITY_VERSION = 0x20080522
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 36, 38
_RECEIVE, _SEND = 0xC0502100, 0xC0182101


def _restrict_files(grants: list[str], abi: int) -> None:
    handled = (1 << {1: 13, 2: 14}.get(abi, 15)) - 1
    scoped = _SCOPE_SIGNALS_AND_SOCKETS if abi >= 6 else 0
    ruleset = call("syscall", _CREATE_RULESET, struct.pack("QQQ", handled, 0, scoped), 24, 0)
    for grant in (each for each in grants if each[0] in "rw"):
        try:
            target = os.open(grant[1:], os.O_PATH)
        except OSError:
            continue
        rights = handled if grant[0] == "w" else _EXECUTE | _READ_FILE | _READ_DIR
        if not os.path.isdir(grant[1:]):
            rights &= _FILE_RIGHTS
        call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
    call("syscall", _RESTRICT_SELF, ruleset, 0)


def _drop_capabilities() -> None:
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))


def _confine_and_run(grants: list[str], argv: list[str], launcher: socket.socket) -> NoReturn:
    try:
        abi = call("syscall", _CREATE_RULESET, 0, 0, 1)
        call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _restrict_files(grants, abi)
        served, own_network = [*metadata.SERVED, *sockets.SERVED], any(grant[0] == "n" for grant in grants)
        # The kernel closes the listener on exec.
        socket.send_fds(launcher, [b"."], restrict_calls(abi, served, own_network))
        _drop_capabilities()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv(argv[0], argv)
    except (OSError, KeyError) as error:
        print(f"Landlock is not available: {error}", file=sys.stderr, flush=True)
    os._exit(126)


def _serve(listener: int, inside: tuple[str, ...], network: sockets.Sockets) -> None:
    """Answers the system calls that the filter passes to the launcher."""
    names = {number: name for name, number in numbers().items()}

    def answer(ticket: int, caller: str, name: str, values: list[int]) -> None:
        error = 0
        try:
            if name in sockets.SERVED:
                getattr(network, name)(caller, *values)
            else:
                metadata.change(caller, name, values, inside)
        except OSError as failure:
            error = errno.EPERM if isinstance(failure, PermissionError) else failure.errno or errno.EPERM
        except (OverflowError, ValueError):
            error = errno.EPERM
        with suppress(OSError):  # the caller was interrupted, or has ended
            call("ioctl", listener, _SEND, struct.pack("QqiI", ticket, 0, -error, 0))

    while True:
        with suppress(OSError):
            call("ioctl", listener, _RECEIVE, request := ctypes.create_string_buffer(80))
            ticket, thread, number, *values = struct.unpack("=QI4xi12x6Q", request.raw)
            arguments = (ticket, f"/proc/{thread}", names[number], values)
            if names[number] == "connect":  # it may wait for another of the test's calls
                threading.Thread(target=answer, args=arguments, daemon=True).start()
            else:
                answer(*arguments)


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
    divider = args.index("--")
    grants, argv = args[:divider], args[divider + 1 :]
    given = {kind: [grant[1:] for grant in grants if grant[0] == kind] for kind in "wpn"}
    for identity in given["n"]:
        sockets.enter_own_network(*map(int, identity.split(":")))
    events = {signal.SIGCHLD, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, events)
    call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    call("prctl", _SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    ours, theirs = socket.socketpair()
    child = os.fork()
    if child == 0:
        _confine_and_run(grants, argv, theirs)
    try:
        theirs.close()
        _drop_capabilities()  # what is done for a test is done with its rights
        inside = tuple(os.path.join(os.path.realpath(path), "") for path in given["w"] if os.path.isdir(path))
        network = sockets.Sockets(inside, list(map(int, given["p"])), own_network=bool(given["n"]))
        for listener in socket.recv_fds(ours, 1, 1)[1]:
            threading.Thread(target=_serve, args=(listener, inside, network), daemon=True).start()
        while signal.sigwait(events) == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        return 128 + signal.SIGTERM
    finally:
        _kill_descendants()
