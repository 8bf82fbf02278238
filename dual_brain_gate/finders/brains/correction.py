"""Asking the reviewer what a correction has in common with earlier ones."""

from collections.abc import Sequence

from dual_brain_gate.domain.memory import MemoryItem
from dual_brain_gate.finders.brains.brief import build_prompt, bullets, data
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.replies import Answer

_LONGEST = 400


class Rule(Answer):
    schema_name = "rule"
    memory_ids: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    rule: str


def propose_rule(conversation: Conversation, correction: MemoryItem, earlier: Sequence[MemoryItem]) -> Rule:
    listed = bullets(f"{item.id} [{item.type}] {item.text[:_LONGEST]}" for item in earlier)
    blocks = [data("earlier", listed or "nothing"), data("the new correction", correction.text)]
    return conversation.ask(build_prompt("correction", blocks, Rule), Rule)
