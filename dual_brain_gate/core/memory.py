"""What the project remembers, as the rest of the gate sees it."""

from collections.abc import Mapping
from typing import NamedTuple


class MemoryItem(NamedTuple):
    id: str
    type: str  # decision, constraint, rejected, ...
    text: str


class Lessons(NamedTuple):
    """What earlier verdicts mean for today's findings."""

    # Finding id -> digest of its definition when it was rejected; an empty digest matches any.
    rejected: Mapping[str, str] = {}
    silenced: tuple[str, ...] = ()  # patterns


class Recollection(NamedTuple):
    items: tuple[MemoryItem, ...] = ()
    lessons: Lessons = Lessons()
    notes: tuple[str, ...] = ()  # trouble with the memory, for the report
