"""Answer a coding agent's own hook: note the user's prompt, or review the turn that has ended.

`init --agent NAME` installs it. The event comes on stdin. The exit code is always 0, because agents take
any other for an order to go on working.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from dual_brain_gate.api import turns
from dual_brain_gate.api.session import opened
from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.redact import Redactor
from dual_brain_gate.render import wording

_MARK = f"[{wording.PROGRAM}]"
_SENT_BACK = f"{_MARK} Your change is blocked by"  # some agents submit this text as a prompt
_BACKGROUND_REPORTS = ("<task-notification", "<teammate-message")  # as Claude Code submits these
_MAX_EVENT_BYTES = _TRANSCRIPT_TAIL = 2**20
_IN_FULL, _LISTED = 2, 5  # findings
_BLOCK_CHARACTERS, _LINE_CHARACTERS = 1200, 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """For `--help` alone, since argparse exits 2 on a mistake."""
    parser.add_argument("agent", metavar="NAME", help=", ".join(AGENTS))


def answer(arguments: Sequence[str]) -> int:
    if os.environ.get("DUAL_BRAIN_REVIEWING"):  # the agent that fired this hook is the gate's reviewer
        return 0
    agent = " ".join(arguments)
    try:
        _handle(agent)
    except Exception as error:
        cause = error if isinstance(error, GateError) else f"This is a bug: {type(error).__name__}: {error}"
        redact = Redactor(os.environ.get("DUAL_BRAIN_API_KEY", ""))
        _tell_user(agent, redact(f"{_MARK} This turn is NOT REVIEWED. {cause}"))
    return 0


def _handle(agent: str) -> None:
    if agent not in AGENTS:
        raise UsageError(f"There is no agent {agent!r}.", f"Name one of {', '.join(AGENTS)}.")
    if not (event := _read_event(agent)):
        return
    conversation = f"{agent}-{event.get('conversation_id') or event.get('session_id', '')}"
    with opened(event.get("cwd") or None) as repo:  # Cursor starts a project's hooks in that project
        if event["hook_event_name"] == AGENTS[agent].on_prompt:
            # Gemini CLI appends each `@file`.
            words = event.get("prompt", "").partition("--- Content from referenced files ---")[0]
            turns.begin(repo, conversation, words, _model(agent, event))
            if agent == "cursor":
                print(json.dumps({"continue": True}))
        elif stop := turns.end(repo, conversation, _model(agent, event)):
            if stop.returns:
                _send_back(agent, _for_agent(stop.report, is_last=stop.returns == turns.MAX_RETURNS))
            elif text := _for_user(stop.report):
                _tell_user(agent, text)


def _read_event(agent: str) -> dict[str, str]:
    """Its text fields; none if it is no business of the gate's. What the agent itself said is never used."""
    if len(data := sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)) > _MAX_EVENT_BYTES:
        raise UsageError(f"The event is over {_MAX_EVENT_BYTES // 2**20} MiB.", "Put long text in a file.")
    try:
        given = json.loads(data)
        name = given["hook_event_name"]
    except (ValueError, LookupError, TypeError, RecursionError):
        hint = f"This command is for the agent's own hooks: `dual-brain-gate init --agent {agent}`."
        raise UsageError("Stdin holds no hook event as JSON.", hint) from None
    if name not in (AGENTS[agent].on_prompt, AGENTS[agent].on_stop) or given.get("agent_id"):  # a subagent's
        return {}
    # Cursor also runs Claude Code's hooks.
    if (agent != "cursor" and "cursor_version" in given) or given.get("status", "completed") != "completed":
        return {}
    event = {key: value for key, value in given.items() if isinstance(value, str)}
    prompt = event.get("prompt", "") if name == AGENTS[agent].on_prompt else ""
    # If the user did not write it, the turn goes on, with its request and its count of returns.
    return {} if _SENT_BACK in prompt[:200] or prompt.lstrip().startswith(_BACKGROUND_REPORTS) else event


def _model(agent: str, event: Mapping[str, str]) -> str:
    """Where no model is known, the agent's name at least keeps its own program from reviewing."""
    model = event.get("model") or _last_model(event.get("transcript_path", ""))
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
            model = entry.get("message", entry).get("model")
            if model and not model.startswith("<"):  # `<synthetic>` marks the program's own messages
                return str(model)
    return ""


def _send_back(agent: str, text: str) -> None:
    text, decision = wording.printable(text), "deny" if agent == "gemini" else "block"
    reply = {"followup_message": text} if agent == "cursor" else {"decision": decision, "reason": text}
    print(json.dumps(reply))


def _tell_user(agent: str, text: str) -> None:
    if agent == "cursor":  # it has no field for this, but keeps a log of hooks
        print(wording.printable(text), file=sys.stderr)
    else:
        print(json.dumps({"systemMessage": wording.printable(text)}))


def _for_agent(report: Report, is_last: bool) -> str:
    blocking, program = report.blocking, _output.program_name()
    lines = [f"{_SENT_BACK} {counted(len(blocking), 'finding')}."]
    for finding in blocking[:_IN_FULL]:
        lines += ["", *_in_full(finding)]
    lines += ["", *_listed(blocking[_IN_FULL:])]
    if any(finding.section == "completed" for finding in blocking):
        lines.append(f"`{program} apply ID` makes the fix and adds its test; or fix it your own way.")
    lines.append(
        "When you stop, the gate checks again. If a finding is wrong, tell the user why: only they may reject"
        f" it. The full report is {report.artifacts.report or 'not saved'}"
    )
    if is_last:
        lines.append("The gate will not ask again. If anything stays unfixed, tell the user.")
    return "\n".join(lines)


def _for_user(report: Report) -> str:
    """Empty for a skip with nothing to tell."""
    fixed = [each.claim for each in report.confirmed if each.fixes]
    if report.status == "skipped" and not (report.shown or report.untried):
        return f"{_MARK} {'. '.join(fixed)}." if fixed else ""
    program = _output.program_name()
    lines = [f"{_MARK} {wording.verdict(report, program)}", *fixed, *report.failures]
    lines += [*(f"Not read: {each}" for each in wording.unreviewed(report)[:_LISTED]), *_listed(report.shown)]
    if report.blocking:
        advice = wording.overruling(program).replace("{id}", "ID")
        lines.append(f"The agent is not sent back again. This blocks the commit: have it fixed, or {advice}.")
    if report.shown and report.artifacts.report:
        lines.append(f"Full report: {report.artifacts.report}")
    return "\n".join(lines)


def _in_full(finding: Finding) -> Iterator[str]:
    claim, proof = finding.claim, finding.proof
    yield from _listed([finding])
    yield _cut(finding.ruling.why if finding.ruling and finding.ruling.why else claim.detail)
    if claim.test:
        yield f"This test ({claim.test_file}) fails:"
        yield _fenced(claim.test)
    yield from filter(None, [_cut(proof.message if proof.shows_failure else wording.proof(proof))])
    if wording.has_patch(proof):
        yield f"It passes with this patch to {claim.place.path}:"
        yield _fenced("\n".join(wording.fix_lines(claim)))


def _listed(findings: Iterable[Finding]) -> list[str]:
    lines = [_cut(f"{each.id} {wording.place(each)}: {each.title}") for each in findings]
    return lines[:_LISTED] + ([f"And {len(lines) - _LISTED} more."] if len(lines) > _LISTED else [])


def _fenced(code: str) -> str:
    return f"````\n{_cut(code.strip(), _BLOCK_CHARACTERS)}\n````"


def _cut(text: str, limit: int = _LINE_CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [the rest is in the full report]"
