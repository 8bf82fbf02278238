"""The patch for a rename or a move that left callers behind, verified by checking the patched tree."""

import ast
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Edit, Proof
from dual_brain_gate.finders import faults
from dual_brain_gate.finders.faults import Fault
from dual_brain_gate.finders.python.edits import edits_to
from dual_brain_gate.finders.python.environment import Environment
from dual_brain_gate.finders.python.names import NameChanges
from dual_brain_gate.finders.python.renames import Renames, find_renames
from dual_brain_gate.finders.python.rewrite import Rewriter, Step
from dual_brain_gate.finders.python.spots import Spot
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.workspace import Workspace

Found = Sequence[tuple[Spot, Fault]]
_ROUNDS = 3  # a broken import hides the stale names behind it until it is mended


def complete(
    workspace: Workspace,
    environment: Environment,
    changes: NameChanges,
    found: Found,
    recheck: Callable[[Mapping[str, bytes]], Found],
) -> tuple[Proof | None, list[Fault]]:
    """One finding with all the edits, since two renames can share a line; and the faults that it leaves."""
    everything = [fault for _, fault in found]
    if all(fault.doubt for fault in everything):
        return None, everything
    renames = find_renames(workspace, environment, changes)
    # Renaming an import breaks whoever imports it from there in turn; then it keeps its local name.
    for keep_names in (False, True):
        texts: dict[str, str] = {}
        mended: dict[Fault, Step] = {}
        remaining = found
        for _ in range(_ROUNDS):
            rewritten, steps = _mend(workspace, environment, renames, remaining, keep_names)
            texts, mended = texts | rewritten, mended | steps
            if all(fault.doubt for fault in mended):
                return None, everything
            if not steps:
                break
            try:
                edits = [edit for path, text in texts.items() for edit in edits_to(workspace, path, text)]
                remaining = recheck(edited_files(workspace.repo, workspace.change.new_tree, edits))
            except EditError:
                return None, everything
            left = [fault for fault in everything if fault not in mended]
            if {(f.path, f.title) for _, f in remaining} <= {(fault.path, fault.title) for fault in left}:
                return _proof(workspace, {f: mended[f] for f in everything if f in mended}, edits), left
    return None, everything


def _mend(
    workspace: Workspace, environment: Environment, renames: Renames, found: Found, keep_names: bool
) -> tuple[dict[str, str], dict[Fault, Step]]:
    """The new text of each file, and the rename behind each fault that this mends."""
    before, after = (
        workspace.files(tree) for tree in (workspace.change.base_tree, workspace.change.new_tree)
    )
    by_file = defaultdict(list)
    for spot, fault in found:
        by_file[fault.path].append((spot, fault))
    texts = {}
    mended: dict[Fault, Step] = {}
    for path, pairs in by_file.items():
        text, tree, file = pairs[0][0].text, pairs[0][0].innermost(ast.Module), workspace.change.file(path)
        if tree:
            package = old_package = environment.package_of(path, after)
            if file and file.status == "renamed":
                old_package = environment.package_of(file.old_path, before)
            keeps = keep_names or path.endswith("__init__.py")
            rewriter = Rewriter(text, tree, (old_package, package), renames, keeps)
            mended |= {fault: step for spot, fault in pairs if (step := rewriter.mend(spot))}
            texts[path] = rewriter.text()
    return texts, mended


def _proof(workspace: Workspace, mended: Mapping[Fault, Step], edits: Sequence[Edit]) -> Proof:
    first, *others = dict.fromkeys(mended[fault] for fault in faults.gravest_first(mended))
    count = len({edit.path for edit in edits})
    users = "1 file still uses" if count == 1 else f"{count} files still use"
    title = f"{_told(*first)}, but {users} the old name{'s' * bool(others)}"
    claim = faults.to_claim(
        workspace, [fault._replace(title=title, pattern="left-behind") for fault in mended]
    )
    detail = " ".join([claim.detail, *(f"{_told(*step)}, too." for step in others)]).strip()
    note = "With the patch, these references resolve and no other breaks."
    return Proof(claim._replace(detail=detail, edits=tuple(edits)), "fixed", note)


def _told(old: str, new: str) -> str:
    if bare(old) == bare(new):
        return f"`{old}` moved to `{new}`"
    is_in_place = old.rpartition(".")[0] == new.rpartition(".")[0]
    return f"`{old}` was renamed to `{bare(new) if is_in_place else new}`"
