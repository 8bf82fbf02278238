"""What triage decided, for the change and for each file."""

from typing import Literal, NamedTuple

from dual_brain_gate.domain.change import FileChange

Action = Literal["review", "skip"]


class FileDecision(NamedTuple):
    path: str
    action: Action
    rule: str
    reason: str


class Decision(NamedTuple):
    action: Action
    rule: str
    reason: str
    priority: str = ""
    files: tuple[FileDecision, ...] = ()

    @property
    def is_checked(self) -> bool:
        """Whether the built-in checks run. The cap is on model calls, and they make none."""
        return self.action == "review" or self.rule == "review-cap"


class Triage(NamedTuple):
    decision: Decision
    # What a reviewer should read, riskiest first, without the files and hunks that were set aside.
    files: tuple[FileChange, ...] = ()
