"""Calls for which Python has no function, and the filter for those that Landlock has no rule for."""

import ctypes
import errno
import os
import socket
import struct

_libc = ctypes.CDLL(None, use_errno=True)
# On x86-64, and on ARM64 if it has the call.
_NUMBERS = {
    "socket": (41, 198), "io_uring_setup": (425, 425), "add_key": (248, 217), "keyctl": (250, 219),
    "socketpair": (53, 199), "connect": (42, 203), "listen": (50, 201),
    "sendto": (44, 206), "sendmsg": (46, 211), "sendmmsg": (307, 269),
    "seccomp": (317, 277), "ioctl": (16, 29),
    "truncate": (76, 45), "open": (2,), "openat": (257, 56), "openat2": (437, 437),
    "chmod": (90,), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452),
    "chown": (92,), "fchown": (93, 55), "lchown": (94,), "fchownat": (260, 54),
    "utime": (132,), "utimes": (235,), "futimesat": (261,), "utimensat": (280, 88),
    "setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7),
    "removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16),
}  # fmt: skip
_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
# io_uring opens sockets and sets attributes; a listener of the test's own could overrule the launcher.
_REFUSED = ("io_uring_setup", "add_key", "keyctl", "seccomp")
# From setxattrat on, and in x32, are more ways to change a file. Callers fall back as on an older kernel.
_FIRST_UNKNOWN = 463
# Mask and value: the requests of terminals and pipes, FICLONE, FS_IOC_GETFLAGS. Others can set inode flags.
_HARMLESS_IOCTLS = ((0xFF00, 0x5400), (0xFFFFFFFF, 0x40049409), (0xFFFFFFFF, 0x80086601))

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_SET_FILTER, _NEW_LISTENER = 1, 8
_Step = tuple[int, int, int, int]
_ALLOW, _NOTIFY = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x7FC00000)
_REFUSE, _ABSENT = (_RETURN, 0, 0, 0x50000 | errno.EPERM), (_RETURN, 0, 0, 0x50000 | errno.ENOSYS)


def call(function: str, *args: int | bytes | ctypes.Array[ctypes.c_char]) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def numbers() -> dict[str, int]:
    column, _ = _ARCHITECTURES[os.uname().machine]
    return {name: row[column] for name, row in _NUMBERS.items() if column < len(row)}


def restrict_calls(abi: int, served: list[str], own_network: bool = False) -> list[int]:
    """The listener for the `served` calls. Where there can be none, as in WSL, they are refused."""
    try:
        return [_install(_program(abi, served, _NOTIFY, own_network), _NEW_LISTENER)]
    except OSError:
        _install(_program(abi, served, _REFUSE, own_network), 0)
        return []


def _program(abi: int, served: list[str], serve: _Step, own_network: bool) -> list[_Step]:
    rules = {name: [_REFUSE] for name in _REFUSED} | {name: [serve] for name in served}
    rules["ioctl"] = [*_if_argument(1, _HARMLESS_IOCTLS, _ALLOW), _REFUSE]
    rules |= dict.fromkeys(("socket", "socketpair"), _new_socket(own_network))
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):  # fast open connects as it sends
        rules[name] = [*_if_argument(flags, ((socket.MSG_FASTOPEN, socket.MSG_FASTOPEN),), _REFUSE), _ALLOW]
    if abi < 3:  # Landlock has no rule for truncation yet, which needs no descriptor that can write
        unwritable = [(os.O_TRUNC | os.O_ACCMODE, os.O_TRUNC | mode) for mode in (os.O_RDONLY, os.O_ACCMODE)]
        rules |= {"truncate": [_REFUSE], "openat2": [_ABSENT]}
        for name, flags in (("open", 1), ("openat", 2)):
            rules[name] = [*_if_argument(flags, tuple(unwritable), _REFUSE), _ALLOW]
    _, architecture = _ARCHITECTURES[os.uname().machine]
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), _REFUSE]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN), _ABSENT]
    for name, number in numbers().items():
        if steps := rules.get(name):
            program += [(_IF_EQUAL, 0, len(steps), number), *steps]
    return [*program, _ALLOW]


def _new_socket(own_network: bool) -> list[_Step]:
    """Only kinds that reach nothing without `connect` or `listen`. A datagram names its own address."""
    whole, kind = 0xFFFFFFFF, 0xF
    local = [*_if_argument(1, ((kind, socket.SOCK_STREAM), (kind, socket.SOCK_SEQPACKET)), _ALLOW), _REFUSE]
    tcp = [*_if_argument(2, ((whole, 0), (whole, socket.IPPROTO_TCP)), _ALLOW), _REFUSE]
    tcp = [(_LOAD, 0, 0, 24), (_AND, 0, 0, kind), (_IF_EQUAL, 1, 0, socket.SOCK_STREAM), _REFUSE, *tcp]
    families = {socket.AF_UNIX: local, socket.AF_INET: tcp, socket.AF_INET6: tcp}
    if own_network:
        families |= {family: [_ALLOW] for family in (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)}
    steps = [(_LOAD, 0, 0, 16)]
    for family, rule in families.items():
        steps += [(_IF_EQUAL, 0, len(rule), family), *rule]
    return [*steps, _REFUSE]


def _if_argument(index: int, patterns: tuple[tuple[int, int], ...], verdict: _Step) -> list[_Step]:
    steps = []
    for mask, value in patterns:
        steps += [(_LOAD, 0, 0, 16 + 8 * index), (_AND, 0, 0, mask), (_IF_EQUAL, 0, 1, value), verdict]
    return steps


def _install(program: list[_Step], flags: int) -> int:
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    return call("syscall", numbers()["seccomp"], _SET_FILTER, flags, header)
