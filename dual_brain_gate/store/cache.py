"""What is kept only to save time. Losing it never costs correctness."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from dual_brain_gate import __version__
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.domain.report import Report, Usage
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files, journal

_KEEP = 500
T = TypeVar("T")


class Cache:
    def __init__(self, repo: Repository, name: str) -> None:
        self._folder = files.shared_folder(repo) / "cache" / name

    def get(self, *key: str) -> Any:
        return files.read_json(self._folder / digest(__version__, *key))

    def put(self, *key: str, value: object) -> None:
        with suppress(OSError):
            files.write_json(self._folder / digest(__version__, *key), value)
            files.prune(self._folder, _KEEP)


def parsed(repo: Repository, data: bytes, parse: Callable[[], T]) -> T:
    """What `parse` made of the same config last time. Importing PyYAML would make a skip a third slower."""
    path = files.worktree_folder(repo) / "last-config"
    stamp = ascii((_last_change(Path(__file__)), data))  # an upgrade may read it differently
    if (value := _load(path, stamp)) is None:
        value = parse()
        if journal.path(repo).exists():  # else no review has run, and `uninstall` leaves nothing behind
            _save(path, stamp, value)
    return cast(T, value)


def last_pass(repo: Repository, trees: str, inputs: object) -> Report | None:
    """So that an identical rerun need not even load what a review needs."""
    report: Report | None = None
    with suppress(OSError):
        report = _load(files.worktree_folder(repo) / "last-pass", _stamp(repo, trees, inputs))
    return report if report and os.path.exists(report.artifacts.report or "") else None


def keep_pass(repo: Repository, trees: str, inputs: object, report: Report) -> None:
    repeated = report._replace(usage=Usage(cached_replies=report.usage.calls + report.usage.cached_replies))
    with suppress(OSError):
        _save(files.worktree_folder(repo) / "last-pass", _stamp(repo, trees, inputs), repeated)


def _load(path: Path, stamp: str) -> Any:
    with suppress(OSError, EOFError, ValueError), path.open("rb") as saved:
        if saved.readline() == f"{stamp}\n".encode():
            import pickle  # importing a decoder would cost as much as all the rest

            with suppress(pickle.UnpicklingError, TypeError, AttributeError, ImportError, LookupError):
                return pickle.load(saved)
    return None


def _save(path: Path, stamp: str, value: object) -> None:
    import pickle

    with suppress(OSError):
        files.write(path, f"{stamp}\n".encode() + pickle.dumps(value))


def _stamp(repo: Repository, trees: str, inputs: object) -> str:
    """Any other run or verdict adds to the journal, and so ends the repeat; so does an edit of the memory."""
    tracked = repo.root / GATE_FOLDER
    watched = (journal.path(repo), *files.oldest_first(tracked), *files.oldest_first(tracked / "verdicts"))
    # Only checksums are kept, since the request and the environment may hold secrets.
    parts = (inputs, sorted(os.environ.items()), list(map(_last_change, watched)))
    return f"{__version__} {trees} {[zlib.crc32(ascii(part).encode()) for part in parts]}"


def _last_change(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns
