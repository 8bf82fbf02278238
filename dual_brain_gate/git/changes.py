"""The ways to name a change. Each freezes it as two trees."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dual_brain_gate.domain.change import Change, FileChange
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.report import Reviewed
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git import trees
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository

_MAX_WRITTEN = 100
_MAX_MESSAGES = 200
_CONFLICT = rb"(?ms)^(?:<{7,} [^\n]*\n)(?P<ours>.*?)(?:^\|{7,} .*?)?^={7,}\r?\n(?P<theirs>.*?)^>{7,} [^\n]*\n"


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    base_tree: str  # its first parent's
    subject: str


def staged(repo: Repository, deadline: Deadline | None = None) -> Change:
    repo.start_reading()
    new_tree = trees.staged_tree(repo)
    head = repo.resolve("HEAD")
    is_merge, tips = (repo.git_dir / "MERGE_HEAD").exists(), (head, "MERGE_HEAD")
    if is_merge and (change := _resolution(repo, new_tree, tips, repo.resolve("AUTO_MERGE^{tree}"))):
        return change
    base_tree = tree_of(repo, head)
    return Change("staged", base_tree, new_tree, compare(repo, base_tree, new_tree, deadline), head)


def worktree(repo: Repository, base: str | None = None, deadline: Deadline | None = None) -> Change:
    """All that is not committed or, with `base`, all since the merge base with it."""
    new_tree = trees.working_tree(repo)
    start = _merge_base(repo, base, "HEAD") if base else repo.resolve("HEAD")
    base_tree = tree_of(repo, start)
    return Change("worktree", base_tree, new_tree, compare(repo, base_tree, new_tree, deadline), start)


def between(repo: Repository, base: str | None, head: str, deadline: Deadline | None = None) -> Change:
    """From the merge base to `head`; with no `base`, its whole history."""
    start = _merge_base(repo, base, head) if base else ""
    end = _commit(repo, head)
    base_tree, new_tree = tree_of(repo, start), tree_of(repo, end)
    return Change("range", base_tree, new_tree, compare(repo, base_tree, new_tree, deadline), start, end)


def of_commit(repo: Repository, commit: Commit) -> Change:
    """Of a merge, only what its author did after git's own attempt."""
    if commit.parents[1:] and (change := _resolution(repo, commit.tree, commit.parents)):
        return change._replace(source="range", head_commit=commit.id)
    files = compare(repo, commit.base_tree, commit.tree)
    return Change("range", commit.base_tree, commit.tree, files, "".join(commit.parents[:1]), commit.id)


def unpushed(
    repo: Repository, tip: str, remote_tip: str = "", remote: str = "*", most: int = -1
) -> list[Commit]:
    """Those that no remote of that name has, oldest first."""
    tip, remote_tip = (repo.resolve(f"{name}^{{commit}}") if name else "" for name in (tip, remote_tip))
    known = (f"--remotes={remote}", *filter(None, [remote_tip]))
    return _commits(repo, "--reverse", f"--max-count={most}", tip, "--not", *known) if tip else []


def as_one(repo: Repository, commits: Sequence[Commit]) -> Commit:
    """The last, with those of the others that lead to it. What was merged in from elsewhere is no part."""
    by_id, line = {commit.id: commit for commit in commits}, {commits[-1].id: None}
    for commit in reversed(commits):
        line |= dict.fromkeys(commit.parents if commit.id in line else ())
    starts = [name for name in line if name not in by_id]
    starts = repo.text("merge-base", "--independent", *starts).split()[:1] if starts[1:] else starts
    return commits[-1]._replace(parents=tuple(starts), base_tree=tree_of(repo, "".join(starts)))


def recent(repo: Repository, count: int, start: str = "HEAD") -> list[Commit]:
    return _commits(repo, f"--max-count={count}", start) if repo.resolve("HEAD") else []


def written_since(repo: Repository, start: str, moment: float) -> list[Commit]:
    """HEAD's commits after `start` that were first made since that moment, newest first. No merges."""
    selection = ("--no-merges", "HEAD", "--not", *filter(None, [start]))
    times = repo.text("rev-list", "--format=%at %H", *selection, "--").split("\n")[1::2]
    new = [commit for at, commit in map(str.split, times) if int(at) >= int(moment)][:_MAX_WRITTEN]
    return _commits(repo, "--no-walk", *new) if new else []


def as_reviewed(repo: Repository, reviewed: Reviewed) -> Change:
    """The change that a stored report is about."""
    source, base_commit, head_commit, base_tree, new_tree = reviewed
    if not (repo.resolve(base_tree) and repo.resolve(new_tree)):
        raise UsageError(
            "git no longer has the files of that review.", "Review its commit with `--base` and `--head`."
        )
    return Change(source, base_tree, new_tree, compare(repo, base_tree, new_tree), base_commit, head_commit)


def _commits(repo: Repository, *selection: str) -> list[Commit]:
    listed = repo.text("rev-list", "--topo-order", "--format=%H %T %P%x00%s", *selection, "--")
    rows = (row.split("\0", 1) for row in listed.split("\n")[1::2])
    split = ((ids.split(), subject) for ids, subject in rows)
    return [
        Commit(ids[0], ids[1], tuple(ids[2:]), tree_of(repo, "".join(ids[2:3])), subject)
        for ids, subject in split
    ]


def tree_of(repo: Repository, commit: str) -> str:
    return repo.resolve(f"{commit}^{{tree}}") if commit else trees.empty_tree(repo)


def _commit(repo: Repository, ref: str) -> str:
    if commit := repo.resolve(f"{ref}^{{commit}}"):
        return commit
    hint = "Check the name with `git branch --all`; a shallow or single-branch clone needs `git fetch` first."
    raise UsageError(f"{ref!r} is not a commit in this repository.", hint)


def _merge_base(repo: Repository, base: str, head: str) -> str:
    if commit := repo.text("merge-base", _commit(repo, base), _commit(repo, head), ok=(0, 1)):
        return commit
    hint = "If this is a shallow clone, run `git fetch --unshallow`."
    raise UsageError(f"{base!r} and {head!r} have no common ancestor.", hint)


def messages(repo: Repository, change: Change) -> tuple[str, ...]:
    """Each commit's message, with its author as a last `Author:` trailer."""
    from git.cmd import Git  # slow to import

    if not change.head_commit:
        return ()
    span = f"{change.base_commit}..{change.head_commit}" if change.base_commit else change.head_commit
    options = ("-z", "--no-show-signature", f"--max-count={_MAX_MESSAGES}", "--format=%B%nAuthor: %an <%ae>")
    output: str = Git(repo.root).log(*options, span, "--", env=repo.env)
    return tuple(message for message in output.split("\0") if message)


def _resolution(repo: Repository, new_tree: str, tips: Sequence[str], attempt: str = "") -> Change | None:
    """What the author did after git's attempt at a merge.

    Its diff starts from git's conflicts, which show both sides. Its base has one side, so it can run.
    """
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
    ours = re.sub(_CONFLICT, rb"\g<ours>", marked)
    return re.sub(_CONFLICT, rb"\g<theirs>", marked) if ours == repo.read_one(new_tree, path) else ours


def _is_marked(file: FileChange) -> bool:
    return any(line.startswith(("<<<<<<<", ">>>>>>>")) for line in file.added_lines().values())
