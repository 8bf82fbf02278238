"""What the gate has done in a repository, and how well."""

from typing import NamedTuple


class Score(NamedTuple):
    name: str
    reviews: int = 0
    findings: int = 0  # that were shown
    catches: int = 0  # accepted, or blocking and not rejected
    accepted: int = 0
    rejected: int = 0
    false_positive_rate: float | None = None  # of the findings that have a verdict
    dismissed: int = 0  # by the gate, before anyone saw them
    silenced: int = 0
    tokens: int = 0
    seconds: float = 0.0


class Count(NamedTuple):
    name: str
    runs: int


class Waiver(NamedTuple):
    day: str
    who: str
    why: str


class Stats(NamedTuple):
    total: Score
    statuses: tuple[Count, ...]
    skips: tuple[Count, ...]  # by rule
    waivers: tuple[Waiver, ...]
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    by_reviewer: tuple[Score, ...]
    by_author: tuple[Score, ...]
    by_skill: tuple[Score, ...]
    by_pattern: tuple[Score, ...]
    silenced_patterns: tuple[str, ...]
    notes: tuple[str, ...]
