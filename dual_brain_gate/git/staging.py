"""The one place that changes the user's index and working tree: `apply`."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dual_brain_gate.core import paths
from dual_brain_gate.core.finding import Edit
from dual_brain_gate.errors import EditError
from dual_brain_gate.git import trees
from dual_brain_gate.git.edits import apply_edit, edited_files
from dual_brain_gate.git.repository import Repository


def apply_edits(repo: Repository, edits: Sequence[Edit], stage: bool) -> None:
    """Make all of the edits or none. Index and working tree are edited apart, so unstaged work stays so."""
    before = {edit.path: _read_working_file(repo, edit.path) for edit in edits}
    after: dict[str, bytes] = {}
    for edit in dict.fromkeys(edits):
        current = after.get(edit.path, before[edit.path])
        if not edit.old and current is not None:
            raise EditError(f"{edit.path} already exists.")
        after[edit.path] = apply_edit(current, edit)
    index_tree = trees.staged_tree(repo) if stage else ""
    staged = edited_files(repo, index_tree, edits) if stage else {}

    written: dict[str, bytes | None] = {}
    try:
        for path, data in after.items():
            _replace(repo.root / path, data)
            written[path] = before[path]
        if stage:
            trees.update_index(repo, staged, repo.listing(index_tree))
    except BaseException:
        _restore(repo, written)
        raise


def _read_working_file(repo: Repository, path: str) -> bytes | None:
    if not paths.is_inside(path):
        raise EditError(f"{path} is outside the working tree, or under .git.")
    target = repo.root.resolve() / path
    if target.resolve() != target:
        raise EditError(f"{path} leads through a symlink.")
    if target.is_dir():
        raise EditError(f"{path} is a folder.")
    return target.read_bytes() if target.exists() else None


def _replace(target: Path, data: bytes) -> None:
    """By rename, so that a full disk cannot leave half a file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".dual-brain-{os.getpid()}")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _restore(repo: Repository, originals: Mapping[str, bytes | None]) -> None:
    for path, data in originals.items():
        if data is not None:
            _replace(repo.root / path, data)
            continue
        (repo.root / path).unlink()
        with suppress(OSError):  # stops at the first folder that holds anything else
            os.removedirs((repo.root / path).parent)
