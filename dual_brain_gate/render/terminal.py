"""Printing. rich is loaded only for a terminal that is to show colour."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event
from typing import TextIO

from dual_brain_gate.domain.timing import Background
from dual_brain_gate.render.text import Line
from dual_brain_gate.render.wording import printable

_NARROWEST = 40
_REDRAW_SECONDS = 0.1


def show(lines: Sequence[Line], colour: bool = True) -> None:
    if not (colour and _wants_colour(sys.stdout)):
        print("\n".join("".join(text for text, _ in line) for line in lines))
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(force_terminal=True, soft_wrap=True)
    for line in lines:
        console.print(Text.assemble(*line))


def width() -> int:
    """0 with no terminal. pre-commit and git may have taken stdout, so any stream that is one tells."""
    if os.environ.get("COLUMNS", "").isdigit():
        return max(int(os.environ["COLUMNS"]), _NARROWEST)
    for stream in (1, 2):
        with suppress(OSError):
            return max(os.get_terminal_size(stream).columns or 80, _NARROWEST)
    return 0


@contextmanager
def progress(is_wanted: bool = True) -> Iterator[Callable[[str], None]]:
    """A line on stderr with the stage and the seconds, from the first step that is reported."""
    # pre-commit holds a hook's output back until it ends, and would then replay every frame.
    if (
        not (is_wanted and sys.stderr.isatty())
        or os.environ.get("PRE_COMMIT")
        or os.environ.get("TERM") == "dumb"
    ):
        yield lambda step: None
        return
    started, latest, ended = time.monotonic(), "", Event()

    def draw() -> None:
        while not ended.wait(_REDRAW_SECONDS):
            line = printable(f"{latest} ({time.monotonic() - started:.0f} s)")[: width() - 1]
            print(f"\r{line}\x1b[K" if latest else "", end="", file=sys.stderr, flush=True)

    def report_step(step: str) -> None:
        nonlocal latest
        latest = step

    drawing = Background(draw)
    try:
        yield report_step
    finally:
        ended.set()
        drawing.result()
        print("\r\x1b[K" if latest else "", end="", file=sys.stderr, flush=True)


def _wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return bool(os.environ.get("FORCE_COLOR")) or stream.isatty()
