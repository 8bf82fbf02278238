"""What a model call needs from the run that makes it."""

from collections.abc import Callable
from typing import NamedTuple

from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.workspace import Workspace


class Caller(NamedTuple):
    repo: Repository  # for what is remembered about a server
    settings: Settings
    deadline: Deadline
    redact: Callable[[str], str]
    hook: bool = False

    @classmethod
    def of(cls, workspace: Workspace, hook: bool) -> "Caller":
        return cls(workspace.repo, workspace.settings, workspace.deadline, workspace.redact, hook)
