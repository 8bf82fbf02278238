"""The knowledge graph in SQLite. It only ever takes in the journal, so losing it loses nothing."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.findings import MODEL_ORIGINS, digest
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files, journal

_WAIT = 5.0
_UNFOLDED = "key NOT IN (SELECT key FROM folded)"
# The schema's version is the number of steps taken. A released step is never edited: add another.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        "CREATE TABLE progress (beginning BLOB, position INTEGER)",
        """CREATE TABLE runs (key TEXT PRIMARY KEY, change TEXT, task TEXT, time REAL, status TEXT, rule TEXT,
            reason TEXT, skipped_by TEXT, reviewer TEXT, author TEXT, skill TEXT, calls INTEGER,
            input_tokens INTEGER, output_tokens INTEGER, cost REAL, seconds REAL)""",
        "CREATE INDEX runs_by_change ON runs (change)",
        "CREATE INDEX runs_by_task ON runs (task, time)",
        """CREATE TABLE findings (id TEXT PRIMARY KEY, time REAL, kind TEXT, pattern TEXT, path TEXT,
            origin TEXT, reviewer TEXT, author TEXT, skill TEXT, shown INTEGER, caught INTEGER, why TEXT)""",
        "CREATE TABLE verdicts (key TEXT PRIMARY KEY, finding TEXT, verdict TEXT, record TEXT)",
        "CREATE TABLE rules (pattern TEXT PRIMARY KEY, text TEXT)",
        "CREATE TABLE signals (key TEXT PRIMARY KEY, kind TEXT, subject TEXT, source TEXT, time REAL)",
        "CREATE TABLE folded (key TEXT PRIMARY KEY)",
        """CREATE VIEW edges (subject, relation, object) AS SELECT * FROM (
            SELECT id, 'has pattern', pattern AS object FROM findings
            UNION ALL SELECT id, 'is in file', path FROM findings
            UNION ALL SELECT id, 'was found by', reviewer FROM findings
            UNION ALL SELECT id, 'was written by', author FROM findings
            UNION ALL SELECT finding, 'has verdict', verdict FROM verdicts WHERE finding != ''
            UNION ALL SELECT pattern, 'is prevented by', text FROM rules) WHERE object != ''""",
    ),
    (
        "ALTER TABLE runs ADD count INTEGER DEFAULT 1",
        "ALTER TABLE signals ADD tree TEXT DEFAULT ''",
        "DELETE FROM progress",  # the journal is read again, for the trees
    ),
)
_ADD_RUN = """INSERT OR IGNORE INTO runs VALUES (:key, :change, :base_commit, :time, :status, :rule, :reason,
    :skipped_by, :reviewer, :author, :skill, :calls, :input_tokens, :output_tokens, :cost, :seconds, 1)"""
_ADD_FINDING = """INSERT INTO findings VALUES (:id, :time, :kind, :pattern, :path, :origin, :reviewer,
    :author, :skill, :shown, :blocking, :why) ON CONFLICT (id) DO UPDATE
    SET shown = max(shown, excluded.shown), caught = max(caught, excluded.caught), why = excluded.why"""
_ADD_SIGNAL = """INSERT INTO signals VALUES (:key, :kind, :subject, :source, :time, :tree)
    ON CONFLICT (key) DO UPDATE SET tree = excluded.tree"""
_CLAIMS = f"SELECT * FROM signals WHERE kind = 'confirmed' AND {_UNFOLDED} ORDER BY time DESC LIMIT 500"
_IS_RECENT = "time >= (SELECT min(time) FROM (SELECT time FROM runs ORDER BY time DESC LIMIT 100))"
# A rerun must find its run, a waiver is listed, and a decision waits on the outcome of its task.
_KEPT_RUNS = f"""{_IS_RECENT} OR rule = 'user-skip'
    OR task IN (SELECT source FROM signals WHERE kind = 'decision' AND {_UNFOLDED})"""
_KEPT_SIGNALS = f"""SELECT * FROM signals WHERE kind != 'confirmed' AND {_UNFOLDED} OR {_IS_RECENT}
    UNION SELECT * FROM ({_CLAIMS})"""
# What stands for each table in a compacted journal. Verdicts and rules keep their own entries.
_SUMMARY = {
    "runs": f"""SELECT * FROM runs WHERE {_KEPT_RUNS} UNION ALL
        SELECT min(key), '', 'earlier', min(time), status, rule, '', '', reviewer, author, skill, sum(calls),
            sum(input_tokens), sum(output_tokens), sum(cost), sum(seconds), sum(count)
        FROM runs WHERE NOT ({_KEPT_RUNS}) GROUP BY status, rule, reviewer, author, skill""",
    "findings": "SELECT * FROM findings",
    "signals": _KEPT_SIGNALS,
    "folded": f"""SELECT * FROM folded
        WHERE key IN (SELECT key FROM verdicts UNION SELECT key FROM ({_KEPT_SIGNALS}))""",
}


class Signal(NamedTuple):
    """What a run had to tell the memory."""

    key: str
    kind: str  # decision, confirmed, or of an item: used, verified, stale, disputed (by a changed line)
    subject: str  # an item's id, or a sentence
    source: str  # a finding's id, or a task's base commit
    time: float
    tree: str  # that was reviewed


class Store:
    def __init__(self, repo: Repository) -> None:
        self.notes: list[str] = []  # trouble that was got around
        self.repo = repo
        self._path = files.shared_folder(repo) / "memory.db"

    def verdicts(self, unshared: bool = False) -> list[Verdict]:
        rows = self.rows("SELECT record FROM verdicts" + (f" WHERE {_UNFOLDED}" if unshared else ""))
        return [schema.decode(Verdict, json.loads(row["record"])) for row in rows]

    def pending(self) -> list[Signal]:
        """What is not yet in the memory file, oldest first. A decision waits while its change is blocked."""
        outcome = "SELECT status FROM runs WHERE task = source ORDER BY runs.time DESC LIMIT 1"
        waits = f"kind = 'decision' AND ({outcome}) = 'blocked'"
        query = f"SELECT * FROM signals WHERE kind != 'confirmed' AND {_UNFOLDED} AND NOT ({waits})"
        return [Signal(*row) for row in self.rows(f"{query} ORDER BY time")]

    def confirmed(self) -> list[Signal]:
        return [Signal(*row) for row in self.rows(_CLAIMS)]

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Answers even if the file is damaged, busy, read-only or newer than this program."""
        if self._path.parent.exists():
            with suppress(OSError, sqlite3.Error), FileLock(self._path.with_name("store.lock"), _WAIT):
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
            position = self._catch_up(db)
            db.execute("COMMIT")
            if path == self._path and journal.is_long(self.repo):  # only with the lock
                tables = {name: list(map(list, db.execute(kept))) for name, kept in _SUMMARY.items()}
                journal.compact(self.repo, position, ("run", "folded"), tables=tables)
            return db.execute(query, values).fetchall()

    def _catch_up(self, db: sqlite3.Connection) -> int:
        """Returns how far into the journal the store now reaches."""
        beginning = journal.beginning(self.repo)
        known = db.execute("SELECT position FROM progress WHERE beginning = ?", (beginning,)).fetchone()
        start = reached = known[0] if known else 0
        for entry, end in journal.entries_from(self.repo, start):
            reached = end
            # An entry that is malformed, or of a later format, must not hold up the rest.
            with suppress(KeyError, TypeError, AttributeError, sqlite3.ProgrammingError):
                if entry["version"] <= journal.VERSION:
                    take_in(db, entry)
        if reached > start:
            db.execute("DELETE FROM progress")
            db.execute("INSERT INTO progress VALUES (?, ?)", (beginning, reached))
        return reached

    def _set_aside(self) -> None:
        aside = self._path.with_name(f"{self._path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
        self._path.replace(aside)
        self._path.with_name(f"{self._path.name}-journal").unlink(missing_ok=True)
        self.notes.append(f"The store was damaged. It is set aside as {aside}, and rebuilt from the journal.")


def _migrate(db: sqlite3.Connection) -> None:
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise OSError("the store is of a later version")
    for number, statements in enumerate(MIGRATIONS[version:], version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    """A missing table is a plain SQLITE_ERROR. A full disk or a lock is no fault of the file."""
    damage = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF in damage


def take_in(db: sqlite3.Connection, entry: Mapping[str, Any]) -> None:
    """Taking an entry in twice changes nothing."""
    if entry["event"] == "run":
        _take_run(db, entry)
    elif entry["event"] == "verdict":
        record = entry["record"]
        row = (entry["key"], record["id"], record["verdict"], json.dumps(record))
        db.execute("INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?)", row)
    elif entry["event"] == "rule":
        db.execute("INSERT OR REPLACE INTO rules VALUES (:pattern, :text)", _storable(entry))
    elif entry["event"] == "folded":
        db.executemany("INSERT OR IGNORE INTO folded VALUES (?)", ((key,) for key in entry["keys"]))
    elif entry["event"] == "summary":
        for table in _SUMMARY:
            db.execute(f"DELETE FROM {table}")
            for values in entry["tables"][table]:
                db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def _take_run(db: sqlite3.Connection, entry: Mapping[str, Any]) -> None:
    run = _storable({**entry, **entry["usage"]})
    is_plan = run["rule"] == "plan"
    subject = digest(run["new_tree"], run["reason"] * is_plan)
    if not (run["calls"] or run["cached_replies"]):
        run["reviewer"] = ""  # as after `apply`: the report names the model of an earlier review
    run["change"] = digest(run["base_commit"], subject, run["rule"], run["reviewer"])[:16]
    run |= {"base_commit": "plan"} if is_plan else {}
    run["key"] = digest(run["change"], repr(run["time"]))[:16]
    # A rerun that called no model is the same review again; only its outcome may have changed.
    if not run["calls"] and db.execute("SELECT 1 FROM runs WHERE change = :change", run).fetchone():
        latest = "SELECT key FROM runs WHERE change = :change ORDER BY time DESC LIMIT 1"
        outdated = f"key = ({latest}) AND time <= :time"
        db.execute(f"UPDATE runs SET status = :status, time = :time WHERE {outdated}", run)
    else:
        db.execute(_ADD_RUN, run)
    for finding in entry["findings"]:
        finder = run["reviewer"] if finding["origin"] in MODEL_ORIGINS else ""
        shown = finding["section"] != "dismissed"
        why = finding.get("dismissal", finding["why"].partition(":")[0])  # format 1 had only the sentence
        db.execute(_ADD_FINDING, run | _storable(finding) | {"shown": shown, "reviewer": finder, "why": why})
    for kind, about, source in _signals(entry):
        row = {"key": digest(kind, about, subject)[:16], "kind": kind, "subject": about, "source": source}
        db.execute(_ADD_SIGNAL, _storable(row | {"time": run["time"], "tree": run["new_tree"]}))


def _signals(run: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """What a run has to tell the memory: the kind of news, what it is about, and its finding or task."""
    yield from (("used", item, "") for item in run["memory_used"])
    yield from (("verified", item, "") for item in run["memory_verified"])
    for finding in run["findings"]:
        if finding["section"] != "dismissed":
            kind = "used"
            if finding["origin"] == "stale-memory":
                kind = "disputed" if finding.get("touched") == "line" else "stale"
            yield from ((kind, item, finding["id"]) for item in finding["memory_ids"])
    if run["rule"] != "plan":  # a plan may be dropped, and shows nothing of what its author does well
        yield from (("decision", text, run["base_commit"]) for text in run["decisions"])
        claims = (claim for claim in run["confirmed"] if not claim.startswith("Done: "))
        yield from (("confirmed", claim, run["base_commit"]) for claim in claims)


def _storable(values: Mapping[str, Any]) -> dict[str, Any]:
    """SQLite refuses the surrogates that stand for a file name's bytes."""
    return {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in values.items()}
