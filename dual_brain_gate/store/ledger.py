"""Which changes have had their review, and which wait for it. Linked worktrees share both."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.change import Change, FileChange
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.domain.report import Report, Reviewed
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files

_KEEP = 500
_REACH = 200  # lines above a hunk
_MAX_JOINED = 30


class Entry(NamedTuple):
    """The latest review of one change."""

    key: str
    report: Report  # with its tests and edits verbatim
    is_late: bool = False  # the commit was made before it ended


class Job(NamedTuple):
    """A review that a hook has handed over."""

    key: str
    root: str
    change: Reviewed
    options: Mapping[str, Any]
    settings: Mapping[str, Any]  # as they were at the commit: the working tree moves on
    parents: Sequence[str] = ()
    starts: int = 0
    stage: str = "Waiting for an earlier review"
    since: float = 0.0


def key_of(change: Change) -> str:
    """The same for the same edit at other lines or on another parent, as after a rebase or a cherry-pick."""
    if change.parents:
        return digest("merge", change.new_tree)[:20]
    edits = ((file.path, file.old_path, file.new_mode, _placed(file) or file.new_id) for file in change.files)
    return digest(*map(repr, edits))[:20]


def _placed(file: FileChange) -> list[object]:
    """Each hunk with the lines that it is indented under, since one edit means more in another function."""
    rows, placed = file.old_text.split("\n"), list[object]()
    for hunk in file.hunks:
        heads = list(filter(str.strip, (*hunk.removed, *hunk.added)))[:1]
        for row in reversed(rows[max(0, hunk.old_start - _REACH) : hunk.old_start - 1]):
            if heads and row.strip(" \t\r{") and _indent(row) < _indent(heads[-1]):
                heads.append(row)
        placed.append((hunk.removed, hunk.added, heads))
    return placed


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip())


def chains_from(start: str, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Each tree that finished reviews lead to from `start`, with the shortest and newest way there.

    No way has two small skips in a row, since together they may need a review.
    """
    chains: dict[str, list[Entry]] = {start: []}
    finished = [entry for entry in entries if entry.report.status != "not_reviewed"]
    for tree in (reached := [start]):
        for entry in finished:
            is_next = (change := entry.report.change).base_tree == tree and change.new_tree not in chains
            if is_next and not (entry.report.decision.is_small and ends_small(chains[tree])):
                chains[change.new_tree] = [*chains[tree], entry]
                reached.append(change.new_tree)
    return chains


def ends_small(chain: Sequence[Entry]) -> bool:
    return bool(chain) and chain[-1].report.decision.is_small


def reviews_of(repo: Repository, change: Change, entries: Sequence[Entry]) -> list[Entry]:
    """The finished reviews that have read this edit on any parent: one, or several that it joins."""
    key, paths = key_of(change), {file.path for file in change.files}
    finished = [entry for entry in entries if entry.report.status != "not_reviewed"]
    if same := [entry for entry in finished if entry.key == key]:
        return same[:1]
    within = [entry for entry in finished if _paths([entry]) <= paths]
    joined = (
        (start, end, chain)
        for start in dict.fromkeys(entry.report.change.base_tree for entry in within[:_MAX_JOINED])
        for end, chain in chains_from(start, within).items()
        if chain[1:] and _paths(chain) == paths and repo.resolve(start) and repo.resolve(end)
    )
    for start, end, chain in islice(joined, _MAX_JOINED):
        if key_of(change._replace(files=compare(repo, start, end))) == key:
            return chain
    return []


def _paths(entries: Sequence[Entry]) -> set[str]:
    return {file.path for entry in entries for file in entry.report.decision.files}


class Ledger:
    def __init__(self, repo: Repository) -> None:
        self._repo, self._folder = repo, files.shared_folder(repo)

    def record(self, entry: Entry) -> None:
        saved = {"is_late": entry.is_late, "report": entry.report.to_json()}
        files.write_json(self._folder / "reviews" / entry.key, saved)
        files.prune(self._folder / "reviews", _KEEP)

    def entry(self, key: str) -> Entry | None:
        """A damaged one counts as none, so its change is reviewed again."""
        saved = files.read_json(self._folder / "reviews" / key)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            is_late = saved["is_late"] or (self._folder / files.UNSEEN / key).exists()
            return Entry(key, schema.report_from_json(saved["report"]), is_late)
        return None

    def entries(self) -> list[Entry]:
        """Newest first."""
        return list(filter(None, (self.entry(path.name) for path in reversed(self._listed("reviews")))))

    def let_go(self, key: str) -> None:
        files.write(self._folder / files.UNSEEN / key, b"")

    def take_unseen(self, is_due: Callable[[Entry], bool] = lambda entry: True) -> Iterator[Entry]:
        """Each review that has ended since its commit was let go, once."""
        for marker in self._listed(files.UNSEEN):
            if self.job(marker.name) or ((entry := self.entry(marker.name)) and not is_due(entry)):
                continue
            if entry:
                self.record(entry)
                yield entry
            marker.unlink(missing_ok=True)

    def enqueue(self, job: Job) -> None:
        """Its trees are pinned first: after an amend or a rebase, `git gc` would take them."""
        pins = {"base": job.change.base_tree, "new": job.change.new_tree}
        self._repo.run("hash-object", "-w", "-t", "tree", "--stdin")  # the empty tree may be one of them
        self._update_refs(f"update refs/dual-brain/{job.key}/{name} {tree}" for name, tree in pins.items())
        for stale in ("reviews", "interim"):
            (self._folder / stale / job.key).unlink(missing_ok=True)
        self.update(job._replace(since=time.time()))

    def update(self, job: Job) -> None:
        files.write_json(self._folder / files.QUEUE / job.key, schema.encode(job))

    def job(self, key: str) -> Job | None:
        try:
            return Job(
                **(saved := files.read_json(self._folder / files.QUEUE / key))
                | {"change": Reviewed(**saved["change"])}
            )
        except (TypeError, LookupError):
            return None

    def queue(self) -> list[Job]:
        """Oldest first."""
        return sorted(
            filter(None, (self.job(path.name) for path in self._listed(files.QUEUE))),
            key=lambda job: job.since,
        )

    def dequeue(self, key: str) -> None:
        self._update_refs(f"delete refs/dual-brain/{key}/{name}" for name in ("base", "new"))
        for done in (files.QUEUE, "interim"):
            (self._folder / done / key).unlink(missing_ok=True)

    def set_interim(self, key: str, report: Report) -> None:
        """What the checks have found while the model is still reading."""
        files.write_json(self._folder / "interim" / key, report.to_json())

    def interim(self, key: str) -> Report | None:
        saved = files.read_json(self._folder / "interim" / key)
        return schema.report_from_json(saved) if saved else None

    def worker_lock(self, seconds: float) -> AbstractContextManager[object]:
        """Whoever works on the queue holds it. Raises TimeoutError; a negative time waits for ever."""
        return files.locked(self._folder / "worker.lock", seconds)

    def _update_refs(self, commands: Iterator[str]) -> None:
        self._repo.run("update-ref", "--stdin", stdin="".join(f"{each}\n" for each in commands).encode())

    def _listed(self, name: str) -> list[Path]:
        return files.oldest_first(self._folder / name)
