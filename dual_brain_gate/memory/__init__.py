"""What the project remembers: its decisions, and what came of earlier findings."""

from typing import Literal

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.decision import Triage
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.memory import Lessons, MemoryItem, Recollection
from dual_brain_gate.core.report import Report
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import journal


def recall(job: Job, triage: Triage) -> Recollection:
    """What bears on this change."""
    rejected = {
        entry["id"]: entry["definition_digest"]
        for entry in journal.entries(job.repo)
        if entry["event"] == "reject"
    }
    return Recollection(lessons=Lessons(rejected))


def search(job: Job, query: str) -> tuple[MemoryItem, ...]:
    """Items of any tier, for a reviewer's lookup."""
    return ()


def record_verdict(
    repo: Repository, report: Report, finding: Finding, verdict: Literal["accept", "reject"], why: str = ""
) -> tuple[str, ...]:
    """Returns what the gate learned from it, as sentences for the user."""
    journal.append(repo, verdict, id=finding.id, definition_digest=finding.definition_digest, why=why)
    return ()
