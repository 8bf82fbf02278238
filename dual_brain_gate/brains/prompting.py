"""Putting a prompt together. The wording lives in prompts/."""

import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files

from dual_brain_gate.brains.replies import Answer, outline, schema_of
from dual_brain_gate.core.reviewer import Prompt


@cache
def instructions(name: str) -> str:
    return (files("dual_brain_gate.brains") / "prompts" / f"{name}.md").read_text("utf-8").strip()


def data(title: str, text: str) -> str:
    """Mark text as material, such that it cannot end its own block."""
    escaped_title, escaped = (re.sub(r"(?i)<(?=/?data\b[ >])", "&lt;", part) for part in (title, text))
    return f"<data {' '.join(escaped_title.split())}>\n{escaped}\n</data>"


def build_prompt(role: str, user: str, shape: type[Answer], omit: Collection[str] = ()) -> Prompt:
    """The system message depends on the role and the reply's shape alone, so providers can cache it."""
    schema = schema_of(shape, omit)
    system = f"{instructions(role)}\n\n{instructions('rules')}\n{outline(schema)}"
    # Bytes that were not UTF-8 cannot be sent as they are.
    return Prompt(system, user.encode(errors="replace").decode(), shape.schema_name, schema)
