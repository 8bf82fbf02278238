"""Whether the tests that come with a bug fix would have caught the bug."""

from collections.abc import Sequence

from dual_brain_gate import syntax
from dual_brain_gate.checks.regressions import line_of
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.core.finding import Confirmation, Finding, Trial
from dual_brain_gate.core.phrases import some
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.proof import anchor, intent
from dual_brain_gate.proof.related import RelatedTests
from dual_brain_gate.proof.runners.base import TestResult

ORIGIN = "fix-tests"


def try_without_fix(job: Job, related: RelatedTests) -> Evidence:
    """Runs the change's own passing tests on the base. The related tests must have run."""
    change = job.change
    tests_as_now = {
        path: job.repo.read_one(change.new_tree, path)
        for file in change.files
        for path in filter(paths.is_test, (file.old_path, file.path))
        if file.content != "symlink"
    }
    own: list[TestResult] = []
    without: dict[str, TestResult] = {}
    for runner, results in tuple(related.results.items()):
        passing = (
            test for test in results.values() if test.outcome == "passed" and test.path in tests_as_now
        )
        if tests := [test for test in passing if intent.is_written_by(change, test)]:
            own += tests
            without |= related.rerun(runner, tests, change.base_tree, tests_as_now)
            if failing := [test for test in tests if _shows_bug(without[test.id])]:
                without |= related.rerun(runner, failing, change.base_tree, tests_as_now)  # or it was flaky
    if catching := [test for test in own if _shows_bug(without[test.id])]:
        evidence = f"{some([test.id for test in catching])}: {without[catching[0].id].message}"
        claim = "The change's own tests fail without the fix, and pass with it."
        return Evidence(confirmed=(Confirmation(claim, evidence),))
    if undecided := [test for test in own if without[test.id].outcome != "passed"]:
        why = without[undecided[0].id].message or "it gave no result"
        note = f"{undecided[0].id} does not run without the fix ({why}), so it does not show the bug."
        return Evidence(notes=(note,))
    added = [test for test in own if _is_new(job, test)]
    return Evidence(findings=(_finding(job, added),) if added else ())


def _shows_bug(result: TestResult) -> bool:
    return result.outcome in ("assertion", "crash")


def _is_new(job: Job, test: TestResult) -> bool:
    """An edited test may only have followed the code."""
    file = job.change.file(test.path)
    assert file
    if test.definition:
        return all(each.name != test.definition for each in syntax.definitions(file.old_path, file.old_text))
    last_words = " ".join(test.name.split()[-3:])
    return any(last_words in line for line in file.added_lines().values()) and last_words not in file.old_text


def _finding(job: Job, tests: Sequence[TestResult]) -> Finding:
    finding = Finding(
        "coverage",
        "The new tests also pass without the fix",
        tests[0].path,
        quote="",
        pattern="test-passes-without-fix",
        detail="They would not notice if the bug came back. Add one with the input that used to go wrong.",
        origin=ORIGIN,
        proof="inconclusive",
        trial=Trial(
            f"On the code as it was before, these pass: {some([t.id for t in tests])}.", at_base="passes"
        ),
    )
    return anchor.place_at(job, finding, line_of(job, tests[0]))
