"""Names, imports and calls that the change leaves unresolved, in any language."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.findings import Claim, Proof, digest
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.finders import Scope
from dual_brain_gate.languages import all_languages
from dual_brain_gate.languages.base import Language
from dual_brain_gate.languages.faults import Checked, Fault, Fix, excuse_new_tests, gravest_first
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

_MAX_GUESSES = 10
_UNTOUCHED = "The change does not touch this file, but affects it."


def find(scope: Scope) -> Evidence:
    return Evidence().merge(*(_check(scope, language) for language in all_languages()))


def _check(scope: Scope, language: Language) -> Evidence:
    workspace = scope.workspace
    try:
        checked = language.check_references(workspace, scope.is_wanted)
    except CannotRunError as error:  # the other languages' faults still stand
        checked = Checked(unchecked=(str(error),))
    claims, notes = _claims(workspace, checked.faults), checked.unchecked
    proofs = tuple(_proof(workspace, fix) for fix in checked.fixes)
    return Evidence(claims, proofs, checked.confirmed, notes=notes, provisional=bool(notes))


def _proof(workspace: Workspace, fix: Fix) -> Proof:
    claim = _claim(workspace, fix.faults)
    claim = claim._replace(detail=f"{claim.detail} {fix.detail}".strip(), edits=fix.edits)
    return Proof(claim, "fixed", "With the patch, these references resolve and no other breaks.")


def _claims(workspace: Workspace, faults: Iterable[Fault]) -> tuple[Claim, ...]:
    """One claim for all the places with the same fault."""
    groups: dict[str, list[Fault]] = defaultdict(list)
    for fault in faults:
        groups[fault.title].append(excuse_new_tests(workspace, fault))
    certain = [group for group in groups.values() if not all(fault.doubt for fault in group)]
    guesses = [group for group in groups.values() if all(fault.doubt for fault in group)]
    claims = [_claim(workspace, group) for group in certain + guesses[:_MAX_GUESSES]]
    if more := guesses[_MAX_GUESSES:]:
        rest = f" {len(more)} more uncertain faults are not listed: {_places([group[0] for group in more])}."
        claims[-1] = claims[-1]._replace(detail=claims[-1].detail + rest)
    return tuple(claims)


def _claim(workspace: Workspace, faults: Sequence[Fault]) -> Claim:
    first, *others = gravest_first(faults)
    others = [fault for fault in others if (fault.path, fault.line) != (first.path, first.line)]
    untouched = "" if workspace.change.file(first.path) else _UNTOUCHED
    sentences = (untouched, first.doubt, f"Also at {_places(others)}." if others else "")
    claim = Claim(
        "correctness",
        workspace.bench.secrets.hide_names(first.title)[:300],
        severity="low" if first.is_test_first else "medium" if first.doubt else "high",
        pattern=first.pattern,
        detail=" ".join(filter(None, sentences)),
        origin="references",
        established=not first.doubt,
    )
    placed = anchor.place_at(workspace, claim, first.path, first.line)
    # One line can hold two faults, and rejecting one must not lift the other.
    return placed._replace(id=digest(placed.id, first.title)[:8])


def _places(faults: Sequence[Fault]) -> str:
    return some(list(dict.fromkeys(f"{fault.path}:{fault.line}" for fault in faults)))
