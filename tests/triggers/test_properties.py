"""Seeded properties, over generated programs."""

import black
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from dual_brain_gate import triggers
from dual_brain_gate.domain.change import Change, FileChange, split_lines
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.diff import hunks_between
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store.tasks import Task
from dual_brain_gate.workspace import Workspace
from tests.support.project import Project

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
NAMES, NUMBERS, OPERATORS = ("alpha", "beta", "gamma"), ("1", "2", "30"), ("+", "-", "*", "/")
STRINGS = ('"a b"', '"a  b"', '"c"')
FAMILIES = (NAMES, NUMBERS, OPERATORS, STRINGS)
PROGRAMS = {
    "a.py": ("def _work():\n", "    emit({})\n", ""),
    "a.js": ("function work() {\n", "  emit({});\n", "}\n"),
    "a.tsx": ("function work(): void {\n", "  emit({});\n", "}\n"),
    "a.go": ("package a\nfunc work() {\n", "\temit({})\n", "}\n"),
    "a.rs": ("fn work() {\n", "    emit({});\n", "}\n"),
    "A.java": ("class A { void work() {\n", "    emit({});\n", "} }\n"),
}
expressions = st.recursive(
    st.sampled_from(NAMES + NUMBERS + STRINGS).map(lambda token: [token]),
    lambda inner: st.one_of(
        st.builds(lambda a, op, b: ["(", *a, op, *b, ")"], inner, st.sampled_from(OPERATORS), inner),
        st.builds(lambda name, a, b: [name, "(", *a, ",", *b, ")"], st.sampled_from(NAMES), inner, inner),
    ),
    max_leaves=6,
)
bodies = st.lists(expressions, min_size=1, max_size=8)


@pytest.fixture(scope="module")
def decide(tmp_path_factory):
    """In this process, for speed, and so without a commit for each example."""
    project = Project(tmp_path_factory.mktemp("properties"))
    repo = Repository(project.root, project.env)
    tree = project.git("write-tree")

    def run(path, old, new):
        hunks = hunks_between(split_lines(old), split_lines(new))
        file = FileChange(path, path, "modified", "100644", "100644", "text", old, new, hunks)
        workspace = Workspace(repo, Change("staged", tree, tree, (file,)), Settings(), Deadline(60))
        return triggers.decide(workspace, Request(), Task())

    yield run
    repo.close()


def program(path, body, gap=""):
    """`gap` goes after each opening bracket and comma, where every language allows a line break."""
    head, statement, tail = PROGRAMS[path]
    rows = ("".join(token + gap * (token in "(,") for token in tokens) for tokens in body)
    return head + "".join(map(statement.format, rows)) + tail


@st.composite
def edits(draw):
    """A body, the same with one token replaced, and that token."""
    body = draw(bodies)
    row = draw(st.integers(0, len(body) - 1))
    at = draw(st.sampled_from([i for i, token in enumerate(body[row]) if token not in "(),"]))
    family = next(family for family in FAMILIES if body[row][at] in family)
    token = draw(st.sampled_from([other for other in family if other != body[row][at]]))
    return body, [*body[:row], [*body[row][:at], token, *body[row][at + 1 :]], *body[row + 1 :]], token


@seeded
@given(st.sampled_from(list(PROGRAMS)), edits(), st.sampled_from(["", " ", "\n  "]))
def test_a_changed_token_is_never_called_formatting(decide, path, edit, gap):
    before, after, _ = edit
    assert decide(path, program(path, before), program(path, after, gap)).decision.rule not in (
        "formatting",
        "comments",
    )


@seeded
@given(st.sampled_from(list(PROGRAMS)), bodies, st.sampled_from([" ", "\n", "\n\n\t"]))
def test_layout_alone_is_always_formatting(decide, path, body, gap):
    assert decide(path, program(path, body), program(path, body, gap) + "\n").decision.rule == "formatting"


@seeded
@given(st.sampled_from(list(PROGRAMS)), edits(), st.sampled_from([" ", "\n  "]))
def test_reformatting_never_changes_a_decision(decide, path, edit, gap):
    before, after, _ = edit
    plain = decide(path, program(path, before), program(path, after)).decision
    reformatted = decide(path, program(path, before), program(path, after, gap)).decision
    assert (plain.action, plain.rule) == (reformatted.action, reformatted.rule)


@settings(seeded, max_examples=40)
@given(edits(), st.integers(12, 88), st.booleans())
def test_nor_does_black(decide, edit, width, is_sensitive):
    before, after = (program("a.py", body) for body in edit[:2])
    after += "    eval(alpha)\n" * is_sensitive
    formatted = black.format_str(after, mode=black.Mode(line_length=width))
    assume(formatted != after)
    assert decide("a.py", before, formatted).decision.rule == decide("a.py", before, after).decision.rule
