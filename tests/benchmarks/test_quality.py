"""The harness's plumbing. The replies are scripted, so nothing here says how well a model reviews."""

import difflib
import importlib
import json
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
FAULTY, CLEAN = "01-room-bookings", "12-postage-bands"
REAL_FAULT = {
    "kind": "correctness",
    "title": "A booking inside another frees the room",
    "path": "rooms.py",
    "quote": "cursor = booking.end",
    "basis": "that no booking covers",
    "edits": [{"path": "rooms.py", "old": "= booking.end", "new": "= max(booking.end, cursor)"}],
    "test_path": "tests/test_nested.py",
    "test": "from rooms import Booking, free_slots\n\n\ndef test_nested():\n"
    "    assert free_slots([Booking('a', 0, 90), Booking('b', 10, 20)], 0, 90) == []\n",
}
FALSE_ALARM = {
    "kind": "correctness",
    "title": "Off by one",
    "path": "postage.py",
    "quote": "return PRICES[bisect_left(LIMITS, grams)]",
    "edits": [{"path": "postage.py", "old": "PRICES[bisect_left(LIMITS, grams)]", "new": "PRICES[0]"}],
    "test_path": "tests/test_limit.py",
    "test": "from postage import price\n\n\ndef test_limit():\n    assert price(100) == 120\n",
}


@pytest.fixture
def quality(project):
    return lambda *args, **options: project.shell(sys.executable, BENCHMARKS / "quality.py", *args, **options)


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return lambda name: importlib.import_module(f"quality_harness.{name}")


def row(result, first_cell):
    assert result.code == 0, result.err
    line = next(line for line in result.out.splitlines() if line.startswith(f"| {first_cell} |"))
    return line.strip("| ").split(" | ")[1:]


def test_the_cases_are_balanced_from_the_first_twelve_on(harness):
    cases = harness("cases").own_cases()

    assert len(cases) >= 24
    for group in (cases[:12], cases):
        assert {case.kind for case in group} == set(harness("cases").KINDS)
        assert sum(case.faulty for case in group) * 2 == len(group)
        assert len({(case.faulty, Path(path).suffix) for case in group for path in case.hidden}) == 4
    for case in cases:
        sides = ((case.base.get(p, b"").decode(), text.decode()) for p, text in case.change.items())
        lines = (line for old, new in sides for line in difflib.ndiff(old.splitlines(), new.splitlines()))
        assert 15 <= sum(line[0] in "+-" for line in lines) <= 40, case.name


@pytest.mark.slow
def test_the_ways_share_replies_and_only_proof_stops_a_false_block(quality, server):
    server.asks({"text": "What about the limits?"})
    server.scripts["findings"] = [
        lambda request: {"findings": [REAL_FAULT if "rooms.py" in json.dumps(request) else FALSE_ALARM]}
    ]
    options = ("--model", "scripted", "--base-url", server.url, "--cases", FAULTY, CLEAN)
    keys = {"NAMED": "the-named-key", "DUAL_BRAIN_API_KEY": "another-key"}

    first = quality(*options, "--key-variable", "NAMED", env=keys)

    assert row(first, "one plain pass")[:7] == ["1/1", "1/1", "1/1", "1/1", "1/2", "0/2", "2"]
    assert row(first, "two brains")[:7] == ["1/1", "1/1", "1/1", "1/1", "1/2", "0/2", "4"]
    assert row(first, "two brains with proof")[:7] == ["1/1", "1/1", "0/1", "0/1", "1/1", "0/2", "5"]
    assert "Review quality: scripted" in first.out
    assert all("Bearer the-named-key" in request["headers"].values() for request in server.requests)
    assert not any("test_hidden" in prompt for prompt in server.prompts())
    assert quality(*options).out == first.out
    assert len(server.requests) == 7


@pytest.mark.slow
def test_a_believed_model_gets_no_credit_for_a_built_in_check(quality, server):
    result = quality("--model", "scripted", "--base-url", server.url, "--cases", "05-*")

    outcomes = [cell.split(",")[0] for cell in row(result, "05-latency-report")]
    assert outcomes == ["invented-api", "missed", "missed", "caught"]
    assert ["results of checks" in prompt for prompt in server.prompts("findings")] == [False, False, True]
    assert [row(result, way)[6] for way in ("one plain pass", "two brains", "two brains with proof")] == [
        "1",
        "2",
        "2",
    ]


@pytest.mark.slow
def test_a_failed_call_is_shared_and_counts_against_every_way(quality, server):
    server.scripts["questions"] = server.scripts["findings"] = ["Looks fine to me."]

    result = quality("--model", "scripted", "--base-url", server.url, "--cases", CLEAN)

    assert row(result, "two brains with proof")[5:9] == row(result, "two brains")[5:9]
    assert row(result, "two brains")[5] == "1/1"
    assert len(server.requests) == sum(int(row(result, way)[6]) for way in ("one plain pass", "two brains"))


def test_verify_notices_a_case_that_is_not_what_it_says(harness):
    case = harness("cases").own_cases()[0]
    already_fixed = case._replace(change={**case.change, **case.fix})

    with harness("cases").staged(already_fixed) as space:
        assert harness("scoring").problems_of(already_fixed, space) == [
            "the hidden tests pass without the fix"
        ]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (("--cases", "99-*"), f"Choose from: {FAULTY}"),
        (("--results", "notes.txt"), "Give another --results file"),
        (("--model", "m", "--key-variable", "UNSET"), "the name of a variable that is set"),
    ],
)
def test_bad_input_is_explained(quality, project, options, advice):
    project.write({"notes.txt": "mine"})

    result = quality(*options)

    assert (result.code, project.read("notes.txt")) == (2, "mine")
    assert advice in result.text
