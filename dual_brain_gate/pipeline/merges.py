"""The built-in checks on a merge's result: two sound branches can break each other without a conflict."""

from contextlib import closing

from dual_brain_gate import finders
from dual_brain_gate.domain.decision import Decision, Triage
from dual_brain_gate.domain.findings import Proof
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.git.diff import compare
from dual_brain_gate.workspace import Workspace


def check_result(workspace: Workspace, decision: Decision) -> Evidence:
    """Only what is new against every parent is the merge's doing."""
    found: list[list[Proof]] = []
    troubles = Evidence()
    for parent in workspace.change.parents:
        files = compare(workspace.repo, parent, workspace.change.new_tree)
        with closing(
            workspace.of(workspace.change._replace(base_tree=parent, files=files, parents=()))
        ) as side:
            scope = finders.Scope(side, Triage(decision))
            evidence = finders.run("read", scope).merge(finders.run("test", scope))
        troubles = troubles.merge(Evidence(untried=evidence.untried, failures=evidence.failures))
        found.append([*map(Proof, evidence.claims), *evidence.proofs])
        if not found[-1]:
            return troubles
    places = [{(proof.claim.origin, proof.claim.place.path) for proof in side} for side in found]
    shared = (
        p
        for side in found
        for p in side
        if all((p.claim.origin, p.claim.place.path) in each for each in places)
    )
    strongest = sorted(shared, key=lambda proof: (proof.claim.established, proof.outcome == "fixed"))
    return troubles.merge(
        Evidence(proofs=tuple({(p.claim.origin, p.claim.place.path): p for p in strongest}.values()))
    )
