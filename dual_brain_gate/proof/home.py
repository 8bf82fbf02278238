"""Trying a proven test in the file that `apply` would add it to."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress

from dual_brain_gate.domain.codebase import Overlay, Runner, Selection, TestRun
from dual_brain_gate.domain.errors import EditError, OutOfTimeError
from dual_brain_gate.domain.findings import Claim, Proof
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.proof import placing
from dual_brain_gate.workspace import Workspace


def settle(
    workspace: Workspace, runner: Runner, proof: Proof, names: Collection[str], proof_seconds: float
) -> Proof:
    """A test that does not work among the others of its file stays by itself. `names` are its cases'."""
    claim = proof.claim
    if not claim.test_home or proof.outcome not in ("fixed", "covered"):
        return proof
    with suppress(EditError, OutOfTimeError):
        # It takes about as long as the proof did, and the ruling must not go without time.
        if workspace.deadline.remaining > 2 * proof_seconds and _works_at_home(
            workspace, runner, claim, names
        ):
            return proof
    if not placing.is_inline(claim.test_path):
        claim = claim._replace(
            test=decode_text(placing.by_itself(claim, placing.home_of(workspace, claim))) or claim.test
        )
    return proof._replace(claim=claim._replace(test_home=""))


def _works_at_home(workspace: Workspace, runner: Runner, claim: Claim, names: Collection[str]) -> bool:
    """There too it passes with the fix and fails without, and the file's other tests fare as before.

    In a file that is slow, the others are not waited for.
    """
    path, tree = claim.test_home, workspace.change.new_tree

    def run(overlay: Overlay, *only: str) -> TestRun:
        seconds = None if only else workspace.settings.test_timeout / 6
        return workspace.bench.run(runner, Selection((path,), only), tree, overlay, seconds)

    def outcomes(run: TestRun) -> Counter[tuple[str, str]]:
        return Counter((result.id, result.outcome) for result in run.results if run.finished)

    fixed = edited_files(workspace.repo, tree, claim.edits)
    edits, together = placing.joined(claim, placing.home_of(workspace, claim, edited=fixed))
    if not edits:
        return True
    joined = run({**fixed, path: together})
    plain = joined if joined.timed_out else run(fixed)
    if plain.timed_out:
        own = [f"{path}::{name}" for name in names]
        joined, plain = run({**fixed, path: together}, *own), run(fixed, *own)
    after, before = outcomes(joined), outcomes(plain)
    added = after - before
    if {outcome for _, outcome in added} != {"passed"} or any(o == "passed" for _, o in before - after):
        return False
    if not claim.edits:
        return True
    unfixed = run(
        {path: placing.joined(claim, placing.home_of(workspace, claim))[1]}, *(test for test, _ in added)
    )
    return any(outcome in ("assertion", "crash", "broken") for _, outcome in outcomes(unfixed))
