"""Proving the fixes together, since `fix.patch` and `apply` hand them over together."""

from collections.abc import Sequence

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.finding import FROM_MODEL, Finding
from dual_brain_gate.errors import CannotRunError, EditError, OutOfTimeError
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.proof.prover import Prover, passes
from dual_brain_gate.proof.related import RelatedTests


def prove_together(
    job: Job, prover: Prover, related: RelatedTests, fixes: Sequence[Finding]
) -> list[Finding]:
    """Those of the fixes that cannot join the ones before them, marked as such."""

    def hold(group: Sequence[Finding]) -> bool:
        if len(group) == 1 and group[0].origin == FROM_MODEL:
            return True  # proven singly
        tree = job.change.new_tree
        try:
            edited = edited_files(job.repo, tree, (edit for finding in group for edit in finding.edits))
            tested = (finding for finding in group if finding.test)
            if not all(passes(prover.run_test(prover.runner_for(f), f, tree, edited)) for f in tested):
                return False
            return not (edited and related.broken_by(edited))
        except EditError:
            return False
        except CannotRunError:
            return True  # only a built-in check's patch gets here, and that check has verified it

    joined: list[Finding] = []
    try:
        if not fixes or hold(fixes):
            return []
        for finding in fixes:
            if hold([*joined, finding]):
                joined.append(finding)
        note = "Its patch breaks a test, or clashes with the other fixes. Apply those, then retry."
        return [_left_out(finding, note) for finding in fixes if finding not in joined]
    except OutOfTimeError as error:
        return [_left_out(f, str(error), out_of_time=True) for f in fixes if f not in joined]


def _left_out(finding: Finding, note: str, out_of_time: bool = False) -> Finding:
    trial = finding.trial._replace(conflicts=True, note=note, obstacle="deadline" if out_of_time else "")
    return finding._replace(trial=trial)
