"""Adding and forgetting, in process: what is stored, and what is spared."""

import re

import pytest

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.memory import editing, sync, tracked
from dual_brain_gate.memory.relevance import stems
from tests.memory.helpers import MEMORY, RULES

TABLE = "| Service | Owner |\n|---|---|\n| Billing | team red |\n| Search | team blue |\n"
NESTED = "- Releases:\n    - never on Fridays\n    - tagged\n      - and signed\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "names", "left"),
    [
        (TABLE, ["billing"], TABLE.replace("| Billing | team red |\n", "")),
        (TABLE, ["red", "blue"], "| Service | Owner |\n|---|---|\n"),
        ("A | B\n--|--\nx | one\ny | two\n", ["two"], "A | B\n--|--\nx | one\n"),
        (f"- Ask first.\n{TABLE}", ["ask first"], f"\n{TABLE}"),
        (f"Who owns what:\n{TABLE}", ["team blue"], f"Who owns what:\n{TABLE}".partition("| Search")[0]),
        (NESTED, ["Fridays"], NESTED.replace("    - never on Fridays\n", "")),
        (NESTED, ["signed"], NESTED.replace("      - and signed\n", "")),
        (NESTED, ["Releases"], ""),
        ("| a | one |\n| b | two |\n", ["one"], "| b | two |\n"),
        ("<table>\n<tr><td>one</td></tr>\n</table>\n", ["one"], "<table>\n</table>\n"),
        ("- [note] 1. Tag it.\n- |x| is a norm.\n- Last.\n", ["tag it", "a norm"], "- Last.\n"),
        ("> - Red.\n> - Blue.\n", ["red"], "> - Blue.\n"),
    ],
)
def test_forget_takes_only_what_the_words_name(project, repo, text, names, left, newline):
    project.write({MEMORY: f"## Warm Memory\n\n{text}".replace("\n", newline).encode()})

    editing.forget(repo, names)

    assert (project.root / MEMORY).read_bytes().decode() == f"## Warm Memory\n\n{left}".replace("\n", newline)


@pytest.mark.parametrize("name", ["team", "Owner", "its id"])
def test_a_whole_table_is_never_forgotten(project, repo, name):
    project.write({MEMORY: TABLE})
    [table] = tracked.all_items(repo)

    with pytest.raises(UsageError, match="does not name one row"):
        editing.forget(repo, [table.id if name == "its id" else name])

    assert project.read(MEMORY) == TABLE


def test_a_row_can_be_archived(project, repo):
    project.write({MEMORY: TABLE})

    editing.forget(repo, ["billing"], archive=True)

    table, row = tracked.all_items(repo)
    assert ("Billing" in table.text, row.tier, row.text) == (False, "archived", "| Billing | team red |")


def test_pasted_colours_and_line_breaks_are_not_stored(repo):
    pasted = "Use \x1b[31mcents\x1b[0m.\x1b]0;title\x07\n## Hot\0\x9b"

    editing.add(repo, pasted, "decision")
    editing.add(repo, pasted, "rule")
    editing.correct(repo, f"No: {pasted}")

    assert [item.text for item in tracked.all_items(repo)] == [
        "Use cents. ## Hot",
        "No: Use cents. ## Hot",
        "Use cents. ## Hot",
    ]


def test_text_that_is_not_utf8_is_refused(project, repo):
    with pytest.raises(UsageError, match="not UTF-8"):
        editing.add(repo, "caf\udce9", "decision")

    assert not (project.root / MEMORY).exists()


@pytest.mark.parametrize("name", [MEMORY, RULES])
@pytest.mark.parametrize("data", ["- A café.\n".encode("cp1252"), "- Cut.\n".encode("utf-16")[:-1]])
def test_a_file_in_another_encoding_is_refused_by_name(project, repo, name, data):
    project.write({name: data})

    with pytest.raises(UsageError, match=re.escape(f"{name} is not UTF-8 text. Save it as UTF-8.")):
        editing.add(repo, "More.", "rule" if name == RULES else "decision")

    assert (project.root / name).read_bytes() == data


@pytest.mark.parametrize(
    ("decision", "is_recorded"),
    [
        ("Clients poll for order updates.", False),
        ("Polling for updates overloads the server.", False),
        ("Sum with `float_total()`.", False),
        ("Sessions live in Redis.", False),
        ("A refund is a float.", False),
        ("Orders are kept for a year.", True),
    ],
)
def test_a_plans_decision_is_not_stored_beside_what_it_goes_against(project, repo, decision, is_recorded):
    dead = ("Polling for updates overloads the server.", "`float_total()` drifted.", "Redis.")
    project.write(
        {MEMORY: "- Prices are whole cents.\n" + "".join(f"- [rejected] {text}\n" for text in dead)}
    )
    before = tracked.all_items(repo)

    [said] = editing.record_decisions(repo, [decision], {before[0].id: "Floats again"})

    assert said.startswith("Added" if is_recorded else "Not recorded")
    after = tracked.all_items(repo)
    assert (after[:4], [item.text for item in after[4:]]) == (before, [decision] * is_recorded)


def test_a_kill_leaves_nothing_in_the_working_tree_and_old_drafts_are_removed(project, repo, monkeypatch):
    project.write({".dual-brain/verdicts/.a-reject-1.json.12.345": "{", ".dual-brain/.MEMORY.md.12.345": "-"})
    project.write({".dual-brain/.notes": "Mine."})
    sync.update(repo)
    monkeypatch.setattr("pathlib.Path.replace", lambda *paths: None)  # as if killed just before

    editing.add(repo, "Lost.", "decision")

    assert [path.name for path in project.state()] == [".notes"]


@pytest.mark.parametrize(
    ("first", "second"),
    [("prices", "pricing"), ("validation", "validateInput"), ("URLs", "url"), ("retries", "retry")],
)
def test_forms_of_a_word_meet(first, second):
    assert stems(first) & stems(second)
