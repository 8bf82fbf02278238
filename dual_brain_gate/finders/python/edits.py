"""From a file's rewritten text to the old/new edits that a finding carries."""

from difflib import SequenceMatcher

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.findings import Edit


def edits_to(codebase: Codebase, path: str, after: str) -> list[Edit]:
    """Whole lines, with as many neighbours as it takes to stand once when applied in this order."""
    before = codebase.read(path)
    lines, wanted = (text.replace("\r\n", "\n").splitlines(keepends=True) for text in (before, after))
    edits = []
    for action, old_first, old_end, first, end in SequenceMatcher(
        None, lines[:], wanted, False
    ).get_opcodes():
        if action == "equal":
            continue
        # All above `first` is rewritten already, so the new numbering holds there.
        stop = first + old_end - old_first
        text, top, bottom = "".join(lines), first, stop
        while not _stands_once(text, old := "".join(lines[top:bottom])):
            top, bottom = max(0, top - 1), bottom + 1
        new = "".join(lines[top:first] + wanted[first:end] + lines[stop:bottom])
        edits.append(Edit(path, old, new))
        lines[first:stop] = wanted[first:end]
    return edits


def _stands_once(text: str, part: str) -> bool:
    return part == text or (bool(part.strip()) and text.find(part) == text.rfind(part))
