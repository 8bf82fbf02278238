"""A task is the attempts at one commit. It remembers what still blocks, so a retry is no way past."""

import os
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.core import codec
from dual_brain_gate.core.change import Change
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.report import Reviewed
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import files

_KEEP = 20


class Question(NamedTuple):
    """What a review was given on the command line, which a hook cannot be. Its texts are redacted."""

    request: str = ""
    done: bool = False
    constraints: tuple[str, ...] = ()
    author_model: str = ""


class Task(NamedTuple):
    reviews: int = 0  # complete model reviews
    reviewed_tree: str = ""  # what the last of them saw, with what `apply` has added since
    applied: bool = False
    asked: str = ""  # digest of who was asked what
    reviewer: str = ""
    open: tuple[Finding, ...] = ()  # all that ever blocked: a fix can be undone again
    question: Question = Question()


def load(repo: Repository, change: Change | Reviewed) -> Task:
    data = files.read_json(_path(repo, change))
    if isinstance(data, dict):
        return codec.decode(Task, data)
    return Task(open=_left_open(repo, change)) if isinstance(change, Change) else Task()


def _left_open(repo: Repository, change: Change) -> tuple[Finding, ...]:
    """Committing something else first starts a new task, but does not excuse lines that blocked the last."""
    found = {}
    for path in sorted(_path(repo, change).parent.glob("commit-*"), key=os.path.getmtime)[-3:]:
        data = files.read_json(path)
        for saved in data.get("open", ()) if isinstance(data, dict) else ():
            file, quote = change.file(saved["path"]), "".join(saved["quote"].split())
            if (
                file
                and quote in "".join(file.new_text.split())
                and quote not in "".join(file.old_text.split())
            ):
                found[saved["id"]] = codec.decode(Finding, saved)
    return tuple(found.values())


def save(repo: Repository, change: Change | Reviewed, task: Task) -> None:
    path = _path(repo, change)
    files.write_json(path, codec.encode(task))
    files.prune(path.parent, _KEEP)


def _path(repo: Repository, change: Change | Reviewed) -> Path:
    kind = "range" if change.source == "range" else "commit"
    return files.worktree_folder(repo) / "tasks" / f"{kind}-{change.base_commit or 'first'}.json"
