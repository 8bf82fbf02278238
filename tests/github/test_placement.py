"""A suggestion gives exactly the file that the test proved, or is not offered."""

import pytest

from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import Settings
from dual_brain_gate.core.deadline import Deadline
from dual_brain_gate.core.finding import Edit, Finding
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.github.placement import Spot, suggestion_for
from dual_brain_gate.redact import Redactor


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
def test_a_suggestion_replaces_whole_lines(project, text, old, new, expected):
    project.stage({"file.txt": text})
    repo = Repository(project.root, project.env)
    job = Job(repo, changes.staged(repo), Settings(), Deadline(60), Redactor("hidden-value-1"))
    finding = Finding("correctness", "", "file.txt", "", edits=(Edit("file.txt", old, new),), proof="fixed")

    assert suggestion_for(job, finding) == expected
