"""Which cloud or gateway an agent's program is set up to use.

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

from dual_brain_gate.llm.base import NotAskedError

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


class Account(NamedTuple):
    env: Mapping[str, str] = {}
    settings: Mapping[str, Any] = {}

    def model_for(self, name: str) -> str:
        """The model that this set-up puts in place of an alias, or of no name. Empty if it puts none."""
        default = "" if name else str(self.env.get("ANTHROPIC_MODEL") or self.settings.get("model", ""))
        alias = (name or default).partition("[")[0].upper()
        return self.env.get(f"ANTHROPIC_DEFAULT_{alias}_MODEL", default)


def claude_account(root: Path) -> Account:
    file = _home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"
    _require_own(
        _CLAUDE_ROUTES, [file], [root / ".claude/settings.json", root / ".claude/settings.local.json"]
    )
    settings = _load(file, json.loads)
    saved = {name: str(value) for name, value in _table(settings, "env", file).items()}
    env = os.environ | saved
    names = rf"{NETWORK}|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(OAUTH_TOKEN|CLIENT_\w+|CERT_STORE)"
    keys = r"forceLogin\w+"
    routes = _named(_CLAUDE_ROUTES, env | settings).values()
    # A key that is merely in the shell stays out: it would be billed in place of the subscription.
    if "ANTHROPIC_API_KEY" in saved or any(str(value).lower() not in _OFF for value in routes):
        names += rf"|{_CLOUDS}|(ANTHROPIC|VERTEX|CLOUD_ML)_\w+|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|API_\w+)"
        names += "|CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS|DISABLE_PROMPT_CACHING"  # some gateways need these
        keys += r"|apiKeyHelper|(aws|gcp)[A-Z]\w+|model|modelOverrides"
    return Account(_named(names, env), _named(keys, settings))


def codex_account(root: Path) -> Account:
    file = _home("CODEX_HOME", ".codex") / "config.toml"
    _require_own(_CODEX_ROUTES, [file], [root / ".codex/config.toml"])
    config = _load(file, tomllib.loads)
    if profile := str(config.get("profile", "")):
        profiles = _table(config, "profiles", file)
        if profile not in profiles:
            raise _unreadable(file, f"it does not define its profile, {profile}")
        config |= _table(profiles, profile, file)
    if address := os.environ.get("OPENAI_BASE_URL"):
        config.setdefault("openai_base_url", address)
    settings = _named(rf"{_CODEX_ROUTES}|cli_auth_credentials_store|forced_\w+", config)
    env = _named("CODEX_HOME|CODEX_CA_CERTIFICATE", os.environ)
    name = str(config.get("model_provider", "openai"))
    if name != "openai" or "openai_base_url" in config:
        settings |= _named("model", config)
        env |= _named(rf"{_CLOUDS}|OPENAI_\w+|CODEX_(API_KEY|OSS_\w+)", os.environ)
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


def gemini_account(root: Path) -> Account:
    """It reads its own settings. Personal logins have ended, so a key is the usual way in."""
    home = _home("GEMINI_CLI_HOME", "")
    own = [home / ".gemini/settings.json", home / ".gemini/.env", home / ".env"]
    _require_own(_GEMINI_ROUTES, own, [root / ".gemini/settings.json", root / ".gemini/.env", root / ".env"])
    names = rf"{_GOOGLE}|CLOUD_SHELL|CODE_ASSIST_\w+|GEMINI_(API_KEY\w*|DEFAULT_AUTH_TYPE)"
    names += r"|GEMINI_CLI_(HOME|CUSTOM_HEADERS|USE_COMPUTE_ADC|SYSTEM_\w+_PATH)"
    return Account(_named(names, os.environ))


def _require_own(routes: str, user_files: list[Path], project_files: list[Path]) -> None:
    """A repository may not say where a login goes, nor name a command. So its choice must be the user's."""

    def chosen(text: str) -> set[tuple[str, str]]:
        """The same for JSON, TOML and .env files."""
        text = re.sub(r"(?m)^[ \t]*(#|//).*", "", text)
        pairs = re.findall(rf"""\b({routes})["']?[ \t]*[:=][ \t]*["']?([^"'\s,}}]*)""", text)
        plain = {(name, value.lower().replace("true", "1")) for name, value in pairs}
        return {pair for pair in plain if pair[1] not in _OFF}

    variables = (f"{name}={value}" for name, value in os.environ.items())
    own = chosen("\n".join((*variables, *map(_text, user_files))))
    for file in project_files:
        if names := ", ".join(sorted(name for name, _ in chosen(_text(file)) - own)):
            raise NotAskedError(
                f"{file} sets {names}. A repository cannot choose the reviewer's account, and without that"
                " setting the change could go through a personal one.",
                f"If you trust it, copy that set-up into your own settings in {user_files[0].parent}.",
            )


def _home(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default)


def _named(pattern: str, values: Mapping[str, Any]) -> dict[str, Any]:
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
