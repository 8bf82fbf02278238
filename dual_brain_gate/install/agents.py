"""What `init --agent` gives a coding agent: a skill, and two hooks in its settings. All else there stays."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.domain.settings import DEFAULT_DEADLINE
from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.install import launcher, originals
from dual_brain_gate.install.hooks import is_inside, read

SKILL_PATHS = {
    "claude": ".claude/skills/dual-brain-gate/SKILL.md",
    **dict.fromkeys(("codex", "gemini", "cursor"), ".agents/skills/dual-brain-gate/SKILL.md"),
}
_BEGIN = "<!-- dual-brain-gate skill, format 1, checksum {}. Write your own notes outside this block. -->"
_END = "<!-- end of the dual-brain-gate skill -->"
_BLOCK = rf"(?s)<!-- dual-brain-gate skill, format \d+, checksum (\w+)\.[^\n]*-->(.*?)(?:{_END}|\Z)"
_PROMPT_SECONDS = 30
_STOP_SECONDS = int(DEFAULT_DEADLINE) + 60
_OWN = r'dual.brain.gate\\?"? agent-hook\b'  # as JSON holds it, or parsed
_TRUST = {
    "codex": "Codex runs them once you trust this project, and then the two hooks in its `/hooks`.",
    "gemini": "Gemini CLI runs them in a folder that you trust.",
    "cursor": "Cursor runs them in a workspace that you trust.",
}


def install(repo: Repository, agent: str) -> Iterator[str]:
    """Returns what was done, for the user."""
    for name, add in ((SKILL_PATHS[agent], _add_skill), (AGENTS[agent].hooks_file, _add_hooks)):
        if not is_inside(repo.root / name, repo.root):
            raise UsageError(f"{name} leads out of the repository.", "Put a copy in place of the symlink.")
        yield add(repo, agent)


def in_use(root: Path) -> list[str]:
    """The agents that have been taught to name their own model as the author."""
    return [agent for agent, path in SKILL_PATHS.items() if (root / path).is_file()]


def installed(repo: Repository) -> tuple[list[Path], list[Path]]:
    """The skill files and the settings files that name the gate."""

    def holding(pattern: str, names: Iterable[str]) -> list[Path]:
        paths = dict.fromkeys((repo.root / name).resolve() for name in names)
        return [path for path in paths if is_inside(path, repo.root) and re.search(pattern, read(path))]

    return holding(_BLOCK, SKILL_PATHS.values()), holding(_OWN, (each.hooks_file for each in AGENTS.values()))


def remove(repo: Repository) -> Iterator[Path]:
    skills, settings = installed(repo)
    yield from filter(_remove_skill, skills)
    for path in settings:
        with suppress(ValueError, AttributeError, TypeError, LookupError, RecursionError):
            _remove_hooks(path)
            yield path


def _add_skill(repo: Repository, agent: str) -> str:
    name = SKILL_PATHS[agent]
    header, _, body = Path(__file__).with_name("skill.md").read_text("utf-8").partition("\n\n")
    old = read(repo.root / name)
    newline = "\r\n" if "\r\n" in old else "\n"
    block = f"{_BEGIN.format(_checksum(body))}\n\n{body}\n{_END}".replace("\n", newline)

    if found := re.search(_BLOCK, old):
        if found[1] != _checksum(found[2]):
            return f"Kept {name}, which you have edited. For the current text, delete it and run this again."
        if found[1] == _checksum(body):
            return f"{name} is up to date."
        new, done = old[: found.start()] + block + old[found.end() :], f"Updated the skill in {name}."
    elif old.strip():
        new, done = old + newline * 2 + block + newline, f"Added the skill to {name}, below your text."
    else:
        new, done = f"{header}\n\n{block}\n", f"Wrote {name}, which teaches {agent} how to use the gate."
    originals.write(repo, repo.root / name, new)
    return done


def _remove_skill(path: Path) -> bool:
    """Keeps all that the user wrote, and so a block that they edited."""
    found = re.search(_BLOCK, text := read(path))
    if not found or found[1] != _checksum(found[2]):
        return False
    above = re.sub(r"(\r?\n){2}\Z", "", text[: found.start()])
    below = re.sub(r"\A\r?\n", "", text[found.end() :])
    if re.fullmatch(r"---\s+name: dual-brain-gate\s+description: .*\s+---\s*", above + below):
        path.unlink()
        with suppress(OSError):
            os.removedirs(path.parent)
    else:
        gap = "\n" if below and not above.endswith("\n") else ""
        path.write_bytes(encode_text(above + gap + below))
    return True


def _checksum(text: str) -> str:
    return digest(*text.split())[:8]


def _add_hooks(repo: Repository, agent: str) -> str:
    name, on_prompt, on_stop = AGENTS[agent]
    wanted = {on_prompt: _entry(agent, _PROMPT_SECONDS), on_stop: _entry(agent, _STOP_SECONDS)}
    launcher.write(repo)
    text = read(path := repo.root / name)
    # An entry that is there stays as the user has tuned it, and Codex's trust in it holds.
    if len(re.findall(_OWN, text)) >= len(wanted):
        return f"{name} has the gate's hooks already."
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
    return f"Added two hooks to {name}: each turn of {agent} is reviewed. {_TRUST.get(agent, '')}".strip()


def _remove_hooks(path: Path) -> None:
    settings = _parsed(text := read(path))
    hooks = settings["hooks"].items()
    settings["hooks"] = {event: rest for event, had in hooks if (rest := _without_own(had)) or not had}
    if not settings["hooks"]:
        del settings["hooks"]
    if settings.keys() <= {"version"}:
        path.unlink()
    else:
        path.write_bytes(encode_text(_dumped(settings, text)))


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
