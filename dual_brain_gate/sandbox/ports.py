"""`test_ports`, for a sandbox with a network of its own.

A small program inside listens on each port and hands the listeners out. The gate joins each connection to
the same port of this machine.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.domain.timing import Background

_INSIDE = """
import os, signal, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as gate:
    for port in map(int, sys.argv[2].split()):
        try:
            listener = socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        except (OSError, ValueError):
            listener = socket.create_server(("", port))
        socket.send_fds(gate, [b"."], [listener.fileno()])
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(sys.argv[3], sys.argv[3:])
"""


@contextmanager
def relayed(command: Command, ports: tuple[int, ...]) -> Iterator[tuple[Command, tuple[int, ...]]]:
    """The command to run in its place, and the descriptors that it must inherit."""
    if not ports:
        yield command, ()
        return
    ours, theirs = socket.socketpair()
    listeners: list[socket.socket] = []
    python, listed = os.path.realpath(sys.executable), " ".join(map(str, set(ports)))
    argv = (python, "-I", "-S", "-c", _INSIDE, str(theirs.fileno()), listed, *command.argv)
    needed = (Path(python), *(Path(sys.base_prefix, name).resolve() for name in ("lib", "lib64")))
    receiver = Background(partial(_receive, ours, listeners, len(set(ports))))
    try:
        yield command._replace(argv=argv, readable=command.readable + needed), (theirs.fileno(),)
    finally:
        theirs.shutdown(socket.SHUT_RDWR)
        theirs.close()
        receiver.result()
        for listener in listeners:
            with listener, suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _receive(channel: socket.socket, listeners: list[socket.socket], count: int) -> None:
    """Only those that come before any test has started: a later one could name another port."""
    with channel:
        while len(listeners) < count and (received := socket.recv_fds(channel, 1, 1)[1]):
            listeners.append(socket.socket(fileno=received[0]))
            Background(partial(_accept, listeners[-1], listeners[-1].getsockname()[1]))


def _accept(listener: socket.socket, port: int) -> None:
    with suppress(OSError):
        while True:
            Background(partial(_join, listener.accept()[0], port))


def _join(test: socket.socket, port: int) -> None:
    with test, suppress(OSError), socket.create_connection(("localhost", port)) as server:
        answers = Background(partial(_copy, server, test))
        _copy(test, server)
        answers.result()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
