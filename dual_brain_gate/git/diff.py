"""What differs between two trees. Paths and modes come from git's raw output, lines from the blobs."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from subprocess import TimeoutExpired

from dual_brain_gate.domain.change import Content, FileChange, FileStatus, Hunk, split_lines
from dual_brain_gate.domain.errors import GitError, UsageError
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.repository import SUBMODULE_MODE, SYMLINK_MODE, Repository, decode_text

MAX_FILE_BYTES = 2 * 2**20
MAX_FILES = 20_000
_STATUS: dict[str, FileStatus] = {"A": "added", "D": "deleted", "R": "renamed"}
_LFS_POINTER = r".+\noid sha256:\w+\nsize \d+\n?"
_PLUMBING = ("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_PACKAGES = r"(?:.*?/)??(?:site-packages|node_modules)(?=/)"
_SAMPLES = r"(^|/)_*(fixtures|testdata)_*/"
_IN_AN_ENVIRONMENT = (
    r"(?i)(bin|scripts|lib|lib64|include|share|etc|man)(/|$)|(pyvenv\.cfg|cachedir\.tag|\.gitignore|\.lock)$"
)


def compare(
    repo: Repository, old_tree: str, new_tree: str, deadline: Deadline | None = None
) -> tuple[FileChange, ...]:
    try:
        return _compare(repo, old_tree, new_tree, deadline)
    except GitError:
        if not repo.is_offline:
            raise
    repo.allow_downloads()  # of the changed files alone, without which there is nothing to review
    try:
        return _compare(repo, old_tree, new_tree, deadline)
    finally:
        repo.allow_downloads(False)


def _compare(
    repo: Repository, old_tree: str, new_tree: str, deadline: Deadline | None = None
) -> tuple[FileChange, ...]:
    if old_tree == new_tree:
        return ()
    clock = deadline.with_grace() if deadline else None

    def diff(*options: str) -> bytes:
        command = ("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", *_PLUMBING, "-M", *options)
        try:
            return repo.run(*command, old_tree, new_tree, seconds=clock.remaining if clock else None)
        except TimeoutExpired:
            raise _too_slow() from None

    records = list(_records(os.fsdecode(diff("--raw", "-z"))))
    files = _package_folders(repo, old_tree, new_tree, [path for *_, path in records])
    inside = tuple(f"{folder.path}/" for folder in files)
    records = [record for record in records if not all(path.startswith(inside) for path in record[1:])]
    if len(records) > MAX_FILES:
        message = f"This change has {len(records):,} files; the gate reads at most {MAX_FILES:,}."
        raise UsageError(message, "Commit it in parts, or once with `git commit --no-verify`.")
    patches = cache(lambda: _patches_by_blobs(diff("--patch", "-U0", "--full-index", "--diff-filter=ad")))
    for record in records:
        if clock and clock.expired:
            raise _too_slow()
        files.append(_file_change(repo, *record, patches))
    return tuple(files)


def _too_slow() -> UsageError:
    message = "This change is too large to be read before the deadline, so nothing in it was checked."
    return UsageError(message, "Commit it in parts, or raise `deadline`.")


def patch_between(repo: Repository, old_tree: str, new_tree: str, context: int = 3) -> bytes:
    """A patch that `git apply` accepts."""
    options = ("--patch", "--text", f"-U{context}", old_tree, new_tree)
    return repo.run("-c", "diff.suppressBlankEmpty=false", *_PLUMBING, *options)


def hunks_between(old: list[str], new: list[str]) -> tuple[Hunk, ...]:
    """For lines that git has not compared."""
    from difflib import SequenceMatcher

    return tuple(
        Hunk(old_from + 1, tuple(old[old_from:old_to]), new_from + 1, tuple(new[new_from:new_to]))
        for tag, old_from, old_to, new_from, new_to in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    )


def _records(raw: str) -> Iterator[tuple[str, str, str]]:
    fields = iter(raw.split("\0"))
    for details in fields:
        if details:
            old_path = next(fields)
            yield details[1:], old_path, next(fields) if details.split()[-1][0] == "R" else old_path


def _patches_by_blobs(patches: bytes) -> dict[str, bytes]:
    """Each file's hunks, keyed by its pair of blob ids, since the paths in a patch are ambiguous."""
    found = {}
    for section in patches.split(b"\ndiff --git "):
        header, marker, hunks = section.partition(b"\n@@ ")
        if marker and (blobs := re.search(rb"\nindex (\S+)", header)):
            found[blobs[1].decode()] = b"@@ " + hunks
    return found


def _file_change(
    repo: Repository, details: str, old_path: str, path: str, patches: Callable[[], dict[str, bytes]]
) -> FileChange:
    old_mode, new_mode, old_id, new_id, letter = details.split()
    old_content, old_text = _read(repo, old_mode, old_id)
    new_content, new_text = _read(repo, new_mode, new_id)
    status = _STATUS.get(letter[0], "modified")
    content = old_content if status == "deleted" else new_content
    file = FileChange(path, old_path, status, old_mode, new_mode, content, old_id=old_id, new_id=new_id)
    if content not in ("text", "symlink"):
        return file
    old, new = split_lines(old_text), split_lines(new_text)
    if old_text == new_text:
        hunks: tuple[Hunk, ...] = ()
    elif not old or not new:
        hunks = (Hunk(1, tuple(old), 1, tuple(new)),)
    elif one := _one_line_replaced(old, new):
        hunks = one
    elif (patch := patches().get(f"{old_id}..{new_id}")) and b"\0" not in patch:
        hunks = _parse_hunks(patch, old, new)
    else:  # git took it for binary: UTF-16, or a `-diff` attribute
        hunks = hunks_between(old, new)
    return file._replace(old_text=old_text, new_text=new_text, hunks=hunks)


def _read(repo: Repository, mode: str, object_id: str) -> tuple[Content, str]:
    if mode == "000000":
        return "text", ""
    if mode == SUBMODULE_MODE:
        return "submodule", ""
    data = repo.blob(object_id, MAX_FILE_BYTES + 1)
    text = decode_text(data)
    if text is None:
        return "binary", ""
    if len(data) > MAX_FILE_BYTES:
        return "oversized", ""
    if text.startswith("version https://git-lfs") and re.fullmatch(_LFS_POINTER, text[:300]):
        return "lfs", ""
    return "symlink" if mode == SYMLINK_MODE else "text", text


def _one_line_replaced(old: list[str], new: list[str]) -> tuple[Hunk, ...]:
    """The commonest skip has only one possible diff, so it need not wait for git's."""
    pairs = enumerate(zip(old, new, strict=True), 1) if len(old) == len(new) else ()
    hunks = tuple(islice((Hunk(at, (was,), at, (now,)) for at, (was, now) in pairs if was != now), 2))
    return hunks if len(hunks) == 1 else ()


def _parse_hunks(patch: bytes, old: list[str], new: list[str]) -> tuple[Hunk, ...]:
    from unidiff.patch import PatchSet

    lines = ["--- a\n", "+++ b\n", *(line + "\n" for line in split_lines(patch.decode("latin-1")))]
    hunks = []
    for hunk in PatchSet(lines, metadata_only=True)[0]:
        # For an empty side, git names the line before the gap.
        old_from = hunk.source_start - bool(hunk.source_length)
        new_from = hunk.target_start - bool(hunk.target_length)
        removed = old[old_from : old_from + hunk.source_length]
        added = new[new_from : new_from + hunk.target_length]
        hunks.append(Hunk(old_from + 1, tuple(removed), new_from + 1, tuple(added)))
    return tuple(hunks)


def _package_folders(
    repo: Repository, old_tree: str, new_tree: str, paths: Sequence[str]
) -> list[FileChange]:
    """Each stands for all of its files, which are then neither read nor searched."""
    telling = (path for path in paths if "site-packages/" in path or "node_modules/" in path)
    packages = {match[0] for path in telling if (match := re.match(_PACKAGES, path))}
    roots = (path.removesuffix("/pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    found: list[FileChange] = []
    for folder in sorted({*packages, *(root for root in roots if _is_only_an_environment(root, paths))}):
        old, new = (repo.resolve(f"{tree}:{folder}") for tree in (old_tree, new_tree))
        is_inner = any(folder.startswith(f"{outer.path}/") for outer in found)
        if bool(old) != bool(new) and not is_inner and not re.search(_SAMPLES, folder):
            status: FileStatus = "added" if new else "deleted"
            old_mode, new_mode = ("040000" if tree else "000000" for tree in (old, new))
            found.append(
                FileChange(folder, folder, status, old_mode, new_mode, "packages", old_id=old, new_id=new)
            )
    return found


def _is_only_an_environment(root: str, paths: Sequence[str]) -> bool:
    """Some people keep their own code in it."""
    inside = [path[len(root) + 1 :] for path in paths if path.startswith(f"{root}/")]
    has_packages = any(
        re.match(r"(?i)lib(64)?/([^/]+/)?site-packages/|(bin|scripts)/activate$", path) for path in inside
    )
    return has_packages and all(re.match(_IN_AN_ENVIRONMENT, path) for path in inside)
