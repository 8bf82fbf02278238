"""Taking turns between processes. SQLite's file lock is portable, and ends with a holder that is killed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import files


@contextmanager
def locked(repo: Repository, name: str, seconds: float = 60) -> Iterator[None]:
    path = files.shared_folder(repo) / f"{name}.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if path.stat().st_size:  # it is never written to, so this is damage
            path.write_bytes(b"")
    try:
        lock = sqlite3.connect(path, timeout=seconds, isolation_level=None)
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}") from None
    with closing(lock):
        yield
