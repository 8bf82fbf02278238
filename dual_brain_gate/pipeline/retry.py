"""Retrying is no way past the gate: what blocked an earlier attempt is tried again by its saved test."""

from collections.abc import Sequence

from dual_brain_gate.domain import policy
from dual_brain_gate.domain.change import split_lines
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, Confirmation, Finding, Proof
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.languages import syntax
from dual_brain_gate.proof import anchor, identity
from dual_brain_gate.proof.prover import Prover
from dual_brain_gate.workspace import Workspace


def with_earlier(
    workspace: Workspace,
    prover: Prover,
    fresh: Sequence[Finding],
    saved: Sequence[Finding],
    rejections: Sequence[Verdict],
) -> tuple[list[Finding], tuple[Confirmation, ...]]:
    """Adds the model's open findings, or says that they are fixed. A built-in check finds its own again."""
    findings, fixed = list(fresh), []
    for earlier in (each for each in saved if each.claim.origin == FROM_MODEL):
        claim, quote_remains = _follow(workspace, earlier.claim)
        if identity.is_rejected(workspace, claim, rejections):
            findings.append(Finding(Proof(claim)))
            continue
        again = next((f for f in fresh if (f.id, f.claim.test) == (claim.id, claim.test)), None)
        proof = again.proof if again and again.proof.shows_failure else prover.prove(claim)
        if proof.outcome == "refuted":
            fixed.append(
                Confirmation(
                    f"Fixed: {claim.title}",
                    f"its test now passes ({claim.test_file})",
                    fixes=claim.id,
                )
            )
            continue
        in_change = workspace.change.file(claim.place.path) is not None
        code_remains = in_change and _code_remains(workspace, earlier.claim, claim.place.path)
        if finding := policy.carry_over(earlier, proof, quote_remains and in_change, code_remains):
            findings = [*(f for f in findings if f is not again), finding]
    return findings, tuple(fixed)


def _code_remains(workspace: Workspace, saved: Claim, path: str) -> bool:
    """Whether its definition is still there, or the faulty line is, with a few of its names replaced."""
    file, place = workspace.change.file(path), saved.place
    if not file or file.status == "deleted":
        return False
    names = (each.name for each in syntax.definitions(path, file.new_text))
    return file.adds_alike(place.quote) or place.definition in names


def _follow(workspace: Workspace, saved: Claim) -> tuple[Claim, bool]:
    """The claim in today's tree, under its old id, and whether its quoted code is still there."""
    was = saved.place
    files = sorted(workspace.change.files, key=lambda file: was.path not in (file.path, file.old_path))
    deleted = {file.path for file in files if file.status == "deleted"}
    for path in dict.fromkeys([was.path, *(file.path for file in files)]):
        if path not in deleted and (span := anchor.find_quote(workspace, path, was.quote)):
            placed = anchor.place_at(workspace, saved, path, *span)
            if path == was.path or placed.place.definition == was.definition:  # the function has moved
                return placed._replace(id=saved.id), True
    file = next((file for file in files if was.path in (file.path, file.old_path)), None)
    path = file.path if file else was.path
    place = anchor.place_at(
        workspace, saved, path, max(1, min(was.line, len(split_lines(workspace.text_of(path)))))
    ).place
    return saved._replace(place=place._replace(touched="line" if file else "")), False
