"""Changes a file's mode, owner, times or attributes for a test, if the file is in a writable folder.

The test's own call never goes ahead, since it could swap the path after the check. The file is opened once,
and that descriptor is both checked and changed.
"""

import ctypes
import os
import re
from typing import Any

from .kernel import call

# Each system call: the C function that does the same by path, and the call's own arguments.
SERVED = {
    "chmod": ("chmod", "path number"),
    "fchmod": ("chmod", "fd number"),
    "fchmodat": ("chmod", "fd path number"),
    "fchmodat2": ("chmod", "fd path number flags"),
    "chown": ("chown", "path number number"),
    "lchown": ("chown", "link number number"),
    "fchown": ("chown", "fd number number"),
    "fchownat": ("chown", "fd path number number flags"),
    "utime": ("utime", "path times"),
    "utimes": ("utimes", "path times"),
    "futimesat": ("utimes", "fd path times"),
    "utimensat": ("utimensat", "fd path times flags"),
    "setxattr": ("setxattr", "path name value number number"),
    "lsetxattr": ("setxattr", "link name value number number"),
    "fsetxattr": ("setxattr", "fd name value number number"),
    "removexattr": ("removexattr", "path name"),
    "lremovexattr": ("removexattr", "link name"),
    "fremovexattr": ("removexattr", "fd name"),
}
_MAX_BYTES = {"path": 4096, "link": 4096, "name": 256, "times": 32, "value": 65536}
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000


def change(caller: str, name: str, values: list[int], inside: tuple[str, ...]) -> None:
    function, signature = SERVED[name]
    arguments = [
        (kind, _read(caller, kind, value)) for kind, value in zip(signature.split(), values, strict=False)
    ]
    target = _open(caller, dict(arguments))
    try:
        path = f"/proc/self/fd/{target}"
        if not f"{os.readlink(path)}/".startswith(inside):
            raise PermissionError
        rest = [value for kind, value in arguments if kind not in ("fd", "path", "link", "flags")]
        if function == "utimensat":
            call(function, _AT_FDCWD, path.encode(), *rest, 0)
        else:
            call(function, path.encode(), *rest)
    finally:
        os.close(target)


def _read(caller: str, kind: str, value: int) -> int | bytes:
    if kind not in _MAX_BYTES or not value:
        return ctypes.c_int(value).value
    with open(f"{caller}/mem", "rb", buffering=0) as memory:
        data = os.pread(memory.fileno(), _MAX_BYTES[kind], value)
    # Padded, so that a wrong length cannot reach into this process's own memory.
    return data.ljust(_MAX_BYTES[kind], b"\0") if kind in ("times", "value") else data.partition(b"\0")[0]


def _open(caller: str, given: dict[str, Any]) -> int:
    descriptor, flags = given.get("fd", _AT_FDCWD), given.get("flags", 0)
    start = f"{caller}/cwd" if descriptor == _AT_FDCWD else f"{caller}/fd/{descriptor}"
    path = given.get("path", given.get("link"))
    if not path:
        names_nothing = path == b"" and not flags & _AT_EMPTY_PATH
        return os.open("" if names_nothing else start, os.O_PATH)
    path = re.sub(r"^/(proc/(thread-)?self|dev(?=/fd/))/", f"{caller}/", os.fsdecode(path))
    keeps_link = "link" in given or flags & _AT_SYMLINK_NOFOLLOW
    return os.open(os.path.join(start, path), os.O_PATH | (os.O_NOFOLLOW if keeps_link else 0))
