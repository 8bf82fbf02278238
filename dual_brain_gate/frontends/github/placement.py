"""Where an inline comment can stand, and when a fix can be taken with one click."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.git.edits import editable_bytes, edited_files
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.render import wording
from dual_brain_gate.workspace import Workspace

Hunks = Mapping[str, Sequence[range]]


class Spot(NamedTuple):
    first: int
    last: int
    suggestion: str | None = None  # what replaces these lines, each with its line ending


def commentable(workflow: Workflow, number: int) -> Hunks:
    """From GitHub's own patches, since it refuses a whole review for one line outside them."""
    header = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
    return {
        file["filename"]: [
            range(int(start), int(start) + int(length or 1))
            for start, length in header.findall(file.get("patch") or "")
        ]
        for file in workflow.api.list(f"pulls/{number}/files")
    }


def spot_for(workspace: Workspace, finding: Finding, hunks: Hunks) -> Spot | None:
    for spot in (suggestion_for(workspace, finding), Spot(finding.place.line, finding.place.line)):
        if spot and any(
            spot.first in hunk and spot.last in hunk for hunk in hunks.get(finding.place.path, ())
        ):
            return spot
    return None


def suggestion_for(workspace: Workspace, finding: Finding) -> Spot | None:
    """All of a verified fix as one suggestion: a part of it would not be what the test proved."""
    if not wording.has_patch(finding.proof) or {edit.path for edit in finding.claim.edits} != {
        finding.place.path
    }:
        return None
    tree = workspace.change.new_tree
    try:
        old = (editable_bytes(workspace.repo, tree, finding.place.path) or b"").decode().split("\n")
        new = edited_files(workspace.repo, tree, finding.claim.edits)[finding.place.path].decode().split("\n")
    except (EditError, UnicodeDecodeError):
        return None
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    if start + end == len(old):  # an insertion has to replace a neighbour
        start, end = (start - 1, end) if start else (start, end - 1)
    text = "".join(f"{line}\n" for line in new[start : len(new) - end])
    # GitHub takes one blank line for none, and would not keep a CR or another control character.
    if (
        text == "\n"
        or wording.printable(text) != text
        or PLACEHOLDER in text
        or workspace.redact(text) != text
    ):
        return None
    return Spot(start + 1, len(old) - end, text)


def _shared(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(old), len(new)))
