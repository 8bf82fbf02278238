"""What the project remembers, as the rest of the gate sees it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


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


class Verdict(NamedTuple):
    """What someone made of a finding. `restore` withdraws the rejection of an id, or a pattern's silence."""

    verdict: Literal["accept", "reject", "restore"]
    time: float
    id: str = ""  # the finding's
    why: str = ""
    who: str = ""
    title: str = ""
    pattern: str = ""
    kind: str = ""
    path: str = ""
    origin: str = ""
    definition_digest: str = ""
    reviewer: str = ""
    author: str = ""
    skill: str = ""
