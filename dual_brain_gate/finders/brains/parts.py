"""Dividing a change that is too large for one call. Related files stay together; the riskiest go first."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from dual_brain_gate.finders.brains.excerpts import Excerpt

Part = tuple[Excerpt, ...]


def divide(excerpts: Sequence[Excerpt], limit: int) -> list[Part]:
    """The excerpts come riskiest first. No part is longer than `limit` characters, unless one line is."""
    if sum(excerpt.length for excerpt in excerpts) <= limit:
        return [tuple(excerpts)] if excerpts else []
    risk = {excerpt.file.path: rank for rank, excerpt in reversed(list(enumerate(excerpts)))}
    # Packed by name, not by risk or size, so that a small edit leaves the other parts as they were cached.
    families: dict[str, list[Excerpt]] = defaultdict(list)
    for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.file.path):
        families[_subject(excerpt.file.path)] += excerpt.split(limit)
    parts: list[list[Excerpt]] = []
    room = 0
    for family in families.values():
        if sum(map(_rounded_length, family)) > room:
            room = 0
        for excerpt in family:
            if _rounded_length(excerpt) > room:
                parts.append([])
                room = limit
            parts[-1].append(excerpt)
            room -= _rounded_length(excerpt)
    return sorted(map(tuple, parts), key=lambda part: min(risk[excerpt.file.path] for excerpt in part))


def halve(part: Part) -> list[Part]:
    """For a model with less context than was assumed. Empty when it cannot get any smaller."""
    length = sum(excerpt.length for excerpt in part)
    halves = divide(part, length * 3 // 5) if length > 1500 else []
    return halves if len(halves) > 1 else []


def _subject(path: str) -> str:
    """The same for a module, its tests and its header."""
    stem = posixpath.basename(path).split(".")[0]
    return re.sub(r"^test_|_(test|spec)$|Tests?$", "", stem) or path


def _rounded_length(excerpt: Excerpt) -> int:
    step = 1 << max(excerpt.length.bit_length() - 4, 0)
    return -(-excerpt.length // step) * step
