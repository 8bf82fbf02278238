"""The patch for a rename or a move that left callers behind, verified by checking the patched tree."""

from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.git.edits import apply_edit
from dual_brain_gate.languages.faults import Fault, Fix, gravest_first
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.names import NameChanges, Renames, find_renames
from dual_brain_gate.languages.python.references.rewriter import Rewriter, Step
from dual_brain_gate.languages.syntax import bare

Found = Sequence[tuple[Complaint, Fault]]
_ROUNDS = 3  # a broken import hides the stale names behind it until it is fixed


def complete_renames(
    environment: Environment, changes: NameChanges, check: Callable[[Mapping[str, bytes]], Found]
) -> tuple[Fix | None, list[Fault]]:
    """One fix with all the edits, since two renames can share a line; and the faults that it leaves."""
    codebase, found = environment.codebase, check({})
    everything = [fault for _, fault in found]
    if all(fault.doubt for fault in everything):
        return None, everything
    try:
        renames = find_renames(environment, changes)
    except RecursionError:  # too deeply nested to compare; the faults stand without a patch
        return None, everything
    # Renaming an import breaks whoever imports it from there in turn; then it keeps its local name.
    for keep_names in (False, True):
        texts: dict[str, str] = {}
        fixed: dict[Fault, Step] = {}
        remaining = found
        for _ in range(_ROUNDS):
            rewritten, steps = _rewrite(environment, renames, remaining, keep_names)
            texts, fixed = texts | rewritten, fixed | steps
            if all(fault.doubt for fault in fixed):
                return None, everything
            if not steps:
                break
            edits = [e for path in texts for e in edits_between(path, codebase.read(path), texts[path])]
            try:
                remaining = check(_applied(codebase, edits))
            except EditError:
                return None, everything
            left = [fault for fault in everything if fault not in fixed]
            if {(f.path, f.title) for _, f in remaining} <= {(fault.path, fault.title) for fault in left}:
                return _fix({f: fixed[f] for f in everything if f in fixed}, edits), left
    return None, everything


def _rewrite(
    environment: Environment, renames: Renames, found: Found, keep_names: bool
) -> tuple[dict[str, str], dict[Fault, Step]]:
    """The new text of each file, and the rename behind each fault that this fixes."""
    rewriters: dict[str, Rewriter] = {}
    fixed = {}
    for complaint, fault in found:
        if complaint.chain:
            if fault.path not in rewriters:
                rewriters[fault.path] = Rewriter(environment, fault.path, complaint.text, renames, keep_names)
            if step := rewriters[fault.path].fix(complaint):
                fixed[fault] = step
    return {path: rewriter.text() for path, rewriter in rewriters.items()}, fixed


def _told(old: str, new: str) -> str:
    if bare(old) == bare(new):
        return f"`{old}` moved to `{new}`"
    is_in_place = old.rpartition(".")[0] == new.rpartition(".")[0]
    return f"`{old}` was renamed to `{bare(new) if is_in_place else new}`"


def _applied(codebase: Codebase, edits: Sequence[Edit]) -> dict[str, bytes]:
    """As `apply` would, so that what is checked is the patch itself."""
    files: dict[str, bytes] = {}
    for edit in dict.fromkeys(edits):
        files[edit.path] = apply_edit(files.get(edit.path) or codebase.read_bytes(edit.path), edit)
    return files


def _fix(fixed: Mapping[Fault, Step], edits: Sequence[Edit]) -> Fix:
    first, *others = dict.fromkeys(fixed[fault] for fault in gravest_first(fixed))
    count = len({edit.path for edit in edits})
    users = "1 file still uses" if count == 1 else f"{count} files still use"
    title = f"{_told(*first)}, but {users} the old name{'s' * bool(others)}"
    faults = tuple(fault._replace(title=title, pattern="left-behind") for fault in fixed)
    return Fix(faults, tuple(edits), " ".join(f"{_told(*step)}, too." for step in others))


def edits_between(path: str, before: str, after: str) -> list[Edit]:
    """Whole lines, with as many neighbours as it takes to stand once when applied in this order."""
    lines, wanted = (text.replace("\r\n", "\n").splitlines(keepends=True) for text in (before, after))
    edits = []
    opcodes = SequenceMatcher(None, lines[:], wanted, autojunk=False).get_opcodes()
    for action, old_first, old_end, first, end in opcodes:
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
