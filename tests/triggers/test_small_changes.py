"""A small change gets the built-in checks and the tests that name it, and no model."""

import pytest

pytestmark = pytest.mark.with_pytest

PAGES = """
    SIZE = 2
    LABEL = "one pgae"


    def _end(size):
        return size


    def first(items, size=SIZE):
        return items[: _end(size)]


    def count(items):
        return len(items)


    def spare(items):
        return items[0]
"""
TESTS = """
    import pages


    def test_first():
        assert pages.first([1, 2, 3]) == [1, 2]


    def test_label():
        assert pages.LABEL == "one pgae"


    def test_count():
        assert pages.count([1]) == 1
"""
RATES = """
    import json


    def test_rate():
        assert json.load(open("rates.json")) == {"vat": 20}
"""


@pytest.fixture
def edit(project, model):
    base = {"pages.py": PAGES, "test_pages.py": TESTS, "rates.json": '{"vat": 20}', "test_rates.py": RATES}
    project.commit(base)
    yield lambda path, old, new: project.stage({path: base[path].replace(old, new)})
    assert model.requests == []


@pytest.mark.parametrize(
    ("path", "old", "new", "rule", "title"),
    [
        ("pages.py", "_end(size)]", "_end(size) - 1]", "small", "test_first passed before"),
        ("pages.py", "return size", "return size - 1", "small", "test_first passed before"),
        ("pages.py", "SIZE = 2", "SIZE = 3", "small", "test_first passed before"),
        ("pages.py", "items[0]", "items[0] + itmes", "small", "itmes"),
        ("pages.py", "pgae", "page", "typo", "test_label passed before"),
        ("rates.json", "20", "21", "config-value", "test_rate passed before"),
    ],
)
def test_a_fault_blocks(project, edit, path, old, new, rule, title):
    edit(path, old, new)
    report = project.review("--hook")
    assert (report["status"], report["decision"]["rule"]) == ("blocked", rule)
    assert any(title in finding["title"] for finding in report["flagged"] + report["completed"])


@pytest.mark.parametrize(
    ("old", "new", "ran"),
    [("len(items)", "len(items) + 0", ["pytest: 1 passed in test_pages.py"]), ("items[0]", "items[1]", [])],
)
def test_a_sound_change_runs_only_the_tests_that_name_it_and_stays_one_line(project, edit, old, new, ran):
    edit("pages.py", old, new)
    assert project.gate("run", "--hook").out == "dual-brain-gate: skipped (small): only 2 lines changed\n"
    confirmed = project.gate("report", "--format", "json").json["confirmed"]
    assert [claim["evidence"] for claim in confirmed if "pytest" in claim["evidence"]] == ran


def test_tests_that_cannot_run_are_named_on_that_line(project, edit):
    edit("pages.py", "len(items)", "len(items) + 0")
    project.configure_user("test_budget: 0.001\n")
    [line] = project.gate("run", "--hook").out.splitlines()
    assert "skipped (small)" in line
    assert "Could not run the related tests" in line


def test_a_block_is_not_lifted_by_an_attempt_that_names_something_else(project, edit):
    edit("pages.py", "SIZE = 2", "SIZE = 3")
    assert project.review()["status"] == "blocked"
    edit("pages.py", "def spare", "vars().update(_end=bool)\n    def spare")
    report = project.review()
    assert (report["status"], report["decision"]["rule"]) == ("blocked", "small")
