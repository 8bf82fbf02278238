"""What a reviewer may change: which files its edits touch, and where its test goes."""

import re

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import Change, FileChange, split_lines
from dual_brain_gate.domain.codebase import TestResult
from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Claim, Edit, Place
from dual_brain_gate.git.diff import hunks_between
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace

# These decide what is checked, or run outside the sandbox once a patch is applied.
PROTECTED = (
    paths.GATE_FOLDER, ".github", ".gitlab-ci.yml", ".husky", ".githooks", ".pre-commit-config.yaml",
    ".gitattributes", ".gitmodules", ".envrc", "pytest.ini", "tox.ini", "sitecustomize.py", "*.pth",
    "build.rs",
)  # fmt: skip
_NEAR = 60  # lines from the quote


def vet_edits(workspace: Workspace, claim: Claim) -> tuple[tuple[Edit, ...], dict[str, bytes]]:
    """The edits, each naming one place, and the files that they give. Raises EditError."""
    for edit in claim.edits:
        if paths.matches(edit.path, PROTECTED) or workspace.is_private(edit.path):
            raise EditError(f"The edits change {edit.path}, which only a person may change.")
        if PLACEHOLDER in edit.old + edit.new:
            raise EditError("The edits cover a line with a redacted secret.")
    edits = tuple(_pin(workspace, claim.place, edit) for edit in claim.edits if edit.old != edit.new)
    files = edited_files(workspace.repo, workspace.change.new_tree, edits)
    changed = [path for path, data in files.items() if data != workspace.read_bytes(path)]
    if all(map(is_test, changed)):
        raise EditError("The edits change only tests." if changed else "The edits change nothing.")
    for path in changed:
        old, new = workspace.read(path), decode_text(files[path]) or ""
        if (problem := syntax.syntax_error(path, new)) and not syntax.syntax_error(path, old):
            raise EditError(f"With the edits, {path} does not parse: line {problem.line}, {problem.message}.")
        if _touches_an_earlier_test(workspace.change.file(path), path, old, new):
            raise EditError(
                f"The edits change {path}, and a fix may correct only a test that this change adds."
            )
    return edits, files


def is_written_by(change: Change, test: TestResult) -> bool:
    """Whether the change adds or edits this test. Where that cannot be told, any edit of its file counts."""
    file = change.file(test.path)
    if file is None or not file.hunks:
        return False
    # Not by hunks: deleting a neighbour touches a test without changing it.
    now = _bodies(file.path, file.new_text, test.definition)
    return not now or now[-1] not in _bodies(file.old_path, file.old_text, test.definition)


def is_new_test(change: Change, test: TestResult) -> bool:
    file = change.file(test.path)
    if file is None or test.definition:
        return file is not None and not _bodies(file.old_path, file.old_text, test.definition)
    last_words = " ".join(test.name.split()[-3:])
    return any(last_words in line for line in file.added_lines().values()) and last_words not in file.old_text


def _bodies(path: str, text: str, name: str) -> list[str]:
    """In a source file, only the lines that are tests: a function's doctest is not the function."""
    lines, inline = split_lines(text), [] if is_test(path) else syntax.inline_tests(path, text)
    spans = [(each.first, each.last) for each in syntax.definitions(path, text) if each.name == name]
    bodies = []
    for first, last in [(1, len(lines))] if inline and not name else spans:
        parts = [(a, b) for a, b in inline if first <= a and b <= last] or [(first, last)]
        bodies.append("".join(word for a, b in parts for line in lines[a - 1 : b] for word in line.split()))
    return bodies


def _touches_an_earlier_test(file: FileChange | None, path: str, old: str, new: str) -> bool:
    """Whether going from `old` to `new` alters test code, other than lines of a test that the change adds."""
    lines = split_lines(old)
    tests = [(1, len(lines) + 1)] if is_test(path) else syntax.inline_tests(path, old)
    if len(syntax.inline_tests(path, new)) != len(syntax.inline_tests(path, old)) or (tests and not old):
        return True
    hunks = file.hunks if file else ()
    added = {n for h in hunks if not h.removed for n in range(h.new_start, h.new_start + len(h.added))}
    earlier = {each.name for each in syntax.definitions(file.old_path, file.old_text)} if file else set()

    def is_new(line: int) -> bool:
        around = syntax.enclosing(path, old, line)
        return line in added and not (around and around.kind == "function" and around.name in earlier)

    return any(
        not is_new(line) and any(first + (not hunk.removed) <= line <= last for first, last in tests)
        for hunk in hunks_between(lines, split_lines(new))
        for line in range(hunk.old_start, hunk.old_start + max(len(hunk.removed), 1))
    )


def _pin(workspace: Workspace, place: Place, edit: Edit) -> Edit:
    """Old text that stands more than once means the place nearest the quote; add lines until it says so."""
    text = workspace.read(edit.path).replace("\r\n", "\n")
    if edit.path != place.path or not edit.old or text.count(edit.old) < 2:
        return edit
    around = syntax.enclosing(edit.path, text, place.line)

    def distance(start: int) -> tuple[bool, int]:
        first = text.count("\n", 0, start) + 1
        is_outside = around is not None and not around.first <= first <= around.last
        return is_outside, max(first - place.line, place.line - first - edit.old.count("\n"), 0)

    start, rival, *_ = sorted(
        (match.start() for match in re.finditer(re.escape(edit.old), text)), key=distance
    )
    if distance(start) == distance(rival) or distance(start)[1] > _NEAR:
        return edit
    first, end = start, start + len(edit.old)
    while first > 0 and text.count(text[first:end]) > 1:
        first = text.rfind("\n", 0, first - 1) + 1
    lead = text[first:start]
    return Edit(edit.path, lead + edit.old, lead + edit.new) if workspace.redact(lead) == lead else edit
