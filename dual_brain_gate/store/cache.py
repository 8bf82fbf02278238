"""What is kept only to save time. Losing it never costs correctness."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from dual_brain_gate import __version__
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.domain.report import Report, Usage
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files, journal

_KEEP = 500


class Cache:
    def __init__(self, repo: Repository, name: str) -> None:
        self._folder = files.shared_folder(repo) / "cache" / name

    def get(self, *key: str) -> Any:
        return files.read_json(self._folder / digest(__version__, *key))

    def put(self, *key: str, value: object) -> None:
        with suppress(OSError):
            files.write_json(self._folder / digest(__version__, *key), value)
            files.prune(self._folder, _KEEP)


def last_pass(repo: Repository, trees: str, inputs: object) -> Report | None:
    path = files.worktree_folder(repo) / "last-pass"
    with suppress(OSError, EOFError, ValueError), path.open("rb") as saved:
        if saved.readline() == _stamp(repo, trees, inputs):
            import pickle  # importing a decoder would cost as much as all the rest

            with suppress(pickle.UnpicklingError, TypeError, AttributeError, ImportError):
                report: Report = pickle.load(saved)
                return report if os.path.exists(report.artifacts.report or "") else None
    return None


def keep_pass(repo: Repository, trees: str, inputs: object, report: Report) -> None:
    import pickle

    repeated = report._replace(usage=Usage(cached_replies=report.usage.calls + report.usage.cached_replies))
    with suppress(OSError):
        files.write(
            files.worktree_folder(repo) / "last-pass", _stamp(repo, trees, inputs) + pickle.dumps(repeated)
        )


def _stamp(repo: Repository, trees: str, inputs: object) -> bytes:
    """Any other run or verdict adds to the journal, and so ends the repeat; so does an edit of the memory."""
    tracked = repo.root / GATE_FOLDER
    watched = (journal.path(repo), *files.oldest_first(tracked), *files.oldest_first(tracked / "verdicts"))
    # Only checksums are kept, since the request and the environment may hold secrets.
    parts = (inputs, sorted(os.environ.items()), list(map(_last_change, watched)))
    return f"{__version__} {trees} {[zlib.crc32(ascii(part).encode()) for part in parts]}\n".encode()


def _last_change(path: Path) -> tuple[str, int, int]:
    status = path.stat()
    return path.name, status.st_size, status.st_mtime_ns
