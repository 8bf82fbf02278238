"""MEMORY.md as people type it."""

import re
from collections import Counter
from datetime import date

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dual_brain_gate.memory import editing, tracked
from dual_brain_gate.memory.items import TIERS, TYPES, new_item
from dual_brain_gate.memory.sync import compact
from dual_brain_gate.memory.tracked import parse
from tests.memory.helpers import MEMORY, listed

TODAY = date(2026, 6, 1)
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)
PLAIN = """\
# Project Memory

## Hot Memory

- [decision][refs:3] Prices are whole cents.

## Cold Memory

- [constraint][owner:billing] Invoices are kept for ten years.

## Archived Decisions

- [rejected] A café surcharge.
"""
ITEMS = [
    ("hot", "decision", "Prices are whole cents.", 3),
    ("cold", "constraint", "Invoices are kept for ten years.", 0),
    ("archived", "rejected", "A café surcharge.", 0),
]
FORMS = {
    "CRLF and a BOM": ("\ufeff" + PLAIN.replace("\n", "\r\n")).encode(),
    "decomposed accents": PLAIN.replace("é", "e\u0301").encode(),
    "UTF-16": PLAIN.encode("utf-16"),
    "heading case": PLAIN.replace("Hot Memory", "HOT memory:").replace("## Cold Memory", "### cold").encode(),
    "underlined headings": re.sub(r"## (.*)", r"\1\n-----", PLAIN).encode(),
    "bold headings": re.sub(r"## (.*)", r"**\1**", PLAIN).encode(),
    "stars": PLAIN.replace("- [", "  * [").encode(),
    "numbers and spaced tags": PLAIN.replace("- [", "1. [").replace("][refs:", "] [Refs: ").encode(),
    "wrapped lines": PLAIN.replace(" whole", "\n  whole").replace(" for ten", "\nfor ten").encode(),
    "no last newline": PLAIN.rstrip().encode(),
    "examples": (PLAIN + "\n```\n## Hot Memory\n- [decision] No.\n```\n<!--\n- Nor this.\n-->\n").encode(),
}


def summary(repo):
    return [(item.tier, item.type, item.text, item.refs) for item in tracked.all_items(repo)]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_opens_and_survives_a_rewrite(project, repo, form):
    project.write({MEMORY: FORMS[form]})

    editing.add(repo, "Stock is counted nightly.", "decision", "hot")

    assert summary(repo) == [ITEMS[0], ("hot", "decision", "Stock is counted nightly.", 0), *ITEMS[1:]]
    editing.forget(repo, ["counted nightly"])
    assert (project.root / MEMORY).read_bytes() == FORMS[form]


def test_the_untiered_form_counts_as_warm_and_takes_its_types_from_the_headings(project, repo):
    old = "# Memory\n\nAsk in the channel.\n\n## Active Constraints\n\n- No downtime.\n\n"
    old += "## Cold start decisions\n"
    old += "- Cache the index.\n  - even on laptops\n\n"
    old += "## Rejected Alternatives\n- Polling.\n\n## Open Questions\n\n-\n"
    project.write({MEMORY: old})

    editing.add(repo, "Use UTC.", "decision")

    assert summary(repo) == [
        ("warm", "note", "Ask in the channel.", 0),
        ("warm", "constraint", "No downtime.", 0),
        ("warm", "decision", "Cache the index. - even on laptops", 0),
        ("warm", "rejected", "Polling.", 0),
        ("warm", "decision", "Use UTC.", 0),
    ]
    assert project.read(MEMORY).startswith(old)


@pytest.mark.parametrize("command", [("list",), ("sync",), ("add", "More.")])
def test_conflict_markers_get_a_message_and_the_file_is_left_alone(project, command):
    text = "## Hot Memory\n<<<<<<< HEAD\n- Ours.\n=======\n- Theirs.\n>>>>>>> other\n"
    project.write({MEMORY: text})

    result = project.gate("memory", *command)

    assert result.code == 2
    assert "MEMORY.md:2 has a merge conflict marker" in result.err
    assert project.read(MEMORY) == text


def test_a_file_of_a_later_format_is_read_but_not_changed(project):
    text = "<!-- dual-brain-gate format 2 -->\n- [decision] Prices are whole cents.\n"
    project.write({MEMORY: text})

    assert len(listed(project)["items"]) == 1
    assert "newer dual-brain-gate" in project.gate("memory", "add", "More.").err
    assert project.read(MEMORY) == text


def test_a_symlink_out_of_the_repository_is_neither_read_nor_written(project):
    private = project.home / "diary.md"
    private.write_text("- Private.\n")
    (project.root / ".dual-brain").mkdir()
    (project.root / MEMORY).symlink_to(private)

    assert "leads out of the working tree" in project.gate("memory", "list").err
    assert project.gate("memory", "add", "More.").code == 2
    assert private.read_text() == "- Private.\n"


words = st.lists(
    st.sampled_from(["Prices", "cents", "not", "`a.b()`", "naïve", "価格", "x[0]", "2"]), min_size=1
)
sentences = words.map(" ".join)
days = st.dates(date(2024, 1, 1), TODAY).map(str)
tags = st.lists(
    st.sampled_from([f"[{name}]" for name in (*TYPES[:6], "gotcha", "owner:ops", "pinned", "refs:many")])
    | st.integers(0, 5).map("[refs:{}]".format)
    | days.map("[last_referenced:{}]".format),
    max_size=3,
).map("".join)
items = st.builds(
    "{}{} {}{}".format,
    st.sampled_from(["- ", "* ", "+ ", "3. ", " - "]),
    tags,
    sentences,
    st.sampled_from(["", "\n   wrapped on", "\n    - a detail", "\n\n    a second paragraph"]),
)
others = st.sampled_from(
    [
        *(
            "## Hot Memory",
            "## warm memory",
            "# COLD",
            "## Archived Decisions",
            "### Billing",
            "## Vocabulary",
        ),
        *("", "", "---", "```\n- code\n```", "<!-- a remark -->", "| a | table |", "-"),
    ]
)
files = st.builds(
    lambda lines, ending, last: ("\n".join(lines) + last).replace("\n", ending),
    st.lists(items | items | others | sentences, max_size=14),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n"]),
)


@SEEDED
@given(files | st.text())
def test_reading_and_writing_changes_no_character(text):
    document = parse(text)

    assert document.render() == text
    assert document.with_items(document.items).render() == text


@SEEDED
@given(files, sentences, st.sampled_from(TIERS))
def test_adding_an_item_keeps_every_other_as_it_was(text, sentence, tier):
    document, new = parse(text), new_item(sentence, "decision", tier, TODAY)

    after = document.with_items([*document.items, new]).items

    def facts(items):
        return Counter((item.tier, item.type, item.tags, item.text) for item in items)

    assert facts(after) == facts([*document.items, new])


@SEEDED
@given(files)
@example("- Twice\n- Wrapped\non\n- Twice\n---")
@example("- [last_referenced:2024-01-01] Down\n# COLD\n- [refs:1][last_referenced:2026-06-01] Up")
def test_compaction_loses_no_words_or_tags_and_settles_at_once(text):
    before = parse(text)

    items, changes = compact(before.items, TODAY)
    after = before.with_items(items)

    def unknown_tags(document):
        return {tag for tag in ("[gotcha]", "[owner:ops]", "[pinned]") if tag in document.render()}

    assert {item.id for item in after.items} == {item.id for item in before.items}
    assert unknown_tags(after) == unknown_tags(before)
    assert bool(changes) == (after.render() != text)
    assert compact(after.items, TODAY)[1] == []
