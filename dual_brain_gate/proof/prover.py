"""Running one finding's test, and saying what that shows."""

import re
from collections.abc import Sequence
from typing import Literal

from dual_brain_gate.core import paths
from dual_brain_gate.core.finding import DEFECT_KINDS, Finding, Proof, Trial
from dual_brain_gate.errors import CannotRunError, EditError, OutOfTimeError
from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.proof import intent, vetting
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.proof.related import RelatedTests
from dual_brain_gate.proof.runners.base import Runner, Selection, TestResult, TestRun
from dual_brain_gate.proof.snapshot import AS_IS, Overlay

# How a sound test fails in its own line when the project hands back a wrong value.
_TRIPPED = (
    r"(KeyError|IndexError|StopIteration)\b|ValueError: .* values to unpack|\w+Error: .*\bNoneType\b"
    r"|TypeError: Cannot read properties of (undefined|null)"
)


class Prover:
    def __init__(self, lab: Lab, related: RelatedTests) -> None:
        self._lab = lab
        self._related = related
        self._job = lab.job
        self._change = lab.job.change
        self._test_files: dict[str, str] = {}

    def prove(self, finding: Finding) -> Finding:
        if not finding.line or finding.kind not in (*DEFECT_KINDS, "coverage"):
            return finding
        if not finding.test.strip():
            return _with(finding, "not_run", Trial("The reviewer wrote no test for it."))
        try:
            runner = self.runner_for(finding)
            taken = [path for path, test in self._test_files.items() if test != finding.test]
            finding = finding._replace(test_path=vetting.place_test(self._job, runner, finding, taken))
            self._test_files[finding.test_path] = finding.test
            prove = self._prove_coverage if finding.kind == "coverage" else self._prove_defect
            return prove(runner, finding)
        except EditError as error:
            return _with(finding._replace(test_path=""), "inconclusive", Trial(str(error), repairable=True))
        except CannotRunError as error:
            return _with(finding, "not_run", Trial(str(error), obstacle="environment"))
        except OutOfTimeError as error:
            return _with(finding, "inconclusive", Trial(str(error), obstacle="deadline"))

    def runner_for(self, finding: Finding) -> Runner:
        usable = [path for path in (finding.path, finding.test_path) if paths.is_inside(path)]
        for path in usable:
            if runner := self._lab.runner_for(path):
                return runner
        hint = "Give it a `command` under `projects:` in the config."
        raise CannotRunError(f"No test runner is known for {finding.path}.", hint)

    def run_test(self, runner: Runner, finding: Finding, tree: str, edited: Overlay = AS_IS) -> TestRun:
        overlay = {**edited, finding.test_path: encode_text(finding.test)}
        return self._lab.run(runner, Selection((finding.test_path,), traced=True), tree, overlay)

    def _prove_coverage(self, runner: Runner, finding: Finding) -> Finding:
        finding = finding._replace(edits=())
        run = self.run_test(runner, finding, self._change.new_tree)
        if not passes(run):
            return _with(finding, "inconclusive", _defect_of(run))
        without = self.run_test(runner, finding, self._change.base_tree)
        if not any(result.failed for result in without.results):
            return _with(finding, "inconclusive", Trial("The test does not fail without the change."))
        if not passes(self.run_test(runner, finding, self._change.new_tree)):
            return _with(finding, "inconclusive", Trial("The test is flaky."))
        return _with(finding, "covered", Trial("The test passes on the change and fails without it."))

    def _prove_defect(self, runner: Runner, finding: Finding) -> Finding:
        first = self.run_test(runner, finding, self._change.new_tree)
        if passes(first):
            return _with(finding, "refuted", Trial("The test that should show the defect passes."))
        if not _real_failures(first):
            return _with(finding, "inconclusive", _defect_of(first))
        again = {
            failure.id for failure in _real_failures(self.run_test(runner, finding, self._change.new_tree))
        }
        failures = [failure for failure in _real_failures(first) if failure.id in again]
        if not failures:
            return _with(finding, "inconclusive", Trial("The test is flaky: it failed once in two runs."))
        trial = Trial(
            output="\n\n".join(failure.output or failure.message for failure in failures[:2]),
            crashed=any(failure.outcome == "crash" for failure in failures),
            intended=intent.by_new_raise(self._change, failures),
        )
        finding = self._try_edits(runner, finding._replace(trial=trial), failures)
        if finding.proof != "fixed" and all(failure.outcome == "broken" for failure in failures):
            return _with(finding, "inconclusive", _defect_of(first))  # only the fix could vouch for this test
        # Nothing that the base could show would change the verdict on a fixed, well-founded new line.
        if not (finding.proof == "fixed" and finding.has_basis and finding.touched == "line"):
            trial = finding.trial._replace(at_base=self._at_base(runner, finding, failures))
            finding = finding._replace(trial=trial)
        return finding

    def _try_edits(self, runner: Runner, finding: Finding, failures: Sequence[TestResult]) -> Finding:
        def reproduced(note: str, output: str = "", broken: Sequence[TestResult] = ()) -> Finding:
            intended = finding.trial.intended or intent.by_own_tests(self._change, finding, broken)
            trial = finding.trial._replace(
                note=note,
                output=finding.trial.output + (f"\n\nWith the edits:\n{output}" if output else ""),
                intended=intended or intent.by_rewritten_test(self._change, finding),
                repairable=bool(finding.edits) and not intended,
            )
            return _with(finding, "reproduced", trial)

        if not finding.edits:
            return reproduced("The reviewer offered no fix.")
        try:
            edits, edited = vetting.vet_edits(self._job, finding)
        except EditError as error:
            return reproduced(error.message)
        run = self.run_test(runner, finding, self._change.new_tree, edited)
        if not passes(run) or any(failure.id not in run.by_id for failure in failures):
            output = _defect_of(run).output
            return reproduced(
                "The test still fails with the edits.", "" if output in finding.trial.output else output
            )
        if broken := self._related.broken_by(edited):
            return reproduced(f"The edits break {broken[0].id}.", broken[0].output, broken)
        note = "The test fails on the change and passes with the fix."
        return _with(finding._replace(edits=edits), "fixed", finding.trial._replace(note=note))

    def _at_base(
        self, runner: Runner, finding: Finding, failures: Sequence[TestResult]
    ) -> Literal["passes", "same", "differs"]:
        base = self.run_test(runner, finding, self._change.base_tree).by_id
        before = [base.get(failure.id) for failure in failures]
        if any(result and result.outcome == "passed" for result in before):
            return "passes"
        same = [result and result.message for result in before] == [failure.message for failure in failures]
        return "same" if same else "differs"


def passes(run: TestRun) -> bool:
    """Every test passed, none was skipped, and the project's code was really called."""
    all_passed = run.finished and all(result.outcome == "passed" for result in run.results)
    return all_passed and any(result.ran_project for result in run.results)


def how_to_equip(test_path: str) -> str:
    interpreter = ", or name its interpreter with `--python`" if test_path.endswith(".py") else ""
    return f"Install the project's dependencies{interpreter}."


def _real_failures(run: TestRun) -> list[TestResult]:
    tripped = [r for r in run.results if r.outcome == "broken" and r.name and re.match(_TRIPPED, r.message)]
    failed = [r for r in run.results if r.outcome in ("assertion", "crash")]
    return [result for result in failed if result.ran_project] or [r for r in tripped if r.ran_project]


def _defect_of(run: TestRun) -> Trial:
    """Why a run shows nothing, or is not the pass that it should be."""
    for result in run.results:
        if result.outcome == "environment":
            note = (
                f"The test needs what is not installed or the sandbox withholds ({result.message})."
                f" {how_to_equip(result.path)}"
            )
            return Trial(note, result.output, repairable=True, obstacle="environment")
        if result.outcome == "broken":
            return Trial(f"The test itself is broken ({result.message}).", result.output, repairable=True)
        if result.outcome == "skipped":
            return Trial("The test was skipped.", repairable=True)
        if result.failed and result.ran_project:
            return Trial("The test fails on the change.", result.output, repairable=True)
    if run.timed_out:
        return Trial("The test ran out of time.")
    if not run.finished or not run.results:
        note = "The test file gave no result: it has no test, exits early, or is not collected at its path."
        return Trial(note, run.output, repairable=True)
    return Trial("The test never calls the project's code, or reads its source text.", repairable=True)


def _with(finding: Finding, proof: Proof, trial: Trial) -> Finding:
    return finding._replace(proof=proof, trial=trial)
