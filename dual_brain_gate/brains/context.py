"""What the reviewer is given unasked, beside the change. Each function keeps to a budget in characters."""

from collections.abc import Sequence
from typing import NamedTuple

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.change import FileChange
from dual_brain_gate.proof.lab import Lab


class Section(NamedTuple):
    title: str
    text: str  # redacted


def rule_files(job: Job, budget: int) -> tuple[Section, ...]:
    tree = job.rules_tree or job.change.new_tree
    texts = ((name, job.repo.read(tree, name)) for name in ("AGENTS.md", "CLAUDE.md"))
    return tuple(
        Section(f"project rules: {name}", job.redact(text)[: budget // 2]) for name, text in texts if text
    )


def callers(job: Job, files: Sequence[FileChange], budget: int) -> tuple[Section, ...]:
    """Where the changed functions are used."""
    return ()


def example_test(lab: Lab, files: Sequence[FileChange], budget: int) -> tuple[Section, ...]:
    """A related test to imitate. For the left brain alone."""
    return ()
