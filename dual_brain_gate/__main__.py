"""The process around the command line. Most runs are a skip, which is over in the time that Python would
otherwise spend on collecting garbage and taking its modules apart."""

import atexit
import gc
import os
import sys
from contextlib import suppress


def start() -> None:
    codes: list[int] = []
    gc.set_threshold(100_000)
    atexit.register(_leave, codes)  # first, so that it comes after every other clean-up
    from dual_brain_gate.frontends.cli import main

    codes.append(main())
    sys.exit(*codes)


def _leave(codes: list[int]) -> None:
    """After an exception, Python ends in its own way."""
    for code in codes:
        with suppress(OSError):  # the command has said so already
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)


if __name__ == "__main__":
    start()
