"""Where the reviews of a branch stand."""

from typing import Any, NamedTuple

from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.domain.schema import encode, finding_to_json


class Pending(NamedTuple):
    commit: str  # empty while no commit of this branch has its tree
    subject: str
    tree: str
    stage: str


class Unfinished(NamedTuple):
    commit: str
    subject: str
    why: str
    again: str


class BranchStatus(NamedTuple):
    pending: tuple[Pending, ...]
    open: tuple[Finding, ...]  # these stop a push
    flagged: tuple[Finding, ...]
    not_reviewed: tuple[Unfinished, ...]

    def to_json(self) -> dict[str, Any]:
        findings = {name: list(map(finding_to_json, getattr(self, name))) for name in ("open", "flagged")}
        return {
            "schema": SCHEMA,
            "pending": encode(self.pending),
            "not_reviewed": encode(self.not_reviewed),
        } | findings
