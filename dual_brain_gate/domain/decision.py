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
    def is_small(self) -> bool:
        """Whether it is a real change, but too slight for a model."""
        return self.rule in ("small", "rename", "typo", "config-value")

    @property
    def is_checked(self) -> bool:
        """Whether the built-in checks run. They call no model, so neither size nor the cap stops them."""
        return self.action == "review" or self.is_small or self.rule in ("review-cap", "reviewed")


class Triage(NamedTuple):
    decision: Decision
    # What a reviewer should read, riskiest first, without the files and hunks that were set aside.
    files: tuple[FileChange, ...] = ()
    # Those of a small change. With any, only the tests that name what changed in them are run.
    small: tuple[FileChange, ...] = ()
    notes: tuple[str, ...] = ()
