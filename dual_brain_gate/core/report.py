"""What a run gathered, and the Complement Report made from it."""

from typing import Literal, NamedTuple

from dual_brain_gate.core.change import Source
from dual_brain_gate.core.decision import Decision
from dual_brain_gate.core.finding import Confirmation, Finding

SCHEMA = 1
NO_MODEL = "no model is named"  # why a file is unreviewed
Status = Literal["skipped", "passed", "checked", "blocked", "not_reviewed"]


class Unreviewed(NamedTuple):
    path: str
    why: str


class Usage(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_replies: int = 0
    cost: float | None = None  # known only where a price is configured


class Evidence(NamedTuple):
    """The input of synthesis. Each check and each part of a review returns one, and they are merged."""

    findings: tuple[Finding, ...] = ()
    confirmed: tuple[Confirmation, ...] = ()
    unreviewed: tuple[Unreviewed, ...] = ()
    notes: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()  # results of checks that are meant for the left brain alone
    failures: tuple[str, ...] = ()  # why the review is incomplete; any one means `not_reviewed`
    decisions: tuple[str, ...] = ()  # lasting decisions, for the memory
    memory_used: tuple[str, ...] = ()  # ids of the memory items that shaped a question
    memory_verified: tuple[str, ...] = ()
    reviewer: str = ""
    author: str = ""
    provisional: bool = False  # a check could not run, so this must not answer a later run

    def merge(self, *others: "Evidence") -> "Evidence":
        """Lists are joined without repeats; of any other field, the first value that is set counts."""
        return Evidence._make(
            tuple(dict.fromkeys(item for value in values for item in value))
            if isinstance(values[0], tuple)
            else next(filter(None, values), values[0])
            for values in zip(self, *others, strict=True)
        )


class Artifacts(NamedTuple):
    report: str | None = None
    patch: str | None = None
    tests: tuple[str, ...] = ()


class Reviewed(NamedTuple):
    """Which change a report is about."""

    source: Source = "staged"
    base_commit: str = ""
    head_commit: str = ""
    base_tree: str = ""
    new_tree: str = ""


class Report(NamedTuple):
    status: Status
    decision: Decision
    confirmed: tuple[Confirmation, ...] = ()
    completed: tuple[Finding, ...] = ()
    flagged: tuple[Finding, ...] = ()
    suggested: tuple[Finding, ...] = ()
    dismissed: tuple[Finding, ...] = ()
    unreviewed: tuple[Unreviewed, ...] = ()
    artifacts: Artifacts = Artifacts()
    usage: Usage = Usage()
    failures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    reviewer: str = ""
    author: str = ""
    change: Reviewed = Reviewed()
    seconds: float = 0.0

    @property
    def shown(self) -> tuple[Finding, ...]:
        return self.completed + self.flagged + self.suggested

    @property
    def blocking(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.shown if finding.blocking)
