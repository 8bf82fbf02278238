"""Asking the reviewer what a correction has in common with earlier ones."""

from collections.abc import Sequence

from dual_brain_gate.brains.brief import bullets
from dual_brain_gate.brains.conversation import Conversation
from dual_brain_gate.brains.prompting import build_prompt, data
from dual_brain_gate.brains.replies import Answer
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.memory import MemoryItem
from dual_brain_gate.core.reviewer import Panel

_LONGEST = 400


class Rule(Answer):
    schema_name = "rule"
    memory_ids: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    rule: str


def propose_rule(job: Job, panel: Panel, correction: MemoryItem, earlier: Sequence[MemoryItem]) -> Rule:
    listed = bullets([f"{item.id} [{item.type}] {item.text[:_LONGEST]}" for item in earlier])
    user = "\n\n".join([data("earlier", listed or "nothing"), data("the new correction", correction.text)])
    return Conversation(job, panel).ask(build_prompt("correction", job.redact(user), Rule), Rule)
