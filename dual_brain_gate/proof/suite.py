"""Questions about a project's own tests: whether any can run here, and which the change itself wrote."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from dual_brain_gate.domain.change import Change, split_lines
from dual_brain_gate.domain.codebase import Runner, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Untried
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.workspace import Workspace

_CHECKS = ("assert", "expect(", "test(", "Test", "should", "must_")
_MAX_CANDIDATES = 100


def test_files(workspace: Workspace, runner: Runner, sources: Sequence[str], tree: str) -> Iterator[str]:
    """This runner's, those closest to the sources first. A folder of tests also holds files that are none."""
    listing, closest = workspace.files(tree), dict.fromkeys(runner.related(sources))
    yield from _own(workspace, runner, (path for path in closest if path in listing))
    others = runner.related(list(islice(_checking(workspace, runner), _MAX_CANDIDATES)))
    yield from _own(workspace, runner, (path for path in others if path in listing and path not in closest))


def uncollected(workspace: Workspace, runner: Runner) -> Untried | None:
    """For a project whose tests are written for another runner, or named in a way that the gate misses."""
    files = list(islice(_checking(workspace, runner), _MAX_CANDIDATES))
    if not files or runner.related(files):
        return None
    cause = f"{runner.name} finds no test in {some(files)}."
    remedy = "If another runner runs them, name its `command` under `projects` in the config."
    return Untried(files[0], "the project's tests", cause, "runner", remedy)


def _checking(workspace: Workspace, runner: Runner) -> Iterator[str]:
    """This project's files that look like tests."""
    matches = workspace.grep(_CHECKS, "-m1", globs=[":(icase)*test*", "*spec*"])
    return _own(workspace, runner, (match.path for match in matches if is_test(match.path)))


def _own(workspace: Workspace, runner: Runner, paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        with suppress(CannotRunError):
            if workspace.bench.runner_for(path) is runner:
                yield path


def shows_life(results: Iterable[TestResult]) -> bool:
    return any(result.outcome in ("passed", "assertion") for result in results)


def trouble_of(run: TestRun, path: str) -> TestResult:
    """The first result that says what went wrong, or else the runner's own last word, laid on `path`."""
    lines = [line.strip() for line in run.output.split("\n") if line.strip()]
    errors = [line for line in lines if re.match(r"(E +)?[\w.]+\.[A-Z]\w+: |.*rror", line)]
    said = (errors or lines or ["it gave no result"])[-1]
    own = TestResult(path, "", "broken", said, run.output)
    return next((result for result in run.results if result.message), own)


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
