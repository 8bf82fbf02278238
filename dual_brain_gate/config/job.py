"""One run's whole input: the change, the settings, and what the user asked for."""

from collections.abc import Callable
from typing import NamedTuple

from dual_brain_gate.config.settings import Settings
from dual_brain_gate.core.change import Change
from dual_brain_gate.core.deadline import Deadline
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.redact import Redactor


class Job(NamedTuple):
    repo: Repository
    change: Change
    settings: Settings
    deadline: Deadline
    redact: Redactor
    request: str = ""
    # The author's own account (a commit message, a pull request's body): for triage, never for a model.
    message: str = ""
    skip: str = ""  # the user's reason
    skipped_by: str = ""  # empty: git's user
    skill: str = ""  # the agent skill that wrote the change, for `stats`
    force: bool = False
    done: bool = False
    hook: bool = False
    rules_tree: str = ""  # where config, memory and rule files are read from; empty for the working tree
    run_code: bool = True  # False: none of the change's code may run, not even in the sandbox
    rejected: tuple[str, ...] = ()  # ids of findings rejected outside the store, as on a pull request
    warnings: tuple[str, ...] = ()
    progress: Callable[[str], None] = lambda step: None

    def test_budget(self, seconds_left: float) -> float:
        """For the related tests, which must leave time for the proofs."""
        return min(self.settings.test_budget, seconds_left / 3)

    def messages(self) -> tuple[str, ...]:
        """All that the author said about the change. At the pre-commit stage there is nothing yet."""
        said = (self.message,) if self.message else ()
        if self.change.source != "range":
            return said
        from dual_brain_gate.git import history

        return said + history.messages(self.repo, self.change)
