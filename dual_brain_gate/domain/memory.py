"""What the project remembers, as the rest of the gate sees it."""

from typing import Literal, NamedTuple

from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import Report


class MemoryItem(NamedTuple):
    id: str
    type: str  # decision, constraint, rejected, ...
    text: str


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
    definition_digest: str = ""  # a rejection holds while the code has this one; empty fits any
    reviewer: str = ""
    author: str = ""
    skill: str = ""


class Memory(NamedTuple):
    """What of it bears on one change."""

    items: tuple[MemoryItem, ...] = ()
    rejections: tuple[Verdict, ...] = ()
    silenced: tuple[str, ...] = ()  # patterns
    notes: tuple[str, ...] = ()  # trouble with the memory, for the report
    rules: tuple[str, ...] = ()  # the adopted ones, which bear on every change


class Earlier(NamedTuple):
    """What a frontend knows of earlier reviews that this clone does not, as from a pull request."""

    open: tuple[Finding, ...] = ()
    rejections: tuple[Verdict, ...] = ()
    review: Report | None = None  # what a model made of this very change, so that none is asked again
