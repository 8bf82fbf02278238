"""What a run is asked, what its finders gather, and the Complement Report made from that."""

from typing import Any, Literal, NamedTuple

from dual_brain_gate.domain.change import Change, Source
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.findings import Claim, Confirmation, Finding, Obstacle, Proof

SCHEMA = 1
Status = Literal["skipped", "passed", "checked", "blocked", "not_reviewed", "pending"]


class Request(NamedTuple):
    """What the user wants of this run."""

    text: str = ""  # their own words
    constraints: tuple[str, ...] = ()
    done: bool = False
    author_model: str = ""
    # The author's own account (commit messages, a pull request's body): for triage, never for a model.
    messages: tuple[str, ...] = ()
    force: bool = False
    skip: str = ""  # the reason
    skipped_by: str = ""  # empty: git's user
    lifted: tuple[str, ...] = ()  # ids of findings that do not block this one run
    skill: str = ""  # the agent skill that wrote the change, for `stats`
    hook: bool = False
    recheck: bool = False  # review nothing: only try the findings that are open


class Unreviewed(NamedTuple):
    path: str
    why: str
    # failure: one of the report's `failures` tells the rest.
    cause: Literal["", "no-model", "failure"] = ""


class Untried(NamedTuple):
    """A finding's test, or related tests, that could not run."""

    path: str
    title: str
    cause: str
    obstacle: Obstacle
    remedy: str = ""
    id: str = ""  # the finding's; empty for related tests


class Usage(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_replies: int = 0
    cost: float | None = None  # known only where a price is configured
    cached_tokens: int = 0  # of the input, read from the provider's prompt cache


class Evidence(NamedTuple):
    """Each finder and each part of a review returns one, and they are merged."""

    claims: tuple[Claim, ...] = ()
    proofs: tuple[Proof, ...] = ()  # claims that their finder has tried already
    confirmed: tuple[Confirmation, ...] = ()
    unreviewed: tuple[Unreviewed, ...] = ()
    untried: tuple[Untried, ...] = ()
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

    @classmethod
    def of(cls, change: Change) -> "Reviewed":
        return cls(change.source, change.base_commit, change.head_commit, change.base_tree, change.new_tree)


class Report(NamedTuple):
    status: Status
    decision: Decision
    findings: tuple[Finding, ...] = ()  # by section, and within one the gravest first
    confirmed: tuple[Confirmation, ...] = ()
    unreviewed: tuple[Unreviewed, ...] = ()
    untried: tuple[Untried, ...] = ()
    artifacts: Artifacts = Artifacts()
    usage: Usage = Usage()
    failures: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    reviewer: str = ""
    author: str = ""
    change: Reviewed = Reviewed()
    again: str = ""  # the gate's arguments that finish what this run left undone, even after the commit
    seconds: float = 0.0

    @property
    def completed(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.section == "completed")

    @property
    def flagged(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.section == "flagged")

    @property
    def suggested(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.section == "suggested")

    @property
    def dismissed(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.section == "dismissed")

    @property
    def shown(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.section != "dismissed")

    @property
    def blocking(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.blocking)

    def to_json(self) -> dict[str, Any]:
        """Schema 1, as `--format json` prints it."""
        from dual_brain_gate.domain.schema import report_to_json  # which imports this module

        return report_to_json(self)
