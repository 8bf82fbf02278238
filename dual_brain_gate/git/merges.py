"""Concluding a merge: only what the author did after git's own attempt is under review."""

import re
from collections.abc import Sequence

from dual_brain_gate.domain.change import Change, FileChange
from dual_brain_gate.git import trees
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository

_CONFLICT = re.compile(
    rb"^(?:<{7,} [^\n]*\n)(?P<ours>.*?)(?:^\|{7,} .*?)?^={7,}\r?\n(?P<theirs>.*?)^>{7,} [^\n]*\n",
    re.MULTILINE | re.DOTALL,
)


def resolution(repo: Repository, new_tree: str, tips: Sequence[str], attempt: str = "") -> Change | None:
    """Its diff starts from git's conflicts, which show both sides. Its base has one side, so it can run."""
    # Not every merge leaves AUTO_MERGE. A git too old for this form of merge-tree prints nothing.
    attempt = attempt or repo.text("merge-tree", "--write-tree", *tips, ok=(0, 1, 128, 129)).split("\n")[0]
    if not attempt:
        return None
    sides = {path: _one_side(repo, path, attempt, new_tree) for path in _conflicted(repo, attempt, tips)}
    base_tree = trees.edited_tree(repo, attempt, sides) if sides else attempt
    files = {file.path: file for file in compare(repo, attempt, new_tree)}
    if sides:  # a conflict that is left as git wrote it would be in no diff
        files |= {f.path: f for f in compare(repo, base_tree, new_tree) if f.path in sides and _is_marked(f)}
    parents = tuple(repo.resolve(f"{tip}^{{tree}}") for tip in tips)
    return Change("staged", base_tree, new_tree, tuple(files.values()), tips[0], parents=parents)


def _conflicted(repo: Repository, attempt: str, tips: Sequence[str]) -> list[str]:
    """A file that is as on one of the branches has its markers from there, as a sample."""
    marked = dict.fromkeys(match.path for match in repo.grep(attempt, ["<<<<<<< "]))
    return [
        path
        for path in marked
        if repo.read_one(attempt, path) not in (repo.read_one(tip, path) for tip in tips)
    ]


def _one_side(repo: Repository, path: str, attempt: str, new_tree: str) -> bytes:
    """Ours, unless the author took just that: then it is their side that may have been lost."""
    marked = repo.read_one(attempt, path) or b""
    ours = _CONFLICT.sub(rb"\g<ours>", marked)
    return _CONFLICT.sub(rb"\g<theirs>", marked) if ours == repo.read_one(new_tree, path) else ours


def _is_marked(file: FileChange) -> bool:
    return any(line.startswith(("<<<<<<<", ">>>>>>>")) for line in file.added_lines().values())
