"""Calls for which Python has no function."""

import ctypes
import os

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *args: int | bytes | ctypes.Array[ctypes.c_char]) -> int:
    result: int = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
