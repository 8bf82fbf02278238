"""Each coding agent's program: whose account it uses, how it answers without tools, and how that is read.

The programs start without their settings, which hold hooks and connectors. The part that chooses the account
is carried over, or else a company's code would go through whatever personal login there is.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.llm import NotAskedError
from dual_brain_gate.llm.apis import anthropic_reply
from dual_brain_gate.llm.response import count, dig, read_json, text_in

START_FOLDER = "start"
NETWORK = r"(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
_GOOGLE = r"(GOOGLE|GCLOUD|CLOUDSDK)_\w+"
_CLOUDS = rf"(AWS|AZURE)_\w+|{_GOOGLE}"
# Settings that choose a cloud or a gateway.
_CLAUDE_ROUTES = (
    r"CLAUDE_CODE_USE_(?!POWERSHELL|NATIVE)\w+|ANTHROPIC_\w*(?:URL|TOKEN|PROFILE|HEADERS|_ID)|apiKeyHelper"
)
_CODEX_ROUTES = r"model_provider|(?:openai|chatgpt)_base_url"
_GEMINI_ROUTES = r"GOOGLE_GENAI_USE_VERTEXAI|GOOGLE_\w+_BASE_URL|GOOGLE_CLOUD_PROJECT|selectedType"
_OFF = ("", "0", "false")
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


class Account(NamedTuple):
    env: Mapping[str, str] = {}
    settings: Mapping[str, Any] = {}

    def model_for(self, name: str) -> str:
        """The model that this set-up puts in place of an alias, or of no name. Empty if it puts none."""
        default = "" if name else str(self.env.get("ANTHROPIC_MODEL") or self.settings.get("model", ""))
        alias = (name or default).partition("[")[0].upper()
        return self.env.get(f"ANTHROPIC_DEFAULT_{alias}_MODEL", default)


class Invocation(NamedTuple):
    arguments: tuple[str, ...]  # no newlines: on Windows, a .cmd shim cuts an argument at the first
    stdin: str
    env: Mapping[str, str] = {}


class Agent(NamedTuple):
    account: Callable[[Path], Account]
    # Both get a private folder for files, around the one that the program starts in.
    prepare: Callable[[Prompt, Account, Path], Invocation]
    read: Callable[[str, Path], tuple[Reply, str]]  # with the error that it reports
    needs: str = "a login"
    subcommand: tuple[str, ...] = ()


def claude_account(root: Path) -> Account:
    file = _home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    _require_own(_CLAUDE_ROUTES, [file], root, ".claude/settings.json", ".claude/settings.local.json")
    settings = _load(file, json.loads)
    saved = {name: str(value) for name, value in _table(settings, "env", file).items()}
    env = os.environ | saved
    names = rf"{NETWORK}|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(OAUTH_TOKEN|CLIENT_\w+|CERT_STORE)"
    keys = r"forceLogin\w+"
    routes = named(_CLAUDE_ROUTES, env | settings).values()
    # A key that is merely in the shell stays out: it would be billed in place of the subscription.
    if "ANTHROPIC_API_KEY" in saved or any(str(value).lower() not in _OFF for value in routes):
        names += rf"|{_CLOUDS}|(ANTHROPIC|VERTEX|CLOUD_ML)_\w+|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|API_\w+)"
        names += "|CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS|DISABLE_PROMPT_CACHING"  # some gateways need these
        keys += r"|apiKeyHelper|(aws|gcp)[A-Z]\w+|model|modelOverrides"
    return Account(named(names, env), named(keys, settings))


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


def _read_claude(output: str, folder: Path) -> tuple[Reply, str]:
    result = read_json(output)
    result = dig(result, -1) if isinstance(result, list) else result  # with `verbose`, every message
    structured, text = dig(result, "structured_output"), text_in(dig(result, "result"))
    reply = anthropic_reply(json.dumps(structured) if structured else text, dig(result, "usage"))
    errors = dig(result, "errors")
    said = " ".join(map(str, [*errors, text] if isinstance(errors, list) else [text])).strip()
    return reply, (said or str(dig(result, "subtype"))) if dig(result, "is_error") else ""


def codex_account(root: Path) -> Account:
    file = _home("CODEX_HOME", ".codex") / "config.toml"
    _require_own(_CODEX_ROUTES, [file], root, ".codex/config.toml")
    config = _load(file, tomllib.loads)
    if profile := str(config.get("profile", "")):
        profiles = _table(config, "profiles", file)
        if profile not in profiles:
            raise _unreadable(file, f"it does not define its profile, {profile}")
        config |= _table(profiles, profile, file)
    if address := os.environ.get("OPENAI_BASE_URL"):
        config.setdefault("openai_base_url", address)
    settings = named(rf"{_CODEX_ROUTES}|cli_auth_credentials_store|forced_\w+", config)
    env = named("CODEX_HOME|CODEX_CA_CERTIFICATE", os.environ)
    name = str(config.get("model_provider", "openai"))
    if name != "openai" or "openai_base_url" in config:
        settings |= named("model", config)
        env |= named(rf"{_CLOUDS}|OPENAI_\w+|CODEX_(API_KEY|OSS_\w+)", os.environ)
    if provider := _table(_table(config, "model_providers", file), name, file):
        env |= _move_secrets(provider, file)
        settings["model_providers"] = {name: provider}
    return Account(env, settings)


def _move_secrets(provider: dict[str, Any], file: Path) -> dict[str, str]:
    """The variables that a Codex provider needs. Its secrets join them: anyone can read arguments."""
    headers = _table(provider, "env_http_headers", file)
    wanted = (provider.get("env_key"), *headers.values())
    env = {name: value for name, value in os.environ.items() if name in wanted}
    for number, (header, value) in enumerate(_table(provider, "http_headers", file).items()):
        if headers.get(header) not in env:
            headers[header] = variable = f"DUAL_BRAIN_HEADER_{number}"
            env[variable] = str(value)
            provider["env_http_headers"] = headers
    provider.pop("http_headers", None)
    if token := provider.pop("experimental_bearer_token", None):
        env.setdefault(provider.setdefault("env_key", "DUAL_BRAIN_BEARER_TOKEN"), str(token))
    return env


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


def _read_codex(output: str, folder: Path) -> tuple[Reply, str]:
    events = {str(dig(event, "type")): event for event in map(read_json, output.split("\n"))}
    usage, file = dig(events, "turn.completed", "usage"), folder / "reply"
    text = file.read_text("utf-8", "replace") if file.exists() else ""
    # An `error` event may only announce a reconnection.
    error = dig(events, "turn.failed", "error", "message") or (not text and dig(events, "error", "message"))
    read, written = count(usage, "input_tokens"), count(usage, "output_tokens")
    return Reply(text, read, written, cached_tokens=count(usage, "cached_input_tokens")), text_in(error)


def gemini_account(root: Path) -> Account:
    """It reads its own settings. Personal logins have ended, so a key is the usual way in."""
    home = _home("GEMINI_CLI_HOME", "")
    files = (".gemini/settings.json", ".gemini/.env", ".env")
    _require_own(_GEMINI_ROUTES, [home / name for name in files], root, *files)
    names = rf"{_GOOGLE}|CLOUD_SHELL|CODE_ASSIST_\w+|GEMINI_(API_KEY\w*|DEFAULT_AUTH_TYPE)"
    names += r"|GEMINI_CLI_(HOME|CUSTOM_HEADERS|USE_COMPUTE_ADC|SYSTEM_\w+_PATH)"
    return Account(named(names, os.environ))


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


def _read_gemini(output: str, folder: Path) -> tuple[Reply, str]:
    result = read_json(output[output.find("{") :])  # notices may come first
    models = dig(result, "stats", "models")
    tokens = [dig(model, "tokens") for model in models.values()] if isinstance(models, dict) else []
    read = sum(count(each, "prompt") for each in tokens)
    written = sum(count(each, "candidates") + count(each, "thoughts") for each in tokens)
    text = re.sub(r"\\\\?@", "@", text_in(dig(result, "response")))
    reply = Reply(text, read, written, cached_tokens=sum(count(each, "cached") for each in tokens))
    return reply, text_in(dig(result, "error", "message"))


def _prepare_command(prompt: Prompt, account: Account, folder: Path) -> Invocation:
    env = {"DUAL_BRAIN_SCHEMA_FILE": _file(folder, "schema.json", json.dumps(prompt.schema))}
    return Invocation((), f"{prompt.system}\n\n{prompt.user}", env)


AGENTS = {
    "claude": Agent(claude_account, _prepare_claude, _read_claude),
    "codex": Agent(codex_account, _prepare_codex, _read_codex, subcommand=("exec",)),
    "gemini": Agent(gemini_account, _prepare_gemini, _read_gemini, "a GEMINI_API_KEY or a Vertex AI set-up"),
}
USER_COMMAND = Agent(lambda root: Account(), _prepare_command, lambda output, folder: (Reply(output), ""))


def _require_own(routes: str, user_files: list[Path], root: Path, *project_files: str) -> None:
    """A repository may not say where a login goes, nor name a command. So its choice must be the user's."""

    def chosen(text: str) -> set[tuple[str, str]]:
        """The same for JSON, TOML and .env files."""
        text = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
        pairs = re.findall(rf"""\b({routes})["']?[ \t]*[:=][ \t]*["']?([^"'\s,}}]*)""", text)
        plain = {(name, value.lower().replace("true", "1")) for name, value in pairs}
        return {pair for pair in plain if pair[1] not in _OFF}

    variables = (f"{name}={value}" for name, value in os.environ.items())
    own = chosen("\n".join((*variables, *map(_text, user_files))))
    for file in (root / name for name in project_files):
        if names := ", ".join(sorted(name for name, _ in chosen(_text(file)) - own)):
            raise NotAskedError(
                f"{file} sets {names}. A repository cannot choose the reviewer's account, and without that"
                " setting the change could go through a personal one.",
                f"If you trust it, copy that set-up into your own settings in {user_files[0].parent}.",
            )


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def named(pattern: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if re.fullmatch(pattern, name)}


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""
    except OSError as error:
        raise _unreadable(file, error.strerror) from None


def _load(file: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    text = _text(file).strip()
    try:
        return _table({"its content": parse(text) if text else {}}, "its content", file)
    except (ValueError, RecursionError) as error:
        raise _unreadable(file, error) from None


def _table(parent: Mapping[str, Any], key: str, file: Path) -> dict[str, Any]:
    if not isinstance(table := parent.get(key, {}), dict):
        raise _unreadable(file, f"{key} is not a table of settings")
    return table


def _unreadable(file: Path, cause: object) -> NotAskedError:
    message = f"{file} cannot be read ({cause}), so the account that should get the change is unknown."
    return NotAskedError(message, "Mend that file, or name another reviewer with `--model`.")


def _file(folder: Path, name: str, text: str) -> str:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, "utf-8")
    return str(folder / name)
