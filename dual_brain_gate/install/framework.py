"""The gate as a hook of the pre-commit framework, or of prek."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from shutil import which
from typing import Any

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.install import hooks, launcher, originals, scripts, yaml_text
from dual_brain_gate.install.hooks import FRAMEWORK_CONFIG, Hook

_OWN_ENTRY = r"dual.brain.gate'? run --hook(\Z| \"\$@\"\n)"  # the first release's, or today's


def program() -> str | None:
    return which("pre-commit") or which("prek")


def add(repo: Repository, hook: Hook) -> Iterator[str]:
    config = repo.root / FRAMEWORK_CONFIG
    if hook.stage not in hooks.framework_stages(repo):
        entry = _entry(hook.stage)
        try:
            originals.write(repo, config, yaml_text.append(hooks.read(config), ["repos"], entry))
        except ValueError:
            hint = "\n    ".join(["Add this under `repos:` yourself, or use `--installer git`:", *entry])
            message = f"No hook was installed: {config.name} is not laid out as expected."
            raise UsageError(message, hint) from None
        yield f"Added the gate to {FRAMEWORK_CONFIG}. Stage that file: pre-commit insists on it."
    if (framework := program()) and not hooks.framework_is_hooked(repo, hook):
        yield from _run_installer(repo, hook, framework)


def upgrade(repo: Repository) -> Iterator[str]:
    """The first release's entry works only where the gate is on PATH, or at one machine's path."""
    config = repo.root / FRAMEWORK_CONFIG
    text = hooks.read(config)
    upgraded = re.sub(
        r"(?m)^( +)entry: .*dual.brain.gate'? run --hook\"?(\r?\n)(?= +language: system)",
        lambda found: "".join(found[1] + line + found[2] for line in _portable_entry()),
        text,
    )
    if upgraded != text:
        originals.write(repo, config, upgraded)
        yield f"Made the gate's entry in {FRAMEWORK_CONFIG} work in every clone. Stage that file."


def remove(repo: Repository) -> Iterator[Path]:
    config = repo.root / FRAMEWORK_CONFIG
    text = before = hooks.read(config)
    with suppress(ValueError):
        for number, source, position, hook in reversed(list(listed(text))):
            if source == "local" and re.search(_OWN_ENTRY, str(hook.get("entry"))):
                is_alone = sum(each[0] == number for each in listed(text)) == 1
                path: tuple[str | int, ...] = ("repos", number, "hooks", position)
                text = yaml_text.remove(text, path[:2] if is_alone else path)
    if text != before:
        config.write_bytes(encode_text(text + ("repos: []\n" if "repos" not in yaml_text.load(text) else "")))
        yield config


def listed(text: str) -> Iterator[tuple[int, Any, int, dict[str, Any]]]:
    """Each hook of a config: its repository's number and name, and its own number and settings."""
    with suppress(ValueError, LookupError, TypeError):  # the framework runs nothing from a broken config
        for number, source in enumerate(yaml_text.load(text)["repos"]):
            for position, hook in enumerate(source["hooks"]):
                yield number, source["repo"], position, dict(hook)


def _run_installer(repo: Repository, hook: Hook, framework: str) -> Iterator[str]:
    if repo.text("config", "core.hooksPath", ok=(0, 1)):
        raise UsageError("pre-commit installs no hook while core.hooksPath is set.", "Use `--installer git`.")
    if os.path.lexists(hook.path) and not os.path.lexists(hook.beside(".legacy")):
        # The framework would run it under another name.
        yield scripts.move_aside(hook, hook.path, hook.beside(".legacy"))
    with originals.recording(repo, hook.path):
        command = (framework, "install", "--hook-type", hook.stage)
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, errors="replace")
    if done.returncode:
        if scripts.move_back(hook, hook.beside(".legacy")):
            hook.beside(".legacy").replace(hook.path)
        complaint = " ".join((done.stdout + done.stderr).split())
        raise UsageError(f"`pre-commit install` failed: {complaint}", "Mend that, or use `--installer git`.")


def _entry(stage: str) -> list[str]:
    name = f"    - id: dual-brain-gate{'' if stage == 'pre-commit' else f'-{stage}'}"
    if origin := _origin():
        return [f"- repo: {origin[0]}", f'  rev: "{origin[1]}"', "  hooks:", name]
    settings = [
        "name: dual-brain-gate",
        *_portable_entry(),
        "language: system",
        f"stages: [{stage}]",
        f"pass_filenames: {str(stage == 'commit-msg').lower()}",
        "always_run: true",
        "verbose: true",
    ]
    return ["- repo: local", "  hooks:", name, *(f"      {line}" for line in settings)]


def _portable_entry() -> list[str]:
    commands = launcher.start(launcher.PORTABLE, 'run --hook "$@"')
    return ["entry: |-", "  sh -c '", *(f"  {command}" for command in commands), "  ' dual-brain-gate"]


def _origin() -> tuple[str, str] | None:
    """The server and commit that this gate was installed from, where the framework can get it for anyone."""
    with suppress(PackageNotFoundError, LookupError):
        source = json.loads(distribution("dual-brain-gate").read_text("direct_url.json") or "{}")
        if re.fullmatch(r"(https://|ssh://git@)[^@\s]+", source["url"]) and "subdirectory" not in source:
            return source["url"], source["vcs_info"]["commit_id"]
    return None
