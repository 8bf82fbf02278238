"""A suggestion gives exactly the file that the test proved, or is not offered."""

import pytest

from dual_brain_gate.domain.findings import Claim, Edit, Finding, Place, Proof
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.frontends.github.posting import Spot, suggestion_for
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.workspace import Workspace


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        (b"a\nb\nc\n", "b", "x\ny", Spot(2, 2, "x\ny\n")),
        (b"a\nb\nc\n", "b\n", "", Spot(2, 2, "")),
        (b"a\nb\nc\n", "b\n", "b\nb\n", Spot(2, 2, "b\nb\n")),
        (b"a\nb\nc\n", "a", "x\na", Spot(1, 1, "x\na\n")),
        (b"a\nb\nc\n", "c\n", "c\nx\n", Spot(3, 3, "c\nx\n")),
        (b"a\nb\nc", "c", "x", Spot(3, 3, "x\n")),
        (b"a\nb\nc\n", "b", "", None),
        (b"a\r\nb\r\nc\r\n", "b", "x", None),
        (b"a\nb # \xe9\nc\n", "b", "x", None),
        (b"a\nb hidden-value-1\nc\n", "b", "x", None),
    ],
)
def test_a_suggestion_replaces_whole_lines(project, monkeypatch, text, old, new, expected):
    project.stage({"file.txt": text})
    monkeypatch.setenv("SHOP_TOKEN", "hidden-value-1")
    repo = Repository(project.root, project.env)
    workspace = Workspace(repo, changes.staged(repo), Settings(), Deadline(60))
    finding = Finding(
        Proof(Claim("correctness", "", Place("file.txt"), edits=(Edit("file.txt", old, new),)), "fixed")
    )

    assert suggestion_for(workspace, finding) == expected
