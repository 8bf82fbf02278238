"""All that a model may see.

There is no field for the author's reasoning, conversation or self-assessment. Commit messages and a pull
request's body are self-assessment.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dual_brain_gate.brains.context import Section, rule_files
from dual_brain_gate.brains.conversation import CHARACTERS_PER_TOKEN
from dual_brain_gate.brains.excerpts import Excerpt
from dual_brain_gate.brains.prompting import data, instructions
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.memory import MemoryItem, Recollection


class Brief(NamedTuple):
    """Every text in it is redacted."""

    request: str
    constraints: tuple[str, ...]
    rules: tuple[Section, ...]
    memory: tuple[MemoryItem, ...]
    silenced: tuple[str, ...]
    focus: tuple[str, ...]  # names of prompts
    excerpts: tuple[Excerpt, ...] = ()
    elsewhere: tuple[str, ...] = ()  # changed files that this part does not show
    context: tuple[Section, ...] = ()

    @classmethod
    def of(cls, job: Job, recollection: Recollection, focus: tuple[str, ...]) -> "Brief":
        """What all parts of a review share."""
        return cls(
            request=job.redact(job.request),
            constraints=tuple(map(job.redact, job.settings.constraints)),
            rules=rule_files(job, part_limit(job) // 8),
            memory=tuple(item._replace(text=job.redact(item.text)) for item in recollection.items),
            silenced=recollection.lessons.silenced,
            focus=focus,
        )

    def render(self) -> str:
        """What seldom changes comes first, for providers' prefix caches."""
        blocks = [data(*section) for section in self.rules]
        if self.constraints:
            blocks.append("Constraints:\n" + bullets(self.constraints))
        if self.silenced:
            blocks.append(
                f"This project has rejected these patterns; do not report them: {', '.join(self.silenced)}."
            )
        if self.memory:
            blocks.append(data("memory", bullets(tuple(f"{m.id} [{m.type}] {m.text}" for m in self.memory))))
        blocks += map(instructions, self.focus)
        if self.request:
            blocks.append(data("request: what the user asked for, verbatim", self.request))
        blocks += (data(excerpt.title, "\n".join(excerpt.rows)) for excerpt in self.excerpts)
        if self.elsewhere:
            blocks.append(data("also changed, not shown here", "\n".join(self.elsewhere)))
        blocks += (data(*section) for section in self.context)
        return "\n\n".join(blocks)


def part_limit(job: Job) -> int:
    """Characters of change in one call: half of the context, leaving room for lookups and the reply."""
    return job.settings.context_tokens * CHARACTERS_PER_TOKEN // 2


def bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
