"""Answer a coding agent's own hook: note the user's prompt, or review the turn that has ended.

`init --agent NAME` installs it. The event comes on stdin. The exit code is always 0, because agents take
any other for an order to go on working.
"""

import argparse
import json
import os
import sys
from collections.abc import Sequence

from dual_brain_gate.api import turns
from dual_brain_gate.api.session import opened
from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.frontends.agents import formats, messages
from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.redact import Redactor
from dual_brain_gate.render.wording import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """For `--help` alone, since argparse exits 2 on a mistake."""
    parser.add_argument("agent", metavar="NAME", help=", ".join(AGENTS))


def answer(arguments: Sequence[str]) -> int:
    if os.environ.get("DUAL_BRAIN_REVIEWING"):  # the agent that fired this hook is the gate's reviewer
        return 0
    agent = " ".join(arguments)
    try:
        reply = _reply(agent)
    except Exception as error:
        cause = error if isinstance(error, GateError) else f"This is a bug: {type(error).__name__}: {error}"
        redact = Redactor(os.environ.get("DUAL_BRAIN_API_KEY", ""))
        reply = _told(agent, printable(redact(f"{messages.MARK} This turn is NOT REVIEWED. {cause}")))
    if reply:
        print(json.dumps(reply))
    return 0


def _reply(agent: str) -> dict[str, object]:
    if agent not in AGENTS:
        raise UsageError(f"There is no agent {agent!r}.", f"Name one of {', '.join(AGENTS)}.")
    if not (event := formats.read_event(agent, sys.stdin.buffer.read(formats.MAX_EVENT_BYTES + 1))):
        return {}
    with opened(event.folder) as repo:
        if event.is_prompt:
            turns.begin(repo, event.conversation, event.prompt, event.model)
            return {"continue": True} if agent == "cursor" else {}
        if not (stop := turns.end(repo, event.conversation, event.model)):
            return {}
    program = _output.program_name()
    if stop.returns:
        is_last = stop.returns == turns.MAX_RETURNS
        return formats.send_back(agent, messages.for_agent(stop.report, is_last, program))
    text = messages.for_user(stop.report, program)
    return _told(agent, text) if text else {}


def _told(agent: str, text: str) -> dict[str, object]:
    if not (reply := formats.tell_user(agent, text)):
        print(text, file=sys.stderr)  # for the agent's log of hooks
    return reply
