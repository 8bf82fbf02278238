"""What each agent's hooks are given, and how they answer."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.frontends.agents.messages import SENT_BACK

MAX_EVENT_BYTES = 2**20
_TRANSCRIPT_TAIL = 2**20


class Event(NamedTuple):
    is_prompt: bool  # or else a stop
    conversation: str
    folder: str | None
    prompt: str
    model: str


def read_event(agent: str, data: bytes) -> Event | None:
    """None for one that is no business of the gate's. What the agent itself said is never taken from it."""
    if len(data) > MAX_EVENT_BYTES:
        raise UsageError(f"The event is over {MAX_EVENT_BYTES // 2**20} MiB.", "Put long text in a file.")
    try:
        given = json.loads(data)
        name = given["hook_event_name"]
    except (ValueError, LookupError, TypeError, RecursionError):
        hint = f"This command is for the agent's own hooks: `dual-brain-gate init --agent {agent}`."
        raise UsageError("Stdin holds no hook event as JSON.", hint) from None
    if name not in (AGENTS[agent].on_prompt, AGENTS[agent].on_stop) or given.get("agent_id"):  # a subagent's
        return None
    # Cursor also runs Claude Code's hooks.
    if (agent != "cursor" and "cursor_version" in given) or given.get("status", "completed") != "completed":
        return None
    is_prompt, prompt = name == AGENTS[agent].on_prompt, _text(given, "prompt")
    if is_prompt and _is_automatic(prompt):  # the turn goes on, with its request and its count of returns
        return None
    return Event(
        is_prompt,
        f"{agent}-{_text(given, 'conversation_id') or _text(given, 'session_id')}",
        _text(given, "cwd") or None,  # Cursor starts a project's hooks in that project
        prompt.partition("--- Content from referenced files ---")[0],  # Gemini CLI appends each `@file`
        _model(agent, given),
    )


def send_back(agent: str, text: str) -> dict[str, object]:
    if agent == "cursor":
        return {"followup_message": text}
    return {"decision": "deny" if agent == "gemini" else "block", "reason": text}


def tell_user(agent: str, text: str) -> dict[str, object]:
    """Cursor has no field for this."""
    return {} if agent == "cursor" else {"systemMessage": text}


def _is_automatic(prompt: str) -> bool:
    """The gate's own text, which an agent may wrap; or in Claude Code, a background task's report."""
    return SENT_BACK in prompt[:200] or prompt.lstrip().startswith(
        ("<task-notification", "<teammate-message")
    )


def _model(agent: str, given: Mapping[str, Any]) -> str:
    """Where no model is known, the agent's name at least keeps its own program from reviewing."""
    model = _text(given, "model") or _last_model(_text(given, "transcript_path"))
    return agent if model in ("", "auto", "default") else model


def _last_model(transcript: str) -> str:
    """Gemini CLI and older Claude Code name it only there, one JSON object a line."""
    lines = []
    with suppress(OSError, ValueError), open(transcript, "rb") as file:
        file.seek(max(0, os.path.getsize(transcript) - _TRANSCRIPT_TAIL))
        lines = file.read().splitlines()
    for line in (line for line in reversed(lines) if b'"model"' in line):
        with suppress(ValueError, AttributeError, RecursionError):
            entry = json.loads(line)
            model = _text(entry.get("message", entry), "model")
            if model and not model.startswith("<"):  # `<synthetic>` marks the program's own messages
                return model
    return ""


def _text(given: Mapping[str, Any], name: str) -> str:
    return value if isinstance(value := given.get(name), str) else ""
