"""Turning old/new text into file contents. The gate builds every patch itself, from these."""

from collections.abc import Iterable

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Edit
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
