"""Compacting the journal, and which of its decisions are due."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.memory import sync, tracked, verdicts
from dual_brain_gate.memory.stats import collect
from dual_brain_gate.memory.store import Store
from dual_brain_gate.render.stats import render
from dual_brain_gate.store import journal

REDIS = {"sessions.py": "import redis\n\nstore = redis.Redis()\nexpiry = 60\n"}


def add_run(repo, number, **changes):
    is_review = number % 3 == 0
    finding = {"id": f"f{number % 10}", "kind": "risk", "pattern": "race", "path": "a.py", "origin": "model"}
    finding |= {"section": "flagged", "blocking": number % 2, "why": "", "memory_ids": []}
    run = {
        "status": "passed" if is_review else "skipped",
        "rule": "large" if is_review else "user-skip" if number % 500 == 1 else "docs",
        "reason": f"Reason {number}",
        "base_commit": f"{number:040}",
        "new_tree": f"{number:040}",
        "reviewer": f"model-{number % 2}",
        "usage": {"calls": 2 * is_review, "cached_replies": 0, "input_tokens": number, "output_tokens": 5},
        "seconds": 0.5,
        "findings": [finding] * is_review,
        **dict.fromkeys(("skipped_by", "author", "skill"), ""),
        **dict.fromkeys(("confirmed", "decisions", "memory_used", "memory_verified"), ()),
    }
    run["usage"]["cost"] = 0.25 if is_review else None
    journal.append(repo, "run", **run | changes)


def without_store(repo):
    journal.path(repo).with_name("memory.db").unlink()
    return repo


def test_compaction_keeps_verdicts_totals_and_later_formats(repo, monkeypatch):
    verdicts.record(repo, Verdict("reject", 0, "f3", "Meant."), [])
    sync.update(repo)
    journal.append(repo, "run", version=2, mood="new")
    for start in (0, 1500):
        for number in range(start, start + 1500):
            add_run(repo, number)
        with monkeypatch.context() as patch:
            patch.setattr(journal, "is_long", lambda repo: False)
            whole = collect(repo)

        assert collect(repo) == whole
        assert journal.path(repo).stat().st_size < 40_000
        assert collect(without_store(repo)) == whole

    assert (whole.total.reviews, whole.total.rejected, whole.cost, len(whole.waivers)) == (1000, 1, 250, 4)
    assert [verdict.why for verdict in Store(repo).verdicts()] == ["Meant."]
    assert Store(repo).verdicts(unshared=True) == []
    assert '"mood": "new"' in journal.path(repo).read_text()


def test_entries_that_arrive_during_compactions_are_kept(repo, monkeypatch):
    monkeypatch.setattr(journal, "is_long", lambda repo: True)

    def write(start):
        for number in range(start, start + 150):
            add_run(repo, number)
            if number % 10 == 0:
                record = Verdict("reject", 1, str(number))._asdict()
                journal.append(repo, "verdict", key=str(number), record=record)
                Store(repo).verdicts()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(0, 600, 150)))

    stats = collect(without_store(repo))
    assert (stats.total.reviews, stats.total.rejected, stats.input_tokens) == (200, 60, sum(range(600)))


def test_a_verdict_that_was_the_last_entry_when_a_compaction_began_is_kept(repo):
    verdicts.record(repo, Verdict("reject", 0, "f3"), [])
    position = journal.path(repo).stat().st_size
    add_run(repo, 1)

    journal.compact(repo, position, ("run",))

    events = [entry["event"] for entry, _ in journal.entries_from(repo, 0)]
    assert events == ["compacted", "verdict", "summary", "run"]


def test_a_compaction_that_is_cut_off_loses_nothing(repo, monkeypatch):
    for number in range(900):
        add_run(repo, number)
    before = journal.path(repo).read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.replace", lambda *paths: None)
        whole = collect(repo)
    assert journal.path(repo).read_bytes() == before

    assert collect(repo) == whole
    assert json.loads(journal.path(repo).read_text().split("\n")[1])["event"] == "compacted"
    assert not journal.path(repo).with_suffix(".draft").exists()


def test_no_name_or_reason_can_start_a_row_of_the_stats(repo):
    add_run(repo, 0, reviewer="one\nCatches 9\x1b[2J")
    add_run(repo, 1, reason="two\r\nCatches\t9", skipped_by="A\nB")

    text = render(collect(repo))

    assert "\n  one Catches 9\\x1b[2J  " in text
    assert text.endswith("  A B: two Catches 9")


def commit(project):
    project.git("commit", "-qm", "Sessions")


def discard(project):
    project.git("reset", "-q", "--hard")


@pytest.mark.parametrize(
    ("steps", "is_recorded"),
    [
        ([], True),
        ([commit, lambda p: p.commit({"other.py": "x = 1\n"})], True),
        ([lambda p: p.commit({"sessions.py": REDIS["sessions.py"].replace("60", "90")})], True),
        ([discard], False),
        ([discard, lambda p: p.commit({"sessions.py": "import shelve\n\nexpiry = 60\n"})], False),
        ([commit, lambda p: p.git("revert", "--no-edit", "HEAD")], False),
        ([commit, lambda p: p.git("checkout", "-qb", "other", "HEAD^")], False),
        (
            [lambda p: p.git("stash"), lambda p: p.gate("memory", "sync"), lambda p: p.git("stash", "pop")],
            True,
        ),
    ],
)
def test_a_decision_is_recorded_only_while_its_change_stands(project, repo, steps, is_recorded):
    base = project.commit({"README.md": "A shop.\n"})
    project.stage(REDIS)
    add_run(
        repo, 0, base_commit=base, new_tree=project.git("write-tree"), decisions=["Sessions are in Redis."]
    )
    for step in steps:
        step(project)

    sync.update(repo)

    assert [item.text for item in tracked.all_items(repo)] == ["Sessions are in Redis."] * is_recorded
