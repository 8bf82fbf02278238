"""Toolchains and packages outside the snapshot, and the build cache.

The change under review must not supply a program that runs outside the sandbox.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.git.repository import environment_without_git

# A package that is linked from another checkout lies among its owner's private files.
_PRIVATE = re.compile(r"\.(?!libs$|dylibs$).*|.*\.env")
BUILT_FILE = r"(_?_?version_?_?|\w+_pb2\w*)\.py|.+\.(so|pyd|dylib|node|mo)"


def find_program(codebase: Codebase, tool: str, name: str, fallbacks: Iterable[Path] = ()) -> Path:
    """On PATH, or else in `fallbacks`: an editor often starts a hook without the shell's PATH."""
    for folder in (*map(Path, os.get_exec_path()), *fallbacks):
        found = shutil.which(name, path=folder) if folder.is_absolute() else None
        if found and not is_tracked(codebase, folder.resolve() / name, Path(found).resolve()):
            return Path(found)
    raise CannotRunError(f"{tool} was not found.", f"Install it and put `{name}` on PATH.")


def is_tracked(codebase: Codebase, *places: Path) -> bool:
    """Whether one of these is the repository's, or lies behind a link or submodule that is."""
    listing, trees = codebase.files(), codebase.working_trees
    inside = (place.relative_to(tree) for place in places for tree in trees if place.is_relative_to(tree))
    return any(part.as_posix() in listing for place in inside for part in (place, *place.parents))


def ask(program: Path, *args: str, env: Mapping[str, str] = {}) -> str:
    """What a program says about itself. It starts outside the repository, so it loads nothing from there."""
    try:
        return subprocess.run(
            (str(program), *args),
            cwd=program.anchor,
            env={**environment_without_git(), **env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            timeout=20,
            check=True,
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        raise CannotRunError(f"{program} does not start.", "Mend or reinstall it.") from None


def ignored_files(codebase: Codebase, paths: Iterable[str]) -> dict[str, bytes]:
    """A library's lock file is often ignored by git, yet it names the versions that are downloaded."""
    files = {path: codebase.root / path for path in paths if path not in codebase.files()}
    return {path: f.read_bytes() for path, f in files.items() if f.is_file() and not f.is_symlink()}


def text_in(*files: Path) -> str:
    """Of those that can be read. They are the user's or an installed package's, never a test's."""
    readable = (file for file in files if os.path.isfile(file) and os.access(file, os.R_OK))
    return "\n".join(file.read_text("utf-8", "replace") for file in readable)


def search_path(*first: Path) -> str:
    return os.pathsep.join([*map(str, first), *os.get_exec_path()])


def build_cache(name: str, scratch: Path) -> Path:
    """The gate's own, never the toolchain's: the user's builds must not trust what a review wrote."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with suppress(OSError):
        folder = home / "dual-brain-gate" / name
        folder.mkdir(parents=True, exist_ok=True)
        if home.is_absolute() and os.access(folder, os.W_OK):
            return folder.resolve()
    (scratch / name).mkdir(parents=True, exist_ok=True)
    return scratch / name


def public_parts(path: Path, is_published: bool = False) -> list[Path]:
    """The fewest paths that cover this one but no private file. A sandbox can grant, but not exclude."""
    ignored = set() if is_published and path.is_file() else _ignored_sources(path)
    return _without(path, ignored | {file.with_name("__pycache__") for file in ignored})


def _ignored_sources(path: Path) -> set[Path]:
    """What git ignores here and no build made. A folder of which git tracks nothing is all built."""
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)
    marks = (each / ".git" for each in (folder.resolve(), *folder.resolve().parents))
    if not any(os.path.isfile(mark) or os.path.lexists(mark / "HEAD") for mark in marks):
        return set()
    listing = partial(ask, Path(shutil.which("git") or "git").absolute(), "-C", str(folder), "ls-files", "-z")
    try:
        names = listing() and listing("--others", "--ignored", "--exclude-standard", f":(literal){name}")
    except CannotRunError:
        message = f"git cannot tell which files of the linked checkout {folder} are private."
        raise CannotRunError(message, "Run `git status` there, and mend what it reports.") from None
    return {
        file
        for file in (folder / name for name in names.split("\0")[:-1])
        if not (re.fullmatch(BUILT_FILE, file.name) or file.suffix == ".pyc")
        and not any(file.with_suffix(source).exists() for source in (".ts", ".tsx"))
    }


def _without(path: Path, hidden: set[Path]) -> list[Path]:
    if path in hidden or _PRIVATE.fullmatch(path.name) or _PRIVATE.fullmatch(path.resolve().name):
        return []
    if path.is_symlink():  # a linked folder could be any, and could hold itself
        return [path] if path.is_file() else []
    try:
        entries = sorted(path.iterdir())
    except OSError:
        return [path] if path.is_file() else []
    parts = [part for entry in entries for part in _without(entry, hidden)]
    return [path] if parts == entries and not any(map(Path.is_symlink, parts)) else parts
