"""What a reviewer may change: which files its edits touch, and where its test goes."""

import posixpath
import re
from collections.abc import Collection
from itertools import count

from dual_brain_gate import syntax
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.core.change import split_lines
from dual_brain_gate.core.finding import Edit, Finding
from dual_brain_gate.errors import EditError
from dual_brain_gate.git.edits import editable_bytes, edited_files
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.proof.runners.base import Runner
from dual_brain_gate.redact import PLACEHOLDER

# These decide what is checked, or run outside the sandbox once a patch is applied.
_PROTECTED = (
    paths.GATE_FOLDER, ".github", ".gitlab-ci.yml", ".husky", ".githooks", ".pre-commit-config.yaml",
    ".gitattributes", ".gitmodules", ".envrc", "pytest.ini", "tox.ini", "sitecustomize.py", "*.pth",
    "build.rs",
)  # fmt: skip


def vet_edits(job: Job, finding: Finding) -> tuple[tuple[Edit, ...], dict[str, bytes]]:
    """The edits, each naming one place, and the files that they give. Raises EditError."""
    tree = job.change.new_tree
    for edit in finding.edits:
        if paths.is_test(edit.path):
            raise EditError(f"The edits change {edit.path}, and a fix may not touch a test.")
        if paths.matches(edit.path, _PROTECTED):
            raise EditError(f"The edits change {edit.path}, which only a person may change.")
        if PLACEHOLDER in edit.old + edit.new:
            raise EditError("The edits cover a line with a redacted secret.")
    edits = tuple(_pin(job, finding, edit) for edit in finding.edits if edit.old != edit.new)
    files = edited_files(job.repo, tree, edits)
    if all(data == editable_bytes(job.repo, tree, path) for path, data in files.items()):
        raise EditError("The edits change nothing.")
    for path, data in files.items():
        old, new = job.repo.read(tree, path) or "", decode_text(data) or ""
        problem = syntax.syntax_error(path, new)
        if problem and not syntax.syntax_error(path, old):
            raise EditError(f"With the edits, {path} does not parse: line {problem.line}, {problem.message}.")
        if _inline_tests(path, old) != _inline_tests(path, new):
            raise EditError(f"The edits change the tests in {path}, and a fix may not touch a test.")
    return edits, files


def _inline_tests(path: str, text: str) -> list[list[str]]:
    lines = split_lines(text.replace("\r\n", "\n"))
    return [lines[first - 1 : last] for first, last in syntax.inline_tests(path, text)]


def _pin(job: Job, finding: Finding, edit: Edit) -> Edit:
    """Old text that stands more than once means the place at the finding; add lines until it says so."""
    text = (job.repo.read(job.change.new_tree, edit.path) or "").replace("\r\n", "\n")
    if edit.path != finding.path or not edit.old or text.count(edit.old) < 2:
        return edit
    height = edit.old.count("\n") + len(split_lines(finding.source))
    starts = [match.start() for match in re.finditer(re.escape(edit.old), text)]
    near = [start for start in starts if abs(text.count("\n", 0, start) + 1 - finding.line) < height]
    if len(near) != 1:
        return edit
    start, end = near[0], near[0] + len(edit.old)
    first = start
    while first > 0 and text.count(text[first:end]) > 1:
        first = text.rfind("\n", 0, first - 1) + 1
    lead = text[first:start]
    return Edit(edit.path, lead + edit.old, lead + edit.new) if job.redact(lead) == lead else edit


def place_test(job: Job, runner: Runner, finding: Finding, taken: Collection[str]) -> str:
    """A path that the runner collects and that overwrites nothing. Raises EditError."""
    if finding.test_path and not paths.is_inside(finding.test_path):
        raise EditError(f"The test's path, {finding.test_path}, is outside the working tree.")
    wanted = runner.test_path(finding.test_path, finding.path)
    if paths.matches(wanted, _PROTECTED):
        raise EditError(f"A test may not be put at {wanted}.")
    for attempt in count(1):
        path = wanted if attempt == 1 else _numbered(wanted, attempt)
        existing = editable_bytes(job.repo, job.change.new_tree, path)
        is_applied = (
            existing is not None and existing.split() == finding.test.encode(errors="replace").split()
        )
        if path not in taken and (existing is None or is_applied):
            break
    return path


def _numbered(path: str, number: int) -> str:
    """The number goes before the ending that marks a test: a_2_test.go, a_2.test.js, test_a_2.py."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, re.sub(r"(_test|_spec|Tests?)?\.|$", rf"_{number}\g<0>", name, count=1))
