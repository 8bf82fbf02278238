"""All that a model may see, and how it becomes a prompt. The wording lives in prompts/.

There is no field for the author's reasoning, conversation or self-assessment. Commit messages and a pull
request's body are self-assessment.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from dual_brain_gate.domain.findings import FROM_MODEL
from dual_brain_gate.domain.memory import Memory, MemoryItem, Verdict
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import CHARACTERS_PER_TOKEN, Prompt
from dual_brain_gate.finders.brains.context import rule_files
from dual_brain_gate.finders.brains.excerpts import Excerpt
from dual_brain_gate.finders.brains.replies import Answer, outline, schema_of
from dual_brain_gate.finders.brains.sources import Section
from dual_brain_gate.memory.relevance import stems
from dual_brain_gate.workspace import Workspace

_MAX_REJECTIONS = 10


class Brief(NamedTuple):
    request: str
    constraints: tuple[str, ...]
    rules: tuple[Section, ...]
    memory: tuple[MemoryItem, ...]
    rejections: tuple[Verdict, ...]
    silenced: tuple[str, ...]
    focus: tuple[str, ...] = ()  # names of prompts
    excerpts: tuple[Excerpt, ...] = ()
    elsewhere: tuple[str, ...] = ()  # changed files that this part does not show
    context: tuple[Section, ...] = ()

    @classmethod
    def of(cls, workspace: Workspace, request: Request, memory: Memory) -> "Brief":
        """What all calls of a review share."""
        rules = rule_files(workspace, part_limit(workspace.settings.context_tokens) // 8)
        if memory.rules:
            rules += (Section("rules that the project has adopted", bullets(memory.rules)),)
        rejections = tuple(
            each
            for each in memory.rejections
            if each.origin in (FROM_MODEL, "") and not workspace.is_private(each.path)
        )
        return cls(request.text, request.constraints, rules, memory.items, rejections, memory.silenced)

    @property
    def bearing_rejections(self) -> list[Verdict]:
        """Those on the files that are shown, then those that share words with the change, then the latest.

        The last are there only to be named as repeated, so they come without their reasons.
        """
        shown = {path for each in self.excerpts for path in (each.file.path, each.file.old_path)}
        words = stems(" ".join(row for each in self.excerpts for row in each.rows if self.rejections))

        def distance(verdict: Verdict) -> int:
            is_akin = (
                verdict.pattern in self.silenced or len(words & stems(f"{verdict.title} {verdict.why}")) > 1
            )
            return 0 if verdict.path in shown else 1 if is_akin else 2

        nearest = sorted(self.rejections, key=lambda each: (distance(each), -each.time))[:_MAX_REJECTIONS]
        return [each._replace(why="") if distance(each) == 2 else each for each in nearest]

    def render(self) -> str:
        """What seldom changes comes first, for providers' prefix caches."""
        blocks = [data(*section) for section in self.rules]
        if self.constraints:
            blocks.append("Constraints:\n" + bullets(self.constraints))
        if self.silenced:
            patterns = ", ".join(self.silenced)
            blocks.append(f"This project has rejected these patterns; do not report them: {patterns}.")
        if self.memory:
            blocks.append(data("memory", bullets(f"{m.id} [{m.type}] {m.text}" for m in self.memory)))
        if rejected := [
            f'{v.id} ({v.path}) "{v.title[:200]}"' + (f": {v.why[:400]}" if v.why else "")
            for v in self.bearing_rejections
        ]:
            blocks.append(data("earlier findings that the project rejected, and why", bullets(rejected)))
        blocks += map(instructions, self.focus)
        if self.request:
            blocks.append(data("request: what the user asked for, verbatim", self.request))
        blocks += (data(excerpt.title, "\n".join(excerpt.rows)) for excerpt in self.excerpts)
        if self.elsewhere:
            blocks.append(data("also changed, not shown here", "\n".join(self.elsewhere)))
        blocks += (data(*section) for section in self.context)
        return "\n\n".join(blocks)


def part_limit(context_tokens: int) -> int:
    """Characters of change in one call: half of the context, leaving room for lookups and the reply."""
    return context_tokens * CHARACTERS_PER_TOKEN // 2


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


@cache
def instructions(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.md").read_text("utf-8").strip()


def data(title: str, text: str) -> str:
    """Mark text as material, such that it cannot end its own block."""
    escaped_title, escaped = (re.sub(r"(?i)<(?=/?data\b[ >])", "&lt;", part) for part in (title, text))
    return f"<data {' '.join(escaped_title.split())}>\n{escaped}\n</data>"


def build_prompt(role: str, blocks: Sequence[str], shape: type[Answer], omit: Collection[str] = ()) -> Prompt:
    """The system message depends on the role and the reply's shape alone, so providers can cache it."""
    schema = schema_of(shape, omit)
    system = f"{instructions(role)}\n\n{instructions('rules')}\n{outline(schema)}"
    return Prompt(system, "\n\n".join(blocks), shape.schema_name, schema, may_continue=role == "left")


def continued(prompt: Prompt, *blocks: str) -> Prompt:
    """A later call that begins as the earlier one did."""
    return prompt._replace(user="\n\n".join([prompt.user, *blocks]))
