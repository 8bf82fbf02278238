"""Running a claim's test before and after the change, and saying what that shows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import AS_IS, Overlay, Runner, Selection, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError, EditError, ForbiddenError, OutOfTimeError
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, Obstacle, Proof
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.schema import map_prose
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.proof import placing
from dual_brain_gate.proof.related import RelatedTests
from dual_brain_gate.proof.suite import is_new_test, shows_life
from dual_brain_gate.redact import Redactor, recurring_secrets
from dual_brain_gate.workspace import Workspace
from dual_brain_gate.workspace.running import Audience

# How a sound test fails in its own line when the project hands back a wrong value.
_TRIPPED = (
    r"(KeyError|IndexError|StopIteration)\b|ValueError: .* values to unpack|\w+Error: .*\bNoneType\b"
    r"|TypeError: Cannot read properties of (undefined|null)|NoMethodError: .* for nil\b"
    r"|Cannot invoke .* because the return value of"
)
_WITHHELD = "(Its output is withheld, because it depends on private files, variables or servers.)"
_MAY_CORRECT = ", which this change adds. If it expects the fault, the edits may correct it"
_NO_RESULT = "The test file gave no result: it has no test, exits early, or is not collected at its path."
_SEE_DOCTOR = "`dual-brain-gate doctor` shows what the project's tests lack."


class Prover:
    def __init__(self, workspace: Workspace, related: RelatedTests) -> None:
        self._workspace, self._related, self._change = workspace, related, workspace.change
        self._test_files: dict[str, str] = {}
        self._test_names: dict[str, set[str]] = defaultdict(set)  # by file

    def prove(self, claim: Claim) -> Proof:
        if not (claim.place.line and claim.needs_proof):
            return Proof(claim)
        if not claim.test.strip():
            return Proof(claim, note="The reviewer wrote no test for it.", obstacle="test")
        try:
            runner = self._runner_for(claim)
            taken = [path for path, test in self._test_files.items() if test != claim.test]
            claim = placing.place_test(self._workspace, runner, claim, taken)
            self._test_files[claim.test_path] = claim.test
            clock = self._workspace.deadline.share(1)
            proof = self._prove_with_home(runner, claim)
            names = self._test_names[claim.test_path]
            proof = placing.settle(self._workspace, runner, proof, names, clock.elapsed)
            return proof if proof.obstacle == "runner" else self.shareable(proof, "report")
        except EditError as error:
            return _faulty_test(claim._replace(test_path="", test_home=""), str(error))
        except CannotRunError as error:
            obstacle: Obstacle = "forbidden" if isinstance(error, ForbiddenError) else "runner"
            return Proof(claim, note=error.message, obstacle=obstacle, remedy=error.hint)
        except OutOfTimeError as error:
            return Proof(claim, "inconclusive", error.message, obstacle="deadline")

    def conflicts(self, fixes: Sequence[Proof]) -> list[Proof]:
        """The fixes that cannot join those before them: `fix.patch` and `apply` hand them over together."""
        joined: list[Proof] = []
        obstacle: Obstacle = ""
        note = "Its patch breaks a test, or clashes with the other fixes. Apply those, then retry."
        try:
            if self._hold_together(fixes):
                return []
            for fix in fixes:
                joined += [fix] if self._hold_together([*joined, fix]) else []
        except OutOfTimeError as error:
            note, obstacle = error.message, "deadline"
        return [f._replace(conflicts=True, note=note, obstacle=obstacle) for f in fixes if f not in joined]

    def shareable(self, proof: Proof, audience: Audience = "model") -> Proof:
        """A test can print what it read, in any spelling. So where it could read something private, only the
        output of a run without that is given."""
        bench, claim = self._workspace.bench, proof.claim
        if not ((proof.message or proof.output) and bench.hides_from(audience)):
            return proof
        shown = proof._replace(output_with_edits="", output_before="")
        if audience == "model":  # the name of a test's case may be private too
            note = re.sub(r"(?<=The edits break ).*", "a test that passes without them.", proof.note)
            shown = shown._replace(note=note)
        same: list[TestResult] = []
        with suppress(CannotRunError, OutOfTimeError):
            if proof.message:
                run = self._run(self._runner_for(claim), claim, audience=audience)
                same = [result for result in run.results if result.message == proof.message]
        if same:
            remedy = proof.remedy and bench.diagnoser.remedy(same[0])
            return shown._replace(output=_output_of(same), remedy=remedy)
        own = {line.strip() for line in claim.test.split("\n")}
        quoted = [line for line in map(str.strip, proof.output.split("\n")) if line and line in own]
        output = "\n".join([*quoted[:3], _WITHHELD])
        return shown._replace(message="", output=output, remedy=proof.remedy and _SEE_DOCTOR)

    def _runner_for(self, claim: Claim) -> Runner:
        for path in filter(paths.is_inside, (claim.place.path, claim.test_path)):
            if runner := self._workspace.bench.runner_for(path):
                return runner
        hint = "Give it a `command` under `projects:` in the config."
        raise CannotRunError(f"No test runner is known for {claim.place.path}.", hint)

    def _run(
        self, runner: Runner, claim: Claim, tree: str = "", edited: Overlay = AS_IS, audience: Audience = ""
    ) -> TestRun:
        workspace, tree = self._workspace, tree or self._change.new_tree
        test = placing.by_itself(claim, placing.home_of(workspace, claim, tree, edited))
        selection, overlay = Selection((claim.test_path,), traced=True), {**edited, claim.test_path: test}
        run = workspace.bench.run(runner, selection, tree, overlay, audience=audience)
        self._test_names[claim.test_path].update(result.name for result in run.results)
        own = recurring_secrets(claim.test, claim.test_path)  # which no tree holds
        return map_prose(run, Redactor(*own)) if own else run

    def _prove_with_home(self, runner: Runner, claim: Claim) -> Proof:
        """A test that does not work by itself may count on what the file that it is to join holds."""
        prove = self._prove_coverage if claim.kind == "coverage" else self._prove_defect
        proof = prove(runner, claim)
        with suppress(EditError):
            if proof.repairable and claim.test_home:
                home = placing.home_of(self._workspace, claim)
                if (test := placing.with_borrowed(claim.test, claim.test_home, home)) != claim.test:
                    second = prove(runner, claim._replace(test=test))
                    # Set-up can also hide a fault, so it does not overrule a real failure.
                    if proof.outcome == "reproduced":
                        return second if second.outcome == "fixed" else proof
                    return proof if second.outcome == "inconclusive" else second
        return proof

    def _prove_coverage(self, runner: Runner, claim: Claim) -> Proof:
        claim = claim._replace(edits=())
        if not _passes(run := self._run(runner, claim)):
            return self._blocked_by_runner(runner, claim, run) or self._shows_nothing(claim, run)
        if not any(result.failed for result in self._run(runner, claim, self._change.base_tree).results):
            return _beyond_repair(claim, "The test does not fail without the change.")
        if not _passes(self._run(runner, claim)):
            return _beyond_repair(claim, "The test is flaky.")
        return Proof(claim, "covered", "The test passes on the change and fails without it.")

    def _prove_defect(self, runner: Runner, claim: Claim) -> Proof:
        if _passes(first := self._run(runner, claim)):
            return Proof(claim, "refuted", "The test that should show the defect passes.")
        if blocked := self._blocked_by_runner(runner, claim, first):
            return blocked
        if not _real_failures(first):
            return self._shows_nothing(claim, first)
        again = {failure.id for failure in _real_failures(self._run(runner, claim))}
        failures = [failure for failure in _real_failures(first) if failure.id in again]
        if not failures:
            return _beyond_repair(claim, "The test is flaky: it failed once in two runs.")

        reproduced = Proof(claim, "reproduced", message=failures[0].message, output=_output_of(failures))
        crashed = any(failure.outcome == "crash" for failure in failures)
        proof = self._try_edits(runner, reproduced._replace(crashed=crashed), failures)
        if proof.outcome != "fixed" and all(failure.outcome == "broken" for failure in failures):
            return self._shows_nothing(claim, first)  # only the fix could have vouched for this test
        return self._with_before(runner, proof, failures)

    def _try_edits(self, runner: Runner, proof: Proof, failures: Sequence[TestResult]) -> Proof:
        def unfixed(note: str, output: str = "") -> Proof:
            return proof._replace(note=note, output_with_edits=output, repairable=True)

        if not (claim := proof.claim).edits:
            return proof._replace(note="The reviewer offered no fix.")
        try:
            edits, edited = placing.vet_edits(self._workspace, claim)
        except EditError as error:
            return unfixed(error.message)
        run = self._run(runner, claim, edited=edited)
        if not _passes(run) or any(failure.id not in run.by_id for failure in failures):
            return unfixed("The test still fails with the edits.", self._shows_nothing(claim, run).output)
        if broken := self._related.broken_by(edited):
            remark = _MAY_CORRECT if is_new_test(self._change, broken[0]) else ""
            return unfixed(f"The edits break {broken[0].id}{remark}.", broken[0].output)
        note = "The test fails on the change and passes with the fix."
        if corrected := [path for path in edited if is_test(path)]:
            note += f" It also corrects a new test in {some(corrected)}, which expected the fault."
        return proof._replace(claim=claim._replace(edits=edits), outcome="fixed", note=note)

    def _with_before(self, runner: Runner, proof: Proof, failures: Sequence[TestResult]) -> Proof:
        base, place = self._run(runner, proof.claim, self._change.base_tree), proof.claim.place
        same = [base.by_id[failure.id] for failure in failures if failure.id in base.by_id]
        if any(result.outcome == "passed" for result in same):
            return proof._replace(before="passed")
        file = self._change.file(place.path)
        old = {each.name for each in syntax.definitions(file.old_path, file.old_text)} if file else set()
        is_new = file and (file.status == "added" or (place.definition and place.definition not in old))
        failed = [result for result in same if result in _real_failures(base)]
        if failed and not is_new:
            return proof._replace(before="failed", output_before=_output_of(failed))
        return proof._replace(before="new")

    def _shows_nothing(self, claim: Claim, run: TestRun) -> Proof:
        """Why a run is neither a real failure nor the pass that it should be."""
        for result in run.results:
            if result.outcome == "environment":
                remedy = self._workspace.bench.diagnoser.remedy(result)
                note = "The test needs what is not installed or the sandbox withholds:"
                proof = _faulty_test(claim, note, result.message, result.output)
                return proof._replace(obstacle="environment", remedy=remedy)
            if result.outcome == "broken":
                return _faulty_test(claim, "The test itself is broken:", result.message, result.output)
            if result.outcome == "skipped":
                return _faulty_test(claim, "The test was skipped.")
            if result.failed and result.ran_project:
                return _faulty_test(claim, "The test fails on the change:", result.message, result.output)
        if run.timed_out:
            return _beyond_repair(claim, "The test ran out of time.")
        if not run.finished or not run.results:
            return _faulty_test(claim, _NO_RESULT, output=run.output)
        return _faulty_test(claim, "The test never calls the project's code, or reads its source text.")

    def _blocked_by_runner(self, runner: Runner, claim: Claim, run: TestRun) -> Proof | None:
        """A test is not to blame where the project's own fare no better."""
        if run.timed_out or shows_life(run.results):
            return None
        if not (trouble := self._related.trouble_like(runner, claim.place.path, run)):
            return None
        note = "The project's own tests do not run in the sandbox:"
        trouble = trouble._replace(path=trouble.path or claim.test_path)
        remedy = self._workspace.bench.diagnoser.remedy(trouble)
        proof = Proof(claim, "not_run", note, trouble.message, obstacle="runner", remedy=remedy)
        return self.shareable(proof, "report") if trouble.path == claim.test_path else proof

    def _hold_together(self, fixes: Sequence[Proof]) -> bool:
        claims = [fix.claim for fix in fixes]
        if not claims or (len(claims) == 1 and claims[0].origin == FROM_MODEL):
            return True  # proven singly
        try:
            edits = (edit for claim in claims for edit in claim.edits)
            edited = edited_files(self._workspace.repo, self._change.new_tree, edits)
            runs = (self._run(self._runner_for(each), each, edited=edited) for each in claims if each.test)
            return all(map(_passes, runs)) and not (edited and self._related.broken_by(edited))
        except EditError:
            return False
        except CannotRunError:
            return True  # only a built-in check's patch gets here, and that check has verified it


def _passes(run: TestRun) -> bool:
    """Every test passed, none was skipped, and the project's code was really called."""
    all_passed = run.finished and all(result.outcome == "passed" for result in run.results)
    return all_passed and any(result.ran_project for result in run.results)


def _real_failures(run: TestRun) -> list[TestResult]:
    tripped = [r for r in run.results if r.outcome == "broken" and r.name and re.match(_TRIPPED, r.message)]
    failed = [r for r in run.results if r.outcome in ("assertion", "crash")]
    return [result for result in failed if result.ran_project] or [r for r in tripped if r.ran_project]


def _output_of(failures: Sequence[TestResult]) -> str:
    return "\n\n".join(failure.output or failure.message for failure in failures[:2])


def _faulty_test(claim: Claim, note: str, message: str = "", output: str = "") -> Proof:
    return Proof(claim, "inconclusive", note, message, output, obstacle="test", repairable=True)


def _beyond_repair(claim: Claim, note: str) -> Proof:
    return Proof(claim, "inconclusive", note, obstacle="test")
