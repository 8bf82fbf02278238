"""Small pieces of text that every layer needs."""

import re
from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def uncoloured(output: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", output)
