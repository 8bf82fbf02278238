"""The gate's two entries in a coding agent's own settings, where all else stays."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.settings import DEFAULT_DEADLINE
from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.install import launcher, originals
from dual_brain_gate.install.hooks import read

_PROMPT_SECONDS = 30
_STOP_SECONDS = int(DEFAULT_DEADLINE) + 60
_OWN = r"dual.brain.gate\"? agent-hook\b"
_TRUST = {
    "codex": "Codex runs them once you trust this project, and then the two hooks in its `/hooks`.",
    "gemini": "Gemini CLI runs them in a folder that you trust.",
    "cursor": "Cursor runs them in a workspace that you trust.",
}


def install(repo: Repository, agent: str) -> list[str]:
    """Returns lines to print."""
    name, on_prompt, on_stop = AGENTS[agent]
    path = (repo.root / name).resolve()
    if not path.is_relative_to(repo.root.resolve()):
        raise UsageError(f"{name} leads out of the repository.", "Replace the symlink by a file.")
    wanted = {on_prompt: _entry(agent, _PROMPT_SECONDS), on_stop: _entry(agent, _STOP_SECONDS)}
    launcher.write(repo)
    text = read(path)
    # An entry that is there stays as the user has tuned it, and Codex's trust in it holds.
    if len(re.findall(_OWN, text.replace('\\"', '"'))) >= len(wanted):
        return [f"{name} has the gate's hooks already."]
    try:
        settings = _parsed(text)
        hooks = settings.setdefault("hooks", {})
        for event, entry in wanted.items():
            if _without_own(entries := hooks.setdefault(event, [])) == entries:
                entries.append(entry)
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        cause = f"is not plain JSON ({error})" if isinstance(error, ValueError) else "has another layout"
        by_hand = json.dumps({"hooks": {event: [entry] for event, entry in wanted.items()}})
        hint = f"Mend it or take its comments out, or else add this yourself; then run this again: {by_hand}"
        raise UsageError(f"{name} {cause}, so it was left alone.", hint) from None
    originals.write(repo, path, _dumped(({"version": 1} if agent == "cursor" else {}) | settings, text))
    return [f"Added two hooks to {name}: each turn of {agent} is reviewed. {_TRUST.get(agent, '')}".strip()]


def installed(repo: Repository) -> list[Path]:
    paths = ((repo.root / agent.hooks_file).resolve() for agent in AGENTS.values())
    own = (path for path in paths if path.is_relative_to(repo.root.resolve()))
    return [path for path in own if re.search(_OWN, read(path).replace('\\"', '"'))]


def remove(repo: Repository) -> Iterator[Path]:
    for path in installed(repo):
        with suppress(ValueError, AttributeError, TypeError, LookupError, RecursionError):
            settings = _parsed(text := read(path))
            hooks = settings["hooks"].items()
            settings["hooks"] = {
                event: rest for event, had in hooks if (rest := _without_own(had)) or not had
            }
            if not settings["hooks"]:
                del settings["hooks"]
            if settings.keys() <= {"version"}:
                path.unlink()
            else:
                path.write_bytes(encode_text(_dumped(settings, text)))
            yield path


def _entry(agent: str, seconds: int) -> dict[str, Any]:
    """A team shares the file. In a clone that has not run `init`, it must not fail: that would block."""
    command = f"{launcher.PORTABLE[0]} agent-hook {agent} || true"
    hook = {"command": command, "timeout": seconds * (1000 if agent == "gemini" else 1)}
    return hook if agent == "cursor" else {"hooks": [{"type": "command", **hook}]}


def _without_own(entries: list[Any]) -> list[Any]:
    """An entry is a hook, or a group of them."""
    kept = []
    for entry in entries:
        if group := entry.get("hooks"):
            kept += [entry | {"hooks": rest}] if (rest := _without_own(group)) else []
        elif not re.search(_OWN, str(entry.get("command"))):
            kept.append(entry)
    return kept


def _parsed(text: str) -> Any:
    return json.loads(encode_text(text)) if text.strip("\ufeff \t\r\n") else {}


def _dumped(settings: object, like: str) -> str:
    indent = re.search(r'(?m)^[ \t]+(?=")', like)
    text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
    return text.replace("\n", "\r\n") if "\r\n" in like else text
