"""What every frontend calls. Nothing here prints, exits or changes directory, and an expected failure is a
`GateError`. `path` is any folder of the repository."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session, opened
from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.report import Report

if TYPE_CHECKING:
    from dual_brain_gate.domain.status import BranchStatus

Folder = str | PathLike[str] | None


def review(path: Folder = None, **options: Any) -> Report:
    """Review the staged change, or the one that the options name. They are those of `run`: see `Options`."""
    with opened(path) as repo:
        return Session(repo, Options(**options)).review()


def triage(path: Folder = None, **options: Any) -> Decision:
    """Whether `review` would call a model, and why."""
    with opened(path) as repo:
        return Session(repo, Options(**options)).triage()


def plan(path: Folder, text: str, name: str = "plan", record: bool = False, **options: Any) -> Report:
    """Review a design before there is code. `record` remembers the decisions of one that passes."""
    from dual_brain_gate.api.plans import PlanSession

    with opened(path) as repo:
        return PlanSession(repo, Options(**options), name, text).review(record)


def status(path: Folder = None, wait: bool = False, **options: Any) -> "BranchStatus":
    """What is pending, open, flagged or not reviewed on this branch. `wait` lets pending reviews end."""
    from dual_brain_gate.api import outgoing

    with opened(path) as repo:
        return outgoing.status(repo, wait, Options(**options))


def apply(path: Folder = None, ids: Sequence[str] = ()) -> list[str]:
    """Stage the fixes and tests of these findings, or of all that were COMPLETED. Returns what was done."""
    from dual_brain_gate.api import findings

    with opened(path) as repo:
        return findings.apply(repo, ids)


def accept(path: Folder, ids: Sequence[str], why: str = "") -> list[str]:
    """Record that findings are right. Returns what was done."""
    from dual_brain_gate.api import findings

    with opened(path) as repo:
        return findings.give_verdict(repo, "accept", ids, why)


def reject(path: Folder, ids: Sequence[str], why: str, by_agent: bool = False) -> list[str]:
    """Record that findings are wrong, which lifts their blocks. Returns what was done."""
    from dual_brain_gate.api import findings

    with opened(path) as repo:
        return findings.give_verdict(repo, "reject", ids, why, by_agent)
