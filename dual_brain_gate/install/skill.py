"""Installing the skill that teaches a coding agent the protocol."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files as package_files
from pathlib import Path

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.install import originals
from dual_brain_gate.install.hooks import read

SKILL_PATHS = {
    "claude": ".claude/skills/dual-brain-gate/SKILL.md",
    **dict.fromkeys(("codex", "gemini", "cursor"), ".agents/skills/dual-brain-gate/SKILL.md"),
}
_BEGIN = "<!-- dual-brain-gate skill, format 1, checksum {}. Write your own notes outside this block. -->"
_END = "<!-- end of the dual-brain-gate skill -->"
_BLOCK = rf"(?s)<!-- dual-brain-gate skill, format \d+, checksum (\w+)\.[^\n]*-->(.*?)(?:{_END}|\Z)"


def install(repo: Repository, agent: str) -> list[str]:
    """Write or update the skill, keeping all that the user wrote. Returns lines to print."""
    name = SKILL_PATHS[agent]
    path = (repo.root / name).resolve()
    if not path.is_relative_to(repo.root.resolve()):
        raise UsageError(f"{name} leads out of the repository.", "Replace the symlink by a folder.")
    skill = (package_files(__package__) / "skill.md").read_text("utf-8")
    header, _, body = skill.partition("\n\n")
    old = read(path)
    newline = "\r\n" if "\r\n" in old else "\n"
    block = f"{_BEGIN.format(_checksum(body))}\n\n{body}\n{_END}".replace("\n", newline)

    if found := re.search(_BLOCK, old):
        if found[1] != _checksum(found[2]):
            return [
                f"Kept {name}, which you have edited. For the current text, delete it and run this again."
            ]
        if found[1] == _checksum(body):
            return [f"{name} is up to date."]
        new, done = old[: found.start()] + block + old[found.end() :], f"Updated the skill in {name}."
    elif old.strip():
        new, done = old + newline * 2 + block + newline, f"Added the skill to {name}, below your text."
    else:
        new, done = f"{header}\n\n{block}\n", f"Wrote {name}, which teaches {agent} how to use the gate."
    originals.write(repo, path, new)
    return [done]


def installed(repo: Repository) -> list[Path]:
    paths = ((repo.root / name).resolve() for name in dict.fromkeys(SKILL_PATHS.values()))
    own = (path for path in paths if path.is_relative_to(repo.root.resolve()))
    return [path for path in own if re.search(_BLOCK, read(path))]


def remove(repo: Repository) -> Iterator[Path]:
    """Keeps all that the user wrote, and so a block that they edited."""
    for path in installed(repo):
        text = read(path)
        found = re.search(_BLOCK, text)
        if not found or found[1] != _checksum(found[2]):
            continue
        above = re.sub(r"(\r?\n){2}\Z", "", text[: found.start()])
        below = re.sub(r"\A\r?\n", "", text[found.end() :])
        if re.fullmatch(r"---\s+name: dual-brain-gate\s+description: .*\s+---\s*", above + below):
            path.unlink()
            with suppress(OSError):
                os.removedirs(path.parent)
        else:
            gap = "\n" if below and not above.endswith("\n") else ""
            path.write_bytes(encode_text(above + gap + below))
        yield path


def _checksum(text: str) -> str:
    return digest(*text.split())[:8]
