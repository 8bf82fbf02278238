"""A regression is a test, unchanged since base, that passed there and fails now."""

from collections.abc import Iterator, Sequence

from dual_brain_gate.domain.codebase import AS_IS, Overlay, Runner, Selection, TestResult
from dual_brain_gate.domain.errors import CannotRunError, ForbiddenError
from dual_brain_gate.domain.findings import Claim, Confirmation, Obstacle, Outcome, Proof, digest
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Evidence, Untried
from dual_brain_gate.finders import Scope
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.runners import grouped
from dual_brain_gate.proof import anchor
from dual_brain_gate.proof.related import TITLE, RelatedTests, Stop
from dual_brain_gate.proof.suite import is_written_by, shows_life
from dual_brain_gate.workspace import Workspace

_REGRESSION = Claim(
    "correctness",
    "{} passed before this change and now {}",
    severity="high",
    pattern="regression",
    detail="Fix the code or, if the new behaviour is meant, update the test in the same commit.",
    origin="regression",
    established=True,
)
_TEST_FIRST = _REGRESSION._replace(
    title="{}, written or edited in this change, {}",
    severity="low",
    pattern="failing-new-test",
    detail="That is as it should be in a test-first commit.",
    established=False,
)
_FAILED = ("assertion", "crash", "broken")


def find(scope: Scope) -> Evidence:
    workspace, related = scope.workspace, scope.related
    try:
        related.cover()
    except CannotRunError as error:
        obstacle: Obstacle = "forbidden" if isinstance(error, ForbiddenError) else "runner"
        return Evidence(untried=(Untried("", TITLE, error.message, obstacle, error.hint),), provisional=True)
    found = [_Comparison(workspace, related, runner).evidence() for runner in tuple(related.results)]
    stops = (_Comparison(workspace, related, stop.runner).stopped(stop) for stop in tuple(related.stops))
    untried = tuple(related.untried)
    is_provisional = any(entry.obstacle != "budget" for entry in untried)
    rest = Evidence(proofs=tuple(filter(None, stops)), untried=untried, provisional=is_provisional)
    return Evidence().merge(*found, rest)


def line_of(workspace: Workspace, test: TestResult) -> int:
    text = workspace.text_of(test.path)
    start = next((d.first for d in syntax.definitions(test.path, text) if d.name == test.definition), 1)
    name = syntax.bare(test.definition) or test.name
    lines = enumerate(text.split("\n")[start - 1 :], start)
    return next((number for number, line in lines if name in line and line.strip()), start)


class _Comparison:
    """One runner's tests, on the change and on its base."""

    def __init__(self, workspace: Workspace, related: RelatedTests, runner: Runner) -> None:
        self._workspace, self._related, self._runner = workspace, related, runner
        self._change = change = workspace.change
        self._base, self._new = change.base_tree, change.new_tree
        tests = [file for file in change.files if is_test(file.path)]
        self._old_tests = {file.path: workspace.read_bytes(file.old_path, self._base) for file in tests}
        self._moved = {file.path: self._old_tests[file.path] for file in tests if file.status == "renamed"}

    def evidence(self) -> Evidence:
        results = list(self._related.results[self._runner].values())
        failing = [result for result in results if result.failed]
        uncompiled = [test for test in failing if _is_compile_error(test)]
        # A file that the project's code keeps from loading is no test-first work, whoever edited it.
        own = [t for t in failing if (t.name or not t.raised_in) and is_written_by(self._change, t)]
        suspects = regressed = [test for test in failing if test not in (*own, *uncompiled)]
        for _ in range(2):  # alternating, so that a flaky test has little chance to fit the pattern
            regressed = self._with_outcome(regressed, self._base, self._moved, "passed")
            regressed = self._with_outcome(regressed, self._new, AS_IS, *_FAILED)
        if self._old_tests:
            # An edited fixture or table can turn an untouched test red: that is the author's test-first work.
            blamed = self._with_outcome(regressed, self._new, self._old_tests, *_FAILED)
            own, regressed = own + [test for test in regressed if test not in blamed], blamed
        # A new row in a table of cases is a test that the base does not have at all.
        in_edited = [t for t in suspects if t not in (*regressed, *own) and self._change.file(t.path)]
        own += self._with_outcome(in_edited, self._base, AS_IS, "skipped")
        own = self._without_old_faults(own, failing)
        uncompiled = self._compiled_at_base(uncompiled)

        if regressed and (remedy := self._workspace.bench.diagnoser.newly_needed()):
            first, title = regressed[0], some([test.id for test in regressed])
            return Evidence(untried=(Untried(first.path, title, first.message, "environment", remedy),))

        excused = [test.id for test in failing if test not in (*regressed, *own, *uncompiled)]
        note = f"Not held against this change, being flaky or not passing before it: {some(excused)}."
        is_dead = len(excused) == len(failing) > 0 and not shows_life(results)
        passed = [result.path for result in results if result.outcome == "passed"]
        tally = f"{self._runner.name}: {len(passed)} passed in {some(list(dict.fromkeys(passed)))}"
        return Evidence(
            proofs=(
                *map(self._compile_error, {test.raised_in: test for test in uncompiled}.values()),
                *self._failures(_REGRESSION, regressed),
                *self._failures(_TEST_FIRST, own),
            ),
            confirmed=(Confirmation("Related tests pass.", tally),) if passed and not failing else (),
            notes=(note,) if excused and not is_dead else (),
            untried=(self._unable(failing[0], excused),) if is_dead else (),
        )

    def _unable(self, first: TestResult, ids: list[str]) -> Untried:
        """No test got as far as its own check, and the change is not why."""
        remedy = self._workspace.bench.diagnoser.remedy(first)
        return Untried(first.path, some(ids), first.message, "environment", remedy)

    def stopped(self, stop: Stop) -> Proof | None:
        """Tests that ran to their end at base, and now hang or end the process, give no result to compare."""
        files = tuple(path for path in stop.files if not self._change.file(path))
        allowed, bench, clock = self._related.budget, self._workspace.bench, self._workspace.deadline.share(1)
        # Where the finished tests explain the time, the suite is merely long.
        if not files or (stop.run.timed_out and sum(r.seconds for r in stop.run.results) > allowed / 4):
            return None
        seconds = allowed / 4 if stop.run.timed_out else allowed
        before = bench.run(self._runner, Selection(files), self._base, seconds=seconds)
        if not (before.finished and any(result.outcome == "passed" for result in before.results)):
            return None
        ample = min(allowed, 4 * clock.elapsed + 1)
        now = bench.run(self._runner, Selection(files), self._new, self._old_tests, ample)
        if now.finished and not now.timed_out:
            return None
        what = "hang, or take several times as long" if now.timed_out else f"stop {self._runner.name} itself"
        claim = _REGRESSION._replace(
            title=f"Related tests ran to their end before this change, and now {what}",
            detail=f"Run {some(files)} to see where.",
            established=not now.timed_out,  # time also depends on what else the machine is doing
        )
        outcome: Outcome = "inconclusive" if now.timed_out else "reproduced"
        return Proof(self._placed(claim, files[0], 1, files), outcome, output=now.output, before="passed")

    def _with_outcome(
        self, tests: list[TestResult], tree: str, overlay: Overlay, *wanted: str
    ) -> list[TestResult]:
        results = self._related.rerun(self._runner, tests, tree, overlay)
        return [test for test in tests if results[test.id].outcome in wanted]

    def _without_old_faults(self, own: list[TestResult], failing: list[TestResult]) -> list[TestResult]:
        """Without what was broken at base already, as by a fixture that does not suit this pytest."""
        messages = {test.message for test in own if test.outcome == "broken" and test.message}
        before = self._related.rerun(self._runner, [t for t in failing if t.message in messages], self._base)
        old = {result.message for result in before.values() if result.outcome == "broken"} & messages
        return [test for test in own if test.message not in old]

    def _compiled_at_base(self, tests: list[TestResult]) -> list[TestResult]:
        if not tests:
            return []
        files = tuple(test.path for test in tests)
        # With today's tests, since the base may have none that builds this code.
        overlay = {path: self._workspace.read_bytes(path) for path in files if is_test(path)}
        before = self._workspace.bench.run(self._runner, Selection(files), self._base, overlay)
        unbuilt = {r.path for r in before.results if _is_compile_error(r) or r.outcome == "environment"}
        return [test for test in tests if test.path not in unbuilt and not before.timed_out]

    def _compile_error(self, test: TestResult) -> Proof:
        title = f"{test.raised_in} does not compile after this change"
        claim = _REGRESSION._replace(title=title, detail=test.message)
        claim = self._placed(claim, test.raised_in, test.raised_at, [test.message])
        return Proof(claim, "reproduced", output=test.output, before="passed")

    def _failures(self, kind: Claim, failing: list[TestResult]) -> Iterator[Proof]:
        """One claim a test file: one fault often fails dozens of tests."""
        for path, tests in grouped(failing, lambda test: test.path).items():
            first, *others = tests
            subject = some([test.name or path for test in tests], 1)
            claim = kind._replace(title=kind.title.format(subject, "fail" if others else "fails"))
            if others:
                claim = claim._replace(detail=f"{claim.detail} Failing: {some([t.name for t in tests])}.")
            claim = self._placed(claim, path, line_of(self._workspace, first), [test.id for test in tests])
            proof = Proof(claim, "reproduced", output=first.output or first.message)
            yield proof._replace(before="passed") if kind is _REGRESSION else proof

    def _placed(self, claim: Claim, path: str, line: int, failing: Sequence[str]) -> Claim:
        """A rejection excuses these failures in this commit. It must not switch the test off for good."""
        claim = anchor.place_at(self._workspace, claim, path, line)
        scope = digest(self._change.base_commit, *sorted(failing))[:16]
        return claim._replace(place=claim.place._replace(definition_digest=scope))


def _is_compile_error(test: TestResult) -> bool:
    """The fault lies in the project's code, though none of that ran."""
    return test.outcome == "broken" and bool(test.raised_in) and not (test.name or test.ran_project)
