"""A task is the attempts at one commit. It remembers what still blocks, so a retry is no way past."""

from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.core import codec
from dual_brain_gate.core.change import Change
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.report import Reviewed
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import files

_KEEP = 20


class Task(NamedTuple):
    reviews: int = 0  # complete model reviews
    reviewed_tree: str = ""  # what the last of them saw, with what `apply` has added since
    applied: bool = False
    asked: str = ""  # digest of who was asked what
    reviewer: str = ""
    open: tuple[Finding, ...] = ()  # all that ever blocked: a fix can be undone again


def load(repo: Repository, change: Change | Reviewed) -> Task:
    data = files.read_json(_path(repo, change))
    return codec.decode(Task, data) if isinstance(data, dict) else Task()


def save(repo: Repository, change: Change | Reviewed, task: Task) -> None:
    path = _path(repo, change)
    files.write_json(path, codec.encode(task))
    files.prune(path.parent, _KEEP)


def _path(repo: Repository, change: Change | Reviewed) -> Path:
    kind = "range" if change.source == "range" else "commit"
    return files.worktree_folder(repo) / "tasks" / f"{kind}-{change.base_commit or 'first'}.json"
