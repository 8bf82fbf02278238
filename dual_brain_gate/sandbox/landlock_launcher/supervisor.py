"""Answers the system calls that the filter passes to the launcher."""

import ctypes
import errno
import struct
import threading
from contextlib import suppress

from . import metadata
from .kernel import call
from .seccomp import numbers
from .sockets import SERVED as SOCKET_CALLS
from .sockets import Sockets

SERVED = [*metadata.SERVED, *SOCKET_CALLS]
_RECEIVE, _SEND = 0xC0502100, 0xC0182101


def serve(listener: int, inside: tuple[str, ...], sockets: Sockets) -> None:
    names = {number: name for name, number in numbers().items()}

    def answer(ticket: int, caller: str, name: str, values: list[int]) -> None:
        error = 0
        try:
            if name in SOCKET_CALLS:
                getattr(sockets, name)(caller, *values)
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
