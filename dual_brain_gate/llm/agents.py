"""How each coding agent's program is told to answer one prompt without tools, and how its answer is read."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.llm.accounts import Account, claude_account, codex_account, gemini_account
from dual_brain_gate.llm.apis import anthropic_reply
from dual_brain_gate.llm.response import count, dig, read_json

START_FOLDER = "start"
_CHECK_IT = "Run `{}` yourself, to check that it is up to date and has {}."
# Codex has no one switch for its tools. It ignores a feature that its version does not have.
_CODEX_FEATURES = (
    *("shell_tool", "unified_exec", "shell_snapshot", "js_repl", "multi_agent", "memories", "hooks"),
    *("apps", "plugins", "remote_plugin", "tool_suggest", "skill_mcp_dependency_install"),
    *("browser_use", "browser_use_external", "computer_use", "image_generation", "view_image"),
)
_GEMINI_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "tools": {"discoveryCommand": ""},
}


class Invocation(NamedTuple):
    arguments: tuple[str, ...]  # no newlines: on Windows, a .cmd shim cuts an argument at the first
    stdin: str
    env: Mapping[str, str] = {}


class Answer(NamedTuple):
    reply: Reply
    error: str = ""


class Agent(NamedTuple):
    # Both get a private folder for files, around the one that the program starts in.
    prepare: Callable[[Prompt, Account, Path], Invocation]
    read: Callable[[str, Path], Answer]
    hint: str  # for when it gives no reply
    account: Callable[[Path], Account] = lambda root: Account()
    subcommand: tuple[str, ...] = ()


def _file(folder: Path, name: str, text: str) -> str:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, "utf-8")
    return str(folder / name)


def _string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _prepare_claude(prompt: Prompt, account: Account, folder: Path) -> Invocation:
    settings = {**account.settings, "disableAllHooks": True}
    arguments = (
        *("-p", "--output-format", "json", "--json-schema", json.dumps(prompt.schema)),
        *("--tools", "", "--strict-mcp-config", "--setting-sources=", "--no-session-persistence"),
        *("--settings", _file(folder, "settings.json", json.dumps(settings))),
        *("--system-prompt-file", _file(folder, "system.md", prompt.system)),
    )
    # Without the first, an `@path` in the diff would attach that file. Memories are the author's context.
    switches = ("ATTACHMENTS", "CLAUDE_MDS", "AUTO_MEMORY")
    env = {f"CLAUDE_CODE_DISABLE_{name}": "1" for name in switches}
    return Invocation(arguments, prompt.user, env | {"ENABLE_CLAUDEAI_MCP_SERVERS": "false"})


def _read_claude(output: str, folder: Path) -> Answer:
    result = read_json(output)
    result = dig(result, -1) if isinstance(result, list) else result  # with `verbose`, every message
    structured, text = dig(result, "structured_output"), _string(dig(result, "result"))
    reply = anthropic_reply(json.dumps(structured) if structured else text, dig(result, "usage"))
    errors = dig(result, "errors")
    said = " ".join(map(str, [*errors, text] if isinstance(errors, list) else [text])).strip()
    return Answer(reply, (said or str(dig(result, "subtype"))) if dig(result, "is_error") else "")


def _prepare_codex(prompt: Prompt, account: Account, folder: Path) -> Invocation:
    arguments = (
        *("--json", "--output-schema", _file(folder, "schema.json", json.dumps(prompt.schema))),
        *("-o", str(folder / "reply"), "--sandbox", "read-only", "--skip-git-repo-check", "--ephemeral"),
        *("--ignore-user-config", "--ignore-rules"),
    )
    settings = {f"features.{name}": False for name in _CODEX_FEATURES}
    overrides = {**account.settings, **settings, "web_search": "disabled"}
    options = (word for key, value in overrides.items() for word in ("-c", f"{key}={_toml(value)}"))
    return Invocation((*arguments, *options, "-"), f"{prompt.system}\n\n{prompt.user}")


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False, default=str)


def _read_codex(output: str, folder: Path) -> Answer:
    events = {str(dig(event, "type")): event for event in map(read_json, output.split("\n"))}
    usage, file = dig(events, "turn.completed", "usage"), folder / "reply"
    text = file.read_text("utf-8", "replace") if file.exists() else ""
    # An `error` event may only announce a reconnection.
    error = dig(events, "turn.failed", "error", "message") or (not text and dig(events, "error", "message"))
    read, written = count(usage, "input_tokens"), count(usage, "output_tokens")
    return Answer(
        Reply(text, read, written, cached_tokens=count(usage, "cached_input_tokens")), _string(error)
    )


def _prepare_gemini(prompt: Prompt, account: Account, folder: Path) -> Invocation:
    policy = _file(folder, "policy.toml", '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n')
    # An empty list would allow every MCP server, so it holds a random name.
    arguments = ("-o", "json", "--policy", policy, "-e", "none", "--allowed-mcp-server-names", folder.name)
    # A folder's settings overrule the user's, if it is trusted by the time that they are read.
    _file(folder / START_FOLDER, ".gemini/settings.json", json.dumps(_GEMINI_SETTINGS))
    env = {
        "GEMINI_SYSTEM_MD": _file(folder, "system.md", prompt.system),
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    # It takes each bare at sign for a file to attach, and has no switch against that.
    closing = "A backslash was put before each at sign above; leave it out. Reply with the JSON object alone."
    return Invocation((*arguments, "--skip-trust", "-p", closing), prompt.user.replace("@", "\\@"), env)


def _read_gemini(output: str, folder: Path) -> Answer:
    result = read_json(output[output.find("{") :])  # notices may come first
    models = dig(result, "stats", "models")
    tokens = [dig(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    read = sum(count(each, "prompt") for each in tokens)
    written = sum(count(each, "candidates") + count(each, "thoughts") for each in tokens)
    text = re.sub(r"\\\\?@", "@", _string(dig(result, "response")))
    reply = Reply(text, read, written, cached_tokens=sum(count(each, "cached") for each in tokens))
    return Answer(reply, _string(dig(result, "error", "message")))


def _prepare_command(prompt: Prompt, account: Account, folder: Path) -> Invocation:
    env = {"DUAL_BRAIN_SCHEMA_FILE": _file(folder, "schema.json", json.dumps(prompt.schema))}
    return Invocation((), f"{prompt.system}\n\n{prompt.user}", env)


AGENTS = {
    "claude": Agent(_prepare_claude, _read_claude, _CHECK_IT.format("claude", "a login"), claude_account),
    "codex": Agent(
        _prepare_codex, _read_codex, _CHECK_IT.format("codex", "a login"), codex_account, ("exec",)
    ),
    "gemini": Agent(
        _prepare_gemini,
        _read_gemini,
        _CHECK_IT.format("gemini", "a GEMINI_API_KEY or a Vertex AI set-up"),
        gemini_account,
    ),
}
USER_COMMAND = Agent(
    _prepare_command,
    lambda output, folder: Answer(Reply(output)),
    "Its `command` must read the prompt on stdin and print the reply.",
)
