"""A task is the attempts at one commit. It remembers what still blocks, so a retry is no way past."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import FROM_SECRET_SCAN, Finding, Place
from dual_brain_gate.domain.report import Reviewed
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files, runs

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
    question: Question = Question()
    open: tuple[Finding, ...] = ()  # all that ever blocked: a fix can be undone again
    blocked_at: Mapping[str, str] = {}  # by id, the `head_position` at which it last did


def load(repo: Repository, change: Change) -> tuple[Task, tuple[str, ...]]:
    """The task, with the open findings that bear on this attempt; and a note if its file was damaged."""
    path = _path(repo, change)
    try:
        task = _read(path)
    except ValueError:
        task = with_open(Task(), _blocked_in_reports(repo, change), head_position(repo))
        with suppress(OSError):
            update(repo, change, lambda _: task)
        found = "was taken from the last reports" if task.open else "could not be found in the last reports"
        return task, (f"{path} was damaged. What blocked earlier attempts at this commit {found}.",)
    if task is None:  # committing something else first does not excuse the lines that blocked
        earlier = (each for data in _latest_files(path.parent) for each in data.get("open", ()))
        still_added = (each for each in earlier if change.adds(each["path"], each["quote"]))
        return Task(
            open=tuple({each["id"]: schema.finding_from_json(each) for each in still_added}.values())
        ), ()

    here = head_position(repo) if task.open and change.source != "range" else ""
    # After a reset, a stash or a checkout, the work may have been given up and other work begun.
    kept = (
        finding
        for finding in task.open
        if task.blocked_at.get(finding.id, here) == here
        or not here
        or _goes_on(repo, change, finding.place, task.reviewed_tree)
    )
    return task._replace(open=tuple(kept)), ()


def _goes_on(repo: Repository, change: Change, place: Place, reviewed_tree: str) -> bool:
    """Whether the change still adds the faulty line, or most of what its file added when it blocked."""
    file = change.file(place.path)
    if any(change.adds(each.path, place.quote) for each in change.files) or (
        file and file.adds_alike(place.quote)
    ):
        return True
    if not (file and reviewed_tree and repo.resolve(reviewed_tree)):
        return False
    texts = (repo.read(reviewed_tree, place.path) or "", file.old_text, file.new_text)
    blocked, base, now = (set(map(str.strip, text.split("\n"))) for text in texts)
    return len((blocked - base) & now) > len(blocked - base) / 2


def saved(repo: Repository, change: Change | Reviewed) -> Task:
    with suppress(ValueError):
        return _read(_path(repo, change)) or Task()
    return Task()


def update(repo: Repository, change: Change | Reviewed, edit: Callable[[Task], Task]) -> None:
    """Read, edit and write as one step, so that runs side by side lose nothing of each other's."""
    path = _path(repo, change)
    with files.locked(path.parent.with_suffix(".lock")):
        if (task := edit(saved(repo, change))) != Task() or path.exists():
            kept = {"open": list(map(schema.finding_to_json, task.open)), "blocked_at": task.blocked_at}
            files.write_json(path, schema.encode(task._replace(open=())) | kept)
            files.prune(path.parent, _KEEP)


def with_open(task: Task, blocking: Iterable[Finding], position: str) -> Task:
    """A secret is found again on every run, and is not kept."""
    new = {finding.id: finding for finding in blocking if finding.claim.origin != FROM_SECRET_SCAN}
    merged = {finding.id: finding for finding in task.open} | new
    blocked_at = {**task.blocked_at, **dict.fromkeys(new, position)}
    return task._replace(open=tuple(merged.values()), blocked_at=blocked_at)


def head_position(repo: Repository) -> str:
    """Changes with every checkout and reset, even one that stays at the same commit."""
    branch = repo.text("symbolic-ref", "-q", "HEAD", ok=(0, 1))
    return f"{branch} {repo.text('rev-list', '--walk-reflogs', '--count', 'HEAD', '--', ok=(0, 128))}"


def _read(path: Path) -> Task | None:
    """Raises ValueError for a damaged file."""
    try:
        data = json.loads(path.read_bytes())
        findings = tuple(map(schema.finding_from_json, data["open"]))
        return schema.decode(Task, data | {"open": ()})._replace(open=findings)
    except FileNotFoundError:
        return None
    except (OSError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(error) from error


def _latest_files(folder: Path) -> list[Any]:
    latest = [path for path in files.oldest_first(folder) if path.name.startswith("commit-")][-3:]
    return [data for data in map(files.read_json, latest) if isinstance(data, dict)]


def _blocked_in_reports(repo: Repository, change: Change) -> tuple[Finding, ...]:
    task = Task()
    for folder in reversed(runs.folders(repo)):
        with suppress(UsageError):
            if (report := runs.read(folder, verbatim=True)).change.base_commit == change.base_commit:
                task = with_open(task, report.blocking, "")
    return task.open


def _path(repo: Repository, change: Change | Reviewed) -> Path:
    kind = "range" if change.source == "range" else "commit"
    return files.worktree_folder(repo) / "tasks" / f"{kind}-{change.base_commit or 'first'}.json"
