"""How each coding agent's program is told to answer one prompt without tools, and how its answer is read."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.core.reviewer import Prompt, Reply
from dual_brain_gate.reviewers.response import count, dig, read_json


class Invocation(NamedTuple):
    arguments: tuple[str, ...]
    stdin: str
    env: Mapping[str, str] = {}


class Answer(NamedTuple):
    reply: Reply
    error: str = ""


class Agent(NamedTuple):
    # Both get a private folder for files, beside the empty one that the program starts in.
    prepare: Callable[[Prompt, Path], Invocation]
    read: Callable[[str, Path], Answer]
    # Where its login is. API keys are left out: they would be billed in place of the subscription.
    variables: tuple[str, ...] = ()
    subcommand: tuple[str, ...] = ()


def _file(folder: Path, name: str, text: str) -> str:
    (folder / name).write_text(text, "utf-8")
    return str(folder / name)


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _prepare_claude(prompt: Prompt, folder: Path) -> Invocation:
    arguments = (
        *("-p", "--output-format", "json", "--json-schema", json.dumps(prompt.schema)),
        *("--tools", "", "--strict-mcp-config", "--setting-sources=", "--no-session-persistence"),
        *("--system-prompt", prompt.system),
    )
    # Without the first, an `@path` in the diff would attach that file. Memories are the author's context.
    switches = ("ATTACHMENTS", "CLAUDE_MDS", "AUTO_MEMORY")
    return Invocation(arguments, prompt.user, {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in switches})


def _read_claude(output: str, folder: Path) -> Answer:
    result = read_json(output)
    result = dig(result, -1) if isinstance(result, list) else result  # with `verbose`, every message
    structured, text = dig(result, "structured_output"), _string(dig(result, "result"))
    inputs = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    tokens = sum(count(result, "usage", name) for name in inputs), count(result, "usage", "output_tokens")
    reply = Reply(json.dumps(structured) if structured else text, *tokens)
    return Answer(reply, (text or str(dig(result, "subtype"))) if dig(result, "is_error") else "")


def _prepare_codex(prompt: Prompt, folder: Path) -> Invocation:
    arguments = (
        *("--json", "--output-schema", _file(folder, "schema.json", json.dumps(prompt.schema))),
        *("-o", str(folder / "reply"), "--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral"),
        *("--ignore-user-config", "--ignore-rules"),
        *("-c", "features.shell_tool=false", "-c", 'web_search="disabled"'),
    )
    return Invocation((*arguments, "-"), f"{prompt.system}\n\n{prompt.user}")


def _read_codex(output: str, folder: Path) -> Answer:
    events = {str(dig(event, "type")): event for event in map(read_json, output.split("\n"))}
    usage, file = dig(events, "turn.completed", "usage"), folder / "reply"
    text = file.read_text("utf-8", "replace") if file.exists() else ""
    # An `error` event may only announce a reconnection.
    error = dig(events, "turn.failed", "error", "message") or (not text and dig(events, "error", "message"))
    return Answer(Reply(text, count(usage, "input_tokens"), count(usage, "output_tokens")), _string(error))


def _prepare_gemini(prompt: Prompt, folder: Path) -> Invocation:
    policy = _file(folder, "policy.toml", '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n')
    arguments = ("--skip-trust", "-o", "json", "--policy", policy, "-e", "none")
    env = {"GEMINI_SYSTEM_MD": _file(folder, "system.md", prompt.system)}
    # It takes each bare at sign for a file to attach, and has no switch against that.
    closing = "A backslash was put before each at sign above; leave it out. Reply with the JSON object alone."
    return Invocation((*arguments, "-p", closing), prompt.user.replace("@", "\\@"), env)


def _read_gemini(output: str, folder: Path) -> Answer:
    result = read_json(output[output.find("{") :])  # notices may come first
    models = dig(result, "stats", "models")
    tokens = [dig(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    read = sum(count(each, "prompt") for each in tokens)
    written = sum(count(each, "candidates") + count(each, "thoughts") for each in tokens)
    reply = Reply(re.sub(r"\\\\?@", "@", _string(dig(result, "response"))), read, written)
    return Answer(reply, _string(dig(result, "error", "message")))


def _prepare_command(prompt: Prompt, folder: Path) -> Invocation:
    env = {"DUAL_BRAIN_SCHEMA_FILE": _file(folder, "schema.json", json.dumps(prompt.schema))}
    return Invocation((), f"{prompt.system}\n\n{prompt.user}", env)


AGENTS = {
    "claude": Agent(_prepare_claude, _read_claude, ("CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN")),
    "codex": Agent(_prepare_codex, _read_codex, ("CODEX_HOME",), ("exec",)),
    "gemini": Agent(_prepare_gemini, _read_gemini, ("GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT")),
}
USER_COMMAND = Agent(_prepare_command, lambda output, folder: Answer(Reply(output)))
