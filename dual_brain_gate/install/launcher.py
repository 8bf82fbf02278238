"""How a hook, or its reader, starts the gate whatever PATH holds."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from shutil import which

from dual_brain_gate.config import PROJECT_CONFIG
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.render.wording import PROGRAM
from dual_brain_gate.store import files

# For files that a team shares, which may hold no path of this machine.
PORTABLE = (f'"$(git rev-parse --git-common-dir)/{PROGRAM}"',)


def own_program() -> list[str]:
    """As shell words, with the full path: editors and agents start git with a PATH of their own."""
    script = which(PROGRAM, path=os.path.dirname(sys.executable))
    # -P keeps a `dual_brain_gate` folder in the repository from standing in for the gate.
    return list(map(shlex.quote, [script] if script else [sys.executable, "-P", "-m", "dual_brain_gate"]))


def start(program: Sequence[str], arguments: str) -> list[str]:
    """Shell commands that end in the gate. Where there is none, they follow `on_error`."""
    missing = [
        f'echo "NOT REVIEWED: {PROGRAM} is not installed. Install it, and run: {PROGRAM} init" >&2',
        f'! grep -qs "^on_error:[^#]*block" {PROJECT_CONFIG}',
    ]
    return [
        f"gate={program[0]}",
        " ".join(['test -x "$gate" && exec "$gate"', *program[1:], arguments]),
        f"command -v {PROGRAM} >/dev/null && exec {PROGRAM} {arguments}",
        *(["true"] if arguments.startswith("trailer") else missing),
    ]


def path(repo: Repository) -> Path:
    return repo.common_dir / PROGRAM


def write(repo: Repository) -> None:
    files.write(path(repo), os.fsencode("\n".join(["#!/bin/sh", *start(own_program(), '"$@"'), ""])))
    path(repo).chmod(0o755)


def typeable(repo: Repository) -> str:
    """A short command for a gate that lives in the framework's cache, from where the user ran git."""
    if own_program()[0].encode() not in (path(repo).read_bytes() if path(repo).exists() else b""):
        write(repo)
    relative = os.path.relpath(path(repo), repo.root / os.environ.get("GIT_PREFIX", ""))
    return shlex.quote(min(relative if os.sep in relative else f"./{relative}", str(path(repo)), key=len))
