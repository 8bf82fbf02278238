"""Behaviour that the author plainly chose. A test that objects to it raises a question, not a defect."""

import re
from collections.abc import Sequence

from dual_brain_gate import syntax
from dual_brain_gate.core import paths
from dual_brain_gate.core.change import Change, split_lines
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.proof.runners.base import TestResult
from dual_brain_gate.syntax import bare

_RAISES = r"(^|[:{;)]|\belse\b)\s*(raise\b|throw\b|assert\b|panic\b|unreachable!)"


def by_new_raise(change: Change, failures: Sequence[TestResult]) -> str:
    places = [(failure.raised_in, failure.raised_at) for failure in failures]
    if not all(_is_new_raise(change, *place) for place in places):
        return ""
    return "The change raises this on purpose, at {}:{}.".format(*places[0])


def _is_new_raise(change: Change, path: str, number: int) -> bool:
    file = change.file(path)
    line = file.added_lines().get(number, "").strip() if file else ""
    if not file or not re.search(_RAISES, line):
        return False
    # One that was only moved or indented is no new choice.
    before, after = ([each.strip() for each in split_lines(text)] for text in (file.old_text, file.new_text))
    return after.count(line) > before.count(line)


def by_own_tests(change: Change, finding: Finding, broken: Sequence[TestResult]) -> str:
    """The fix would break a test that the change wrote, or such a test makes the very same call."""
    for test in broken:
        if is_written_by(change, test):
            return f"The change's own test {test.id} expects this behaviour."
    calls = _calls(finding.test, finding.definition)
    for file in change.files:
        if paths.is_test(file.path) and calls & _calls(
            "\n".join(file.added_lines().values()), finding.definition
        ):
            return f"The change's own tests, in {file.path}, make the same call."
    return ""


def by_rewritten_test(change: Change, finding: Finding) -> str:
    """Too weak to overrule a working fix: the change gives up what a test expected of this function."""
    call = rf"\b{re.escape(bare(finding.definition))}\("
    for file in change.files:
        if finding.definition and paths.is_test(file.path):
            kept = "".join(file.new_text.split())
            removed = (line for hunk in file.hunks for line in hunk.removed if re.search(call, line))
            if any("".join(line.split()) not in kept for line in removed):
                return f"The change rewrites what {file.path} expects of `{finding.definition}`."
    return ""


def is_written_by(change: Change, test: TestResult) -> bool:
    """Whether the change adds or edits this test. Where that cannot be told, any edit of its file counts."""
    file = change.file(test.path)
    if file is None or not file.hunks:
        return False
    found = [d for d in syntax.definitions(file.path, file.new_text) if d.name == test.definition]
    if not found:
        return True
    # Not by hunks: deleting a neighbour touches a test without changing it.
    code = "".join("".join(split_lines(file.new_text)[found[-1].first - 1 : found[-1].last]).split())
    old_lines = split_lines(file.old_text)
    return not any(
        code == "".join("".join(old_lines[old.first - 1 : old.last]).split())
        for old in syntax.definitions(file.old_path, file.old_text)
        if old.name == test.definition
    )


def _calls(code: str, definition: str) -> set[str]:
    name = bare(definition)
    found = re.findall(rf"\b{re.escape(name)}\((?:[^()]|\([^()]*\))+\)", code) if name else []
    # With a variable for an argument, the same text need not be the same call.
    literal = (call for call in found if re.search(r"""\b\d|['"]|\[\]|\{\}""", call[len(name) :]))
    return {"".join(call.replace("'", '"').split()) for call in literal}
