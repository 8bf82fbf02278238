"""Finding a toolchain. The change under review must not supply a program that runs outside the sandbox."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.git.repository import environment_without_git


def find_program(codebase: Codebase, name: str, fallbacks: Iterable[Path] = ()) -> Path | None:
    """On PATH, or else in `fallbacks`: an editor often starts a hook without the shell's PATH."""
    listing = codebase.files()
    for folder in (*map(Path, os.get_exec_path()), *fallbacks):
        if folder.is_absolute() and (found := shutil.which(name, path=folder)):
            places = (folder.resolve() / name, Path(found).resolve())
            inside = (p.relative_to(t) for p in places for t in codebase.working_trees if p.is_relative_to(t))
            if not any(place.as_posix() in listing for place in inside):
                return Path(found)
    return None


def ask(program: Path, *args: str, env: Mapping[str, str] = {}) -> str:
    """What a program says about itself. It starts outside the repository, so it loads nothing from there."""
    try:
        return subprocess.run(
            (str(program), *args),
            cwd=program.anchor,
            env={**environment_without_git(), **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=20,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        raise CannotRunError(f"{program} does not start.", "Mend or reinstall it.") from None


def search_path(*first: Path) -> str:
    return os.pathsep.join([*map(str, first), *os.get_exec_path()])
