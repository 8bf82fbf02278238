"""What files held before `init` changed them, so that `uninstall` can put back every byte."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.store import files


def write(repo: Repository, path: Path, text: str) -> None:
    """Through a symlink, and keeping the file's mode."""
    with recording(repo, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_text(text))


@contextmanager
def recording(repo: Repository, path: Path) -> Iterator[None]:
    """Around whatever changes this file, or makes folders for it."""
    path = path.resolve()
    before, new_folders = _content(path), [each for each in path.parents if not each.exists()]
    yield
    entries, after = _entries(repo), _content(path)
    if after != before:
        first, last = entries.get(_name(repo, path), (before, before))
        entries[_name(repo, path)] = [first if last == before else before, after]
    entries |= {_name(repo, each): [None, None] for each in new_folders}
    if entries:
        files.write_json(_file(repo), entries)


def restore(repo: Repository) -> list[Path]:
    """The files that were put back. One that has been edited since is left to its own remover."""
    restored = []
    for name, (before, after) in _entries(repo).items():
        path = (repo.common_dir / name).resolve()
        if after is not None and _content(path) == after:
            path.unlink() if before is None else path.write_bytes(before.encode("latin-1"))
            restored.append(path)
    return restored


def close(repo: Repository) -> None:
    """Removes the folders that `init` made, where they are empty again."""
    for name, (_, after) in sorted(_entries(repo).items(), reverse=True):
        if after is None:
            with suppress(OSError):
                (repo.common_dir / name).rmdir()
    _file(repo).unlink(missing_ok=True)
    with suppress(OSError):
        _file(repo).parent.rmdir()


def _entries(repo: Repository) -> dict[str, list[str | None]]:
    """By path, the content before and after. A folder has neither."""
    return files.read_json(_file(repo)) or {}


def _file(repo: Repository) -> Path:
    return files.shared_folder(repo) / "installed.json"


def _name(repo: Repository, path: Path) -> str:
    return os.path.relpath(path, repo.common_dir.resolve())  # so that the repository can be moved


def _content(path: Path) -> str | None:
    return path.read_bytes().decode("latin-1") if path.is_file() else None
