"""Listens and connects for a test, so that it reaches its own sockets and none of the user's.

The test's own call never goes ahead, since it could swap the address or the descriptor after the check.
"""

import errno
import fcntl
import os
import re
import socket
import struct
import sys
from contextlib import ExitStack

from .kernel import call

SERVED = ("connect", "listen")
_PIDFD_GETFD, _SET_INTERFACE_FLAGS, _UP = 438, 0x8914, 1
_NEW_USERS_NETWORK_AND_IPC = 0x10000000 | 0x40000000 | 0x08000000
_LOOPBACK = r"127\..*|0\.0\.0\.0|::1?|::ffff:(127\..*|0\.0\.0\.0)"
_LISTENING = "0A"


def enter_own_network(user: int, group: int) -> None:
    """Needs no rights where the kernel lets users make namespaces. Ubuntu 24.04 and Docker do not."""
    maps = {
        "setgroups": "deny",
        "uid_map": f"{user} {os.geteuid()} 1",
        "gid_map": f"{group} {os.getegid()} 1",
    }
    call("unshare", _NEW_USERS_NETWORK_AND_IPC)
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


class Sockets:
    def __init__(self, inside: tuple[str, ...], ports: list[int], own_network: bool) -> None:
        self._inside, self._ports, self._own_network = inside, ports, own_network
        self._listeners: set[str] = set()  # inodes

    def listen(self, caller: str, descriptor: int, backlog: int, *_: int) -> None:
        with _socket_of(caller, descriptor) as copy:
            self._listeners.add(str(os.fstat(copy.fileno()).st_ino))
            if copy.family != socket.AF_UNIX and not self._own_network:
                # Whatever address it is bound to, no other machine gets in.
                if not copy.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16):
                    copy.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
                if _listening_on(copy.getsockname()[1]) - self._listeners:  # SO_REUSEPORT would share it
                    raise OSError(errno.EADDRINUSE, "")
            call("listen", copy.fileno(), backlog)

    def connect(self, caller: str, descriptor: int, pointer: int, length: int, *_: int) -> None:
        with open(f"{caller}/mem", "rb", buffering=0) as memory:
            address = os.pread(memory.fileno(), min(length & 0xFFFFFFFF, 128), pointer)
        with _socket_of(caller, descriptor) as copy, ExitStack() as stack:
            if copy.family == socket.AF_UNIX and address[2:3] != b"\0":
                name = os.fsdecode(address[2:].partition(b"\0")[0])
                stack.callback(os.close, file := os.open(os.path.join(caller, "cwd", name), os.O_PATH))
                if not os.readlink(path := f"/proc/self/fd/{file}").startswith(self._inside):
                    raise PermissionError
                address = struct.pack("H108s", socket.AF_UNIX, path.encode())
            elif not (self._own_network or self._may_reach(copy.family, address)):
                raise OSError(errno.ECONNREFUSED, "")
            call("connect", copy.fileno(), address, len(address))

    def _may_reach(self, family: int, address: bytes) -> bool:
        if family == socket.AF_UNIX:
            name = os.fsdecode(address[2:].replace(b"\0", b"@"))
            found = {row[6] for row in _table("unix") if row[7:] == [name]}
            return not found.isdisjoint(self._listeners) and b"@" not in address[2:]
        if int.from_bytes(address[:2], sys.byteorder) != family:
            return False
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        port = int.from_bytes(address[2:4], "big")
        if not re.fullmatch(_LOOPBACK, host):
            raise OSError(errno.ENETUNREACH, "")
        return port in self._ports or set() < _listening_on(port) <= self._listeners


def _socket_of(caller: str, descriptor: int) -> socket.socket:
    """A copy of the caller's descriptor."""
    with open(f"{caller}/status", "rb") as status, ExitStack() as stack:
        process = os.pidfd_open(int(status.read().partition(b"\nTgid:")[2].split()[0]))
        stack.callback(os.close, process)
        stack.callback(os.close, handle := call("syscall", _PIDFD_GETFD, process, descriptor, 0))
        return socket.socket(fileno=os.dup(handle))


def _listening_on(port: int) -> set[str]:
    rows = (*_table("tcp"), *_table("tcp6"))
    return {row[9] for row in rows if row[3] == _LISTENING and row[1].endswith(f":{port:04X}")}


def _table(name: str) -> list[list[str]]:
    if not os.path.exists(path := f"/proc/self/net/{name}"):  # a kernel without IPv6
        return []
    with open(path, errors="surrogateescape") as table:
        return [row.split() for row in table]
