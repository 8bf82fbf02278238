"""The store's tables, and how a journal entry goes into them."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any

from dual_brain_gate.core.finding import FROM_MODEL, digest

FROM_A_REVIEWER = (FROM_MODEL, "suggestion", "subtask", "stale-memory", "question")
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
)
_ADD_RUN = """INSERT OR IGNORE INTO runs VALUES (:key, :change, :base_commit, :time, :status, :rule, :reason,
    :skipped_by, :reviewer, :author, :skill, :calls, :input_tokens, :output_tokens, :cost, :seconds)"""
_ADD_FINDING = """INSERT INTO findings VALUES (:id, :time, :kind, :pattern, :path, :origin, :reviewer,
    :author, :skill, :shown, :blocking, :why) ON CONFLICT (id) DO UPDATE
    SET shown = max(shown, excluded.shown), caught = max(caught, excluded.caught), why = excluded.why"""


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
        db.execute(f"UPDATE runs SET status = :status, time = :time WHERE key = ({latest})", run)
    else:
        db.execute(_ADD_RUN, run)
    for finding in entry["findings"]:
        finder = run["reviewer"] if finding["origin"] in FROM_A_REVIEWER else ""
        shown = finding["section"] != "dismissed"
        db.execute(_ADD_FINDING, run | _storable(finding) | {"shown": shown, "reviewer": finder})
    for kind, about, source in _signals(entry):
        row = {"key": digest(kind, about, subject)[:16], "kind": kind, "subject": about, "source": source}
        db.execute(
            "INSERT OR IGNORE INTO signals VALUES (:key, :kind, :subject, :source, :time)",
            _storable(row | {"time": run["time"]}),
        )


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
