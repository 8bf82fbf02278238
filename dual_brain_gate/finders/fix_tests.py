"""Whether the tests that come with a bug fix would have caught the bug."""

from dual_brain_gate.domain.codebase import TestResult
from dual_brain_gate.domain.findings import Claim, Confirmation, Proof
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.finders import Scope
from dual_brain_gate.finders.regressions import line_of
from dual_brain_gate.languages import is_test
from dual_brain_gate.proof import anchor
from dual_brain_gate.proof.suite import is_new_test, is_written_by

_CATCH_IT = "The change's own tests fail without the fix, and pass with it."
_WOULD_NOT_NOTICE = Claim(
    "coverage",
    "The new tests also pass without the fix",
    pattern="test-passes-without-fix",
    detail="They would not notice if the bug came back. Add one with the input that used to go wrong.",
    origin="fix-tests",
)


def find(scope: Scope) -> Evidence:
    """Runs the change's own passing tests on the base. The related tests must have run."""
    workspace, related, change = scope.workspace, scope.related, scope.workspace.change
    files = (file for file in change.files if scope.fixes and file.content != "symlink")
    as_now = {p: workspace.read_bytes(p) for file in files for p in (file.old_path, file.path) if is_test(p)}
    own: list[TestResult] = []
    without: dict[str, TestResult] = {}
    for runner, results in tuple(related.results.items()):
        passing = (test for test in results.values() if test.outcome == "passed" and test.path in as_now)
        own += (tests := [test for test in passing if is_written_by(change, test)])
        without |= related.rerun(runner, tests, change.base_tree, as_now)
        failing = [test for test in tests if _shows_bug(without[test.id])]
        without |= related.rerun(runner, failing, change.base_tree, as_now)  # or it was flaky

    if catching := [test for test in own if _shows_bug(without[test.id])]:
        evidence = f"{some([test.id for test in catching])}: {without[catching[0].id].message}"
        return Evidence(confirmed=(Confirmation(_CATCH_IT, evidence),))
    if undecided := [test for test in own if without[test.id].outcome != "passed"]:
        why = without[undecided[0].id].message or "it gave no result"
        note = f"{undecided[0].id} does not run without the fix ({why}), so it does not show the bug."
        return Evidence(notes=(note,))
    # An edited test may only have followed the code.
    if not (added := [test for test in own if is_new_test(change, test)]):
        return Evidence()
    claim = anchor.place_at(workspace, _WOULD_NOT_NOTICE, added[0].path, line_of(workspace, added[0]))
    note = f"On the code as it was before, these pass: {some([test.id for test in added])}."
    return Evidence(proofs=(Proof(claim, "inconclusive", note, before="passed"),))


def _shows_bug(result: TestResult) -> bool:
    return result.outcome in ("assertion", "crash")
