"""The journal and the store under concurrency, kills, damage and upgrades; and the stats that they give."""

import signal
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import store
from dual_brain_gate.memory.store import Store
from tests.memory.helpers import PATH, ids, listed, remark, tiers
from tests.support.project import Project
from tests.support.shop import BUGGY_CART

STORE = ".git/dual-brain/memory.db"
DIE_IN_MID_WRITE = """
import os, signal, sys
from dual_brain_gate.frontends import cli
from dual_brain_gate.memory import store

take_in = store.take_in

def take_in_and_die(db, entry):
    take_in(db, entry)
    if entry["event"] == "verdict":
        db.execute("PRAGMA cache_size = 1")  # so that unfinished pages reach the file
        db.execute("INSERT INTO rules VALUES ('half', hex(randomblob(100000)))")
        os.kill(os.getpid(), signal.SIGKILL)

store.take_in = take_in_and_die
cli.main(sys.argv[1:])
"""


@pytest.fixture
def rejected(notes, model):
    model.finds(remark(0))
    [found] = ids(notes.review())
    notes.gate("reject", found, "--why", "Intended.")
    notes.git("clean", "-fdq", ".dual-brain")  # so that only the journal and the store know
    return found


def query(project, statement):
    with closing(sqlite3.connect(project.root / STORE)) as db, db:
        return db.execute(statement).fetchall()


def test_eight_verdicts_runs_and_edits_at_once_lose_nothing(notes, model):
    lines = [
        line.strip()
        for line in BUGGY_CART.split("\n")
        if line.startswith(("def ", "COUPONS", "FREE", "SHIP"))
    ]
    model.finds(*(remark(0, quote=line, pattern="") for line in lines))
    found = ids(notes.review())
    assert len(found) == 8

    def work(name):  # each command in a process of its own
        commands = (("reject", name, "--why", "No."), ("run",), ("memory", "add", f"Note {name}."))
        return [Project.gate(notes, *command).code for command in commands]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, found)) == [[0, 0, 0]] * 8

    assert sorted(each["id"] for each in listed(notes, "--silenced")["rejected"]) == sorted(found)
    assert len(list((notes.root / ".dual-brain/verdicts").iterdir())) == len(tiers(notes)) == 8
    assert query(notes, "PRAGMA integrity_check") == [("ok",)]


def test_a_kill_in_mid_write_loses_no_verdict(notes, model):
    model.finds(remark(0), remark(1))
    first, second = ids(notes.review())

    killed = notes.shell(sys.executable, "-c", DIE_IN_MID_WRITE, "reject", first, "--why", "No.")
    with (notes.root / ".git/dual-brain/journal.jsonl").open("a") as journal:
        journal.write('\n{"version": 1, "event": "verd')
    after = notes.gate("reject", second, "--why", "No.")

    assert killed.code == -signal.SIGKILL
    assert "Wrote 2 verdicts" in after.out
    assert "damaged" not in after.out
    assert query(notes, "SELECT count(*) FROM rules") == [(0,)]
    assert notes.review()["flagged"] == []


@pytest.mark.parametrize("keep", [0, 5000])
def test_a_damaged_store_is_set_aside_and_rebuilt(notes, rejected, keep):
    file = notes.root / STORE
    file.write_bytes(file.read_bytes()[:keep] + b"not a database" * 500)

    report = notes.review("--hook")

    assert (report["status"], ids(report, "dismissed")) == ("passed", [rejected])
    assert any("The store was damaged" in note for note in report["notes"])
    assert len(list(file.parent.glob("memory.db.damaged-*"))) == 1
    assert not any("damaged" in note for note in notes.review()["notes"])


def test_a_store_of_a_later_version_is_left_alone(notes, rejected):
    query(notes, "PRAGMA user_version = 999")
    before = (notes.root / STORE).read_bytes()

    assert ids(notes.review(), "dismissed") == [rejected]
    assert (notes.root / STORE).read_bytes() == before


def test_a_migration_keeps_what_is_stored(notes, rejected, monkeypatch):
    version = len(store.MIGRATIONS)
    assert query(notes, "PRAGMA user_version") == [(version,)]
    monkeypatch.setattr(store, "MIGRATIONS", (*store.MIGRATIONS, ("ALTER TABLE verdicts ADD mood TEXT",)))
    (notes.root / ".git/dual-brain/journal.jsonl").unlink()

    assert [each.id for each in Store(Repository(notes.root, notes.env)).verdicts()] == [rejected]
    assert query(notes, "PRAGMA user_version") == [(version + 1,)]
    assert query(notes, "SELECT mood FROM verdicts") == [(None,)]


def test_the_graph_links_a_finding_to_its_pattern_file_model_and_verdict(notes, rejected):
    linked = query(notes, f"SELECT object FROM edges WHERE subject = '{rejected}'")

    assert {name for (name,) in linked} == {"magic-number", PATH, "scripted", "reject"}


def test_stats_count_each_review_once_and_score_models_skills_and_patterns(notes, model):
    assert "Nothing has been reviewed" in notes.gate("stats").out
    model.finds(remark(0), remark(1), remark(2, pattern="race"), remark(3, quote="not there"))
    for _ in range(2):
        report = notes.review("--author-model", "writer-1", "--author-skill", "tdd")
    first, second, third = ids(report)
    notes.gate("accept", first, third)
    notes.gate("reject", second, "--why", "It is named.")
    notes.review("--skip", "a hotfix")
    notes.git("commit", "-qm", "Coupons")
    notes.stage({"README.md": "A small shop.\n"})
    notes.review()
    notes.review()

    stats = notes.gate("stats", "--format", "json").json

    expected = {"reviews": 1, "findings": 3, "catches": 2, "dismissed": 1, "false_positive_rate": 0.333}
    for scores, name in (("by_reviewer", "scripted"), ("by_author", "writer-1"), ("by_skill", "tdd")):
        [score] = stats[scores]
        assert score.items() >= {"name": name, **expected}.items()
    assert len(model.requests) == 3  # the misquoted finding is asked about once more
    assert stats.items() >= {**expected, "calls": 3, "output_tokens": 30}.items()
    assert stats["skips"] == {"user-skip": 1, "docs": 1}
    assert [(each["name"], each["false_positive_rate"]) for each in stats["by_pattern"]] == [
        ("magic-number", 0.5),
        ("race", 0),
    ]
    text = notes.gate("stats").text
    for shown in (
        "Reviews 1 (1 passed)",
        "33% (1 rejected of 3 verdicts)",
        "magic-number 2 1 1 50% 1",
        "Test: a hotfix",
    ):
        assert shown in text
