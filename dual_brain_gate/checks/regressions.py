"""A regression is a test, unchanged since base, that passed there and fails now."""

from collections import defaultdict
from collections.abc import Sequence

from dual_brain_gate import syntax
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.core.finding import Confirmation, Finding, Trial, digest
from dual_brain_gate.core.phrases import some
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.proof import anchor, intent
from dual_brain_gate.proof.prover import how_to_equip
from dual_brain_gate.proof.related import RelatedTests
from dual_brain_gate.proof.runners.base import Runner, TestResult, TestRun
from dual_brain_gate.proof.snapshot import AS_IS, Overlay
from dual_brain_gate.syntax import bare

ORIGIN = "regression"


def find_regressions(job: Job, related: RelatedTests) -> Evidence:
    related.cover(path for file in job.change.files for path in (file.path, file.old_path))
    evidence = Evidence(notes=tuple(related.troubles), provisional=bool(related.troubles))
    for runner, results in tuple(related.results.items()):
        evidence = evidence.merge(_judge(job, related, runner, list(results.values())))
    stops = (_stop_finding(job, related, runner, files, run) for runner, files, run in tuple(related.stopped))
    evidence = evidence.merge(Evidence(findings=tuple(filter(None, stops))))
    if related.unfinished:
        ran = sum(map(len, related.results.values()))
        note = (
            f"The related tests ran out of budget: {ran} ran, not all of {some(related.unfinished)}."
            " Raise `test_budget` in the config to run the rest."
        )
        evidence = evidence.merge(Evidence(notes=(note,)))
    return evidence


def _judge(job: Job, related: RelatedTests, runner: Runner, results: list[TestResult]) -> Evidence:
    failing = [result for result in results if result.failed]
    uncompiled = [test for test in failing if _is_compile_error(test)]
    own = [test for test in failing if _is_own(job, test)]
    suspects = [test for test in failing if test not in (*own, *uncompiled)]
    regressed = _regressed(job, related, runner, suspects)
    if regressed and (old_tests := _tests_at_base(job)):
        # An edited fixture or table can turn an untouched test red: that is the author's test-first work.
        blamed = _still(related, runner, regressed, job.change.new_tree, passing=False, overlay=old_tests)
        own += [test for test in regressed if test not in blamed]
        regressed = blamed

    # A new row in a table of cases is a test that the base does not have at all.
    if in_edited := [
        test for test in suspects if test not in (*regressed, *own) and job.change.file(test.path)
    ]:
        before = related.rerun(runner, in_edited, job.change.base_tree)
        own += [test for test in in_edited if before[test.id].outcome == "skipped"]

    known = _faults_of_the_setup(job, related, runner, own, failing)
    own = [test for test in own if test.message not in known]

    uncompiled = _compiled_at_base(job, related, runner, uncompiled)

    notes = []
    if excused := [test.id for test in failing if test not in (*regressed, *own, *uncompiled)]:
        notes.append(f"Not held against this change, being flaky or not passing before it: {some(excused)}.")
    if lacking := [result for result in results if result.outcome == "environment"]:
        notes.append(
            f"Could not run {some([test.id for test in lacking])} ({lacking[0].message})."
            f" {how_to_equip(lacking[0].path)}"
        )
    passed = [result.path for result in results if result.outcome == "passed"]
    confirmed = Confirmation(
        "Related tests pass.", f"{runner.name}: {len(passed)} passed in {some(list(dict.fromkeys(passed)))}"
    )
    return Evidence(
        findings=(
            *(_compile_finding(job, test) for test in {test.raised_in: test for test in uncompiled}.values()),
            *_findings(job, regressed, is_regression=True),
            *_findings(job, own, is_regression=False),
        ),
        confirmed=(confirmed,) if passed and not failing else (),
        notes=tuple(notes),
        provisional=bool(lacking),
    )


def _is_own(job: Job, test: TestResult) -> bool:
    """A file that the project's code keeps from loading is no test-first work, whoever edited it."""
    return bool(test.name or not test.raised_in) and intent.is_written_by(job.change, test)


def _is_compile_error(test: TestResult) -> bool:
    """The fault lies in the project's code, though none of that ran."""
    return test.outcome == "broken" and bool(test.raised_in) and not (test.name or test.ran_project)


def _compiled_at_base(
    job: Job, related: RelatedTests, runner: Runner, tests: list[TestResult]
) -> list[TestResult]:
    if not tests:
        return []
    files, change = [test.path for test in tests], job.change
    # With today's tests, since the base may have none that builds this code.
    overlay = {path: job.repo.read_one(change.new_tree, path) for path in files if paths.is_test(path)}
    before = related.run_whole(runner, files, change.base_tree, job.settings.test_timeout, overlay)
    unbuilt = {r.path for r in before.results if _is_compile_error(r) or r.outcome == "environment"}
    return [test for test in tests if test.path not in unbuilt and not before.timed_out]


def _compile_finding(job: Job, test: TestResult) -> Finding:
    finding = Finding(
        "correctness",
        f"{test.raised_in} does not compile after this change",
        test.raised_in,
        quote="",
        severity="high",
        pattern="regression",
        detail=test.message,
        origin=ORIGIN,
        established=True,
        proof="reproduced",
        trial=Trial(output=test.output, at_base="passes"),
    )
    return _for_this_commit(job, anchor.place_at(job, finding, test.raised_at), [test.message])


def _faults_of_the_setup(
    job: Job, related: RelatedTests, runner: Runner, own: list[TestResult], failing: list[TestResult]
) -> set[str]:
    """Messages that broke tests at base already, as when a fixture does not suit the installed pytest."""
    messages = {test.message for test in own if test.outcome == "broken" and test.message}
    alike = [test for test in failing if test.message in messages]
    before = related.rerun(runner, alike, job.change.base_tree) if alike else {}
    return {result.message for result in before.values() if result.outcome == "broken"} & messages


def _stop_finding(
    job: Job, related: RelatedTests, runner: Runner, files: Sequence[str], run: TestRun
) -> Finding | None:
    """Tests that ran to their end at base, and now hang or end the process, give no result to compare."""
    files = [path for path in files if not job.change.file(path)]
    allowed = job.test_budget(job.deadline.remaining)
    # Where the finished tests explain the time, the suite is merely long.
    if not files or (run.timed_out and sum(result.seconds for result in run.results) > allowed / 4):
        return None
    started = job.deadline.elapsed
    before = related.run_whole(runner, files, job.change.base_tree, allowed / 4 if run.timed_out else allowed)
    if not (before.finished and any(result.outcome == "passed" for result in before.results)):
        return None
    ample = min(allowed, 4 * (job.deadline.elapsed - started) + 1)
    now = related.run_whole(runner, files, job.change.new_tree, ample, _tests_at_base(job))
    if now.finished and not now.timed_out:
        return None
    what = "hang, or take several times as long" if now.timed_out else f"stop {runner.name} itself"
    finding = Finding(
        "correctness",
        f"Related tests ran to their end before this change, and now {what}",
        files[0],
        quote="",
        severity="high",
        pattern="regression",
        detail=f"Run {some(files)} to see where.",
        origin=ORIGIN,
        established=not now.timed_out,  # time also depends on what else the machine is doing
        proof="inconclusive" if now.timed_out else "reproduced",
        trial=Trial(output=now.output, at_base="passes"),
    )
    return _for_this_commit(job, anchor.place_at(job, finding, 1), files)


def _regressed(job: Job, related: RelatedTests, runner: Runner, tests: list[TestResult]) -> list[TestResult]:
    """Alternating between the trees, so that a flaky test has little chance to fit the pattern."""
    change = job.change
    # A moved test runs at base under its new name.
    moved: Overlay = {
        file.path: job.repo.read_one(change.base_tree, file.old_path)
        for file in change.files
        if file.status == "renamed" and paths.is_test(file.path)
    }
    for _ in range(2):
        tests = _still(related, runner, tests, change.base_tree, passing=True, overlay=moved)
        tests = _still(related, runner, tests, change.new_tree, passing=False)
    return tests


def _still(
    related: RelatedTests,
    runner: Runner,
    tests: list[TestResult],
    tree: str,
    passing: bool,
    overlay: Overlay = AS_IS,
) -> list[TestResult]:
    results = related.rerun(runner, tests, tree, overlay) if tests else {}
    return [t for t in tests if (results[t.id].outcome == "passed" if passing else results[t.id].failed)]


def _tests_at_base(job: Job) -> Overlay:
    return {
        file.path: job.repo.read_one(job.change.base_tree, file.old_path)
        for file in job.change.files
        if paths.is_test(file.path)
    }


def _findings(job: Job, tests: Sequence[TestResult], is_regression: bool) -> list[Finding]:
    """One finding a test file: one fault often fails dozens of tests."""
    by_file = defaultdict(list)
    for test in tests:
        by_file[test.path].append(test)
    return [_finding(job, failing, is_regression) for failing in by_file.values()]


def _finding(job: Job, failing: list[TestResult], is_regression: bool) -> Finding:
    first = failing[0]
    subject = some([test.name or test.path for test in failing], 1)
    if is_regression:
        title = f"{subject} passed before this change and now fail{'s' * (len(failing) == 1)}"
        detail = "Fix the code or, if the new behaviour is meant, update the test in the same commit."
    else:
        title = f"{subject}, written or edited in this change, fail{'s' * (len(failing) == 1)}"
        detail = "That is as it should be in a test-first commit."
    if len(failing) > 1:
        detail += f" Failing: {some([test.name for test in failing])}."
    finding = Finding(
        "correctness",
        title,
        first.path,
        quote="",
        severity="high" if is_regression else "low",
        pattern="regression" if is_regression else "failing-new-test",
        detail=detail,
        origin=ORIGIN,
        established=is_regression,
        proof="reproduced",
        trial=Trial(output=first.output or first.message, at_base="passes" if is_regression else "differs"),
    )
    return _for_this_commit(job, anchor.place_at(job, finding, line_of(job, first)), [t.id for t in failing])


def _for_this_commit(job: Job, finding: Finding, failing: Sequence[str]) -> Finding:
    """A rejection excuses these failures in this commit. It must not switch the test off for good."""
    return finding._replace(definition_digest=digest(job.change.base_commit, *sorted(failing))[:16])


def line_of(job: Job, test: TestResult) -> int:
    text = anchor.text_of(job, test.path)
    definition = next((d for d in syntax.definitions(test.path, text) if d.name == test.definition), None)
    start = definition.first if definition else 1
    name = bare(test.definition) or test.name
    lines = enumerate(text.split("\n")[start - 1 :], start)
    return next((number for number, line in lines if name in line and line.strip()), start)
