"""The knowledge graph in SQLite. It only ever takes in the journal, so losing it loses nothing."""

import json
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.core import codec
from dual_brain_gate.core.memory import Verdict
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import schema
from dual_brain_gate.memory.locking import locked
from dual_brain_gate.state import files, journal

_WAIT = 5.0
_BEGINNING = 64  # bytes, which hold the time of the journal's first entry
_UNFOLDED = "key NOT IN (SELECT key FROM folded)"


class Signal(NamedTuple):
    """What a run had to tell the memory."""

    key: str
    kind: str  # decision, confirmed, or of an item: used, verified, stale, disputed (by a changed line)
    subject: str  # an item's id, or a sentence
    source: str  # a finding's id, or a task's base commit
    time: float


class _NewerSchemaError(Exception):
    pass


class Store:
    def __init__(self, repo: Repository) -> None:
        self.notes: list[str] = []  # trouble that was got around
        self._repo = repo
        self._path = files.shared_folder(repo) / "memory.db"

    def verdicts(self, unshared: bool = False) -> list[Verdict]:
        rows = self.rows("SELECT record FROM verdicts" + f" WHERE {_UNFOLDED}" * unshared)
        return [codec.decode(Verdict, json.loads(row["record"])) for row in rows]

    def pending(self) -> list[Signal]:
        """What is not yet in the memory file, oldest first. A decision waits while its change is blocked."""
        outcome = "SELECT status FROM runs WHERE task = source ORDER BY runs.time DESC LIMIT 1"
        waits = f"kind = 'decision' AND ({outcome}) = 'blocked'"
        query = f"SELECT * FROM signals WHERE kind != 'confirmed' AND {_UNFOLDED} AND NOT ({waits})"
        return [Signal(*row) for row in self.rows(f"{query} ORDER BY time")]

    def confirmed(self, limit: int) -> list[Signal]:
        query = f"SELECT * FROM signals WHERE kind = 'confirmed' AND {_UNFOLDED} ORDER BY time DESC LIMIT ?"
        return [Signal(*row) for row in self.rows(query, limit)]

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Answers even if the file is damaged, busy, read-only or newer than this program."""
        if self._path.parent.exists():
            with suppress(OSError, sqlite3.Error, _NewerSchemaError), locked(self._repo, "store", _WAIT):
                try:
                    return self._ask(self._path, query, values)
                except sqlite3.DatabaseError as error:
                    if not _is_damage(error):
                        raise
                    self._set_aside()
                    return self._ask(self._path, query, values)
        return self._ask(":memory:", query, values)

    def _ask(self, path: Path | str, query: str, values: tuple[object, ...]) -> list[sqlite3.Row]:
        with closing(sqlite3.connect(path, timeout=_WAIT, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous = OFF")  # what a power cut damages is rebuilt from the journal
            db.execute("BEGIN IMMEDIATE")
            _migrate(db)
            self._catch_up(db)
            db.execute("COMMIT")
            return db.execute(query, values).fetchall()

    def _catch_up(self, db: sqlite3.Connection) -> None:
        beginning = b""
        with suppress(FileNotFoundError), journal.path(self._repo).open("rb") as file:
            beginning = file.read(_BEGINNING)
        known = db.execute("SELECT position FROM progress WHERE beginning = ?", (beginning,)).fetchone()
        reached = 0
        for entry, end in journal.entries_from(self._repo, known[0] if known else 0):
            reached = end
            # An entry that is malformed, or of a later format, must not hold up the rest.
            with suppress(KeyError, TypeError, AttributeError, sqlite3.ProgrammingError):
                if entry["version"] <= journal.VERSION:
                    schema.take_in(db, entry)
        if reached:
            db.execute("DELETE FROM progress")
            db.execute("INSERT INTO progress VALUES (?, ?)", (beginning, reached))

    def _set_aside(self) -> None:
        aside = self._path.with_name(f"{self._path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
        self._path.replace(aside)
        self._path.with_name(f"{self._path.name}-journal").unlink(missing_ok=True)
        self.notes.append(f"The store was damaged. It is set aside as {aside}, and rebuilt from the journal.")


def _migrate(db: sqlite3.Connection) -> None:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(schema.MIGRATIONS):
        raise _NewerSchemaError
    for number, statements in enumerate(schema.MIGRATIONS[version:], version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """A missing table is a plain SQLITE_ERROR. A full disk or a lock is no fault of the file."""
    damage = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in damage
