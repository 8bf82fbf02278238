"""Edits as old and new text: made to a tree's files, or by `apply` to the user's index and working tree."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.domain.report import Reviewed
from dual_brain_gate.git import trees
from dual_brain_gate.git.repository import REGULAR_MODES, Repository, encode_text


def edited_files(repo: Repository, tree: str, edits: Iterable[Edit]) -> dict[str, bytes]:
    """The new contents of each file that the edits name. A repeated edit counts once."""
    files: dict[str, bytes] = {}
    for edit in dict.fromkeys(edits):
        before = files[edit.path] if edit.path in files else editable_bytes(repo, tree, edit.path)
        files[edit.path] = apply_edit(before, edit)
    return files


def editable_bytes(repo: Repository, tree: str, path: str) -> bytes | None:
    """A regular file's bytes, or None where one could be created."""
    if not paths.is_inside(path):
        raise EditError(f"{path} is outside the working tree.")
    listing = repo.listing(tree)
    parts = path.split("/")
    if any("/".join(parts[:depth]) in listing for depth in range(1, len(parts))):
        raise EditError(f"{path} lies behind a symlink, a submodule or a file.")
    if path not in listing:
        if any(other.startswith(f"{path}/") for other in listing):
            raise EditError(f"{path} is a folder.")
        return None
    if listing[path].mode not in REGULAR_MODES:
        raise EditError(f"{path} is a symlink or a submodule.")
    return repo.blob(listing[path].id)


def apply_edit(data: bytes | None, edit: Edit) -> bytes:
    """The file keeps its own line endings, whichever the edit was written with."""
    old, new = (encode_text(text).replace(b"\r\n", b"\n") for text in (edit.old, edit.new))
    if not old:
        if data:
            raise EditError(f"An edit of {edit.path} has no old text, but the file exists.")
        return new
    if data is None:
        raise EditError(f"{edit.path} does not exist.")
    spellings = {old, old.replace(b"\n", b"\r\n")}
    if old.startswith(b"\n") and b"\r" + old in data:
        spellings.discard(old)  # it would match half of a line ending
    places = [(at, spelling) for spelling in spellings for at in _first_two(data, spelling)]
    if len(places) != 1:
        problem = "stands more than once in" if places else "is not in"
        raise EditError(f"The old text of an edit {problem} {edit.path}.")
    start, found = places[0]
    line_end = data.find(b"\n", start)
    if line_end < 0:
        line_end = data.rfind(b"\n")
    if line_end > 0 and data[line_end - 1 : line_end] == b"\r":
        new = new.replace(b"\n", b"\r\n")
    return data[:start] + new + data[start + len(found) :]


def _first_two(data: bytes, text: bytes) -> list[int]:
    first = data.find(text)
    return [at for at in (first, data.find(text, first + 1)) if at >= 0]


class Applied(NamedTuple):
    changed: bool  # False when all of it was in place already
    unstaged: tuple[str, ...]  # files that were edited in the working tree alone


def apply_edits(repo: Repository, edits: Sequence[Edit], reviewed: Reviewed) -> Applied:
    """All of them or none. Nothing else changes the user's files, and unstaged work stays unstaged."""
    by_path: dict[str, list[Edit]] = {}
    for edit in dict.fromkeys(edits):
        by_path.setdefault(edit.path, []).append(edit)
    before = {path: _read_working_file(repo, path) for path in by_path}
    after = {path: _edited(before[path], by_path[path]) for path in by_path}

    index_tree = trees.staged_tree(repo)
    staged, unstaged = {}, []
    for path in by_path:
        if not _is_staged(repo, path, index_tree, reviewed):
            unstaged.append(path)
            continue
        indexed = editable_bytes(repo, index_tree, path)
        if (data := _edited(indexed, by_path[path])) != indexed:
            staged[path] = data

    written: dict[str, bytes | None] = {}
    try:
        for path, data in after.items():
            if data != before[path]:
                _replace(repo.root / path, data)
                written[path] = before[path]
        if staged:
            trees.update_index(repo, trees.stored(repo, staged, repo.listing(index_tree)))
    except BaseException:
        _restore(repo, written)
        raise
    return Applied(bool(written or staged), tuple(unstaged))


def working_file_after(repo: Repository, path: str, edits: Sequence[Edit]) -> bytes:
    return _edited(_read_working_file(repo, path), [e for e in dict.fromkeys(edits) if e.path == path])


def _is_staged(repo: Repository, path: str, index_tree: str, reviewed: Reviewed) -> bool:
    """A stopped `commit -a` leaves the reviewed lines unstaged, and staging them is not the gate's job."""
    if reviewed.source != "staged":
        return reviewed.source == "range"
    indexed, base, new = (
        repo.listing(tree).get(path) for tree in (index_tree, reviewed.base_tree, reviewed.new_tree)
    )
    if indexed == new:
        return True
    is_only_on_disk = new is not None and _read_working_file(repo, path) == repo.blob(new.id)
    return indexed != base and not is_only_on_disk


def _edited(data: bytes | None, edits: Sequence[Edit]) -> bytes:
    for edit in edits:
        if not _holds(data, edit):
            if not edit.old and data is not None:
                raise EditError(f"{edit.path} already exists.")
            data = apply_edit(data, edit)
    return data or b""


def _holds(data: bytes | None, edit: Edit) -> bool:
    if data is None:
        return False
    text, old, new = (each.replace(b"\r\n", b"\n") for each in (data, *map(encode_text, edit[1:])))
    # An edit that only adds keeps its old text, and one that only removes had its new text before.
    return new in text and (old in new or old not in text) if old else text == new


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
