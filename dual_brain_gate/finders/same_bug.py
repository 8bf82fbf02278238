"""Other places with the construct that a bug fix just replaced. They are leads, not findings."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.finders import Scope
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.base import Construct
from dual_brain_gate.languages.syntax import construct_of
from dual_brain_gate.workspace import Workspace

Pair = tuple[Construct, Construct]  # before and after the fix
_MAX_FIXES, _MAX_FILES, _MAX_LEADS = 6, 100, 6
_REWRITE = 200  # changed lines, beyond which no single construct is the fix
_SMALLEST, _LARGEST = 3, 60  # nodes: less is found everywhere, more nowhere


class Pattern(NamedTuple):
    code: Construct
    exact: Construct | None = None  # a string in it whose very text matters

    def fits(self, code: Construct) -> bool:
        return self._fits(self.code, code, {})

    def _fits(self, wanted: Construct, code: Construct, bound: dict[str, int]) -> bool:
        if wanted.role == "variable":
            return bound.setdefault(wanted.label, code.key) == code.key
        if wanted.role == "string" and wanted is not self.exact:
            return code.role in ("string", "variable")
        if wanted.label != code.label or len(wanted.children) != len(code.children):
            return False
        return all(self._fits(*pair, bound) for pair in zip(wanted.children, code.children, strict=True))


def find(scope: Scope) -> Evidence:
    workspace, files = scope.workspace, scope.fixes
    fixes = (
        (file, fix)
        for file in files
        if file.size <= _REWRITE and not workspace.is_private(file.path)
        for fix in _fixes(file)
    )
    leads: dict[tuple[str, int], str] = {}
    for file, (faulty, fixed) in islice(fixes, _MAX_FIXES):
        for path, line in islice(_places(workspace, file.path, faulty, fixed), _MAX_LEADS):
            text = workspace.read(path)
            code = workspace.masked_lines(path)[line - 1].strip()[:200]
            around = syntax.enclosing(path, text, line)
            leads[path, line] = (
                f"{path}:{line}{f', in {around.name}' if around else ''}, has the construct that is fixed at"
                f" {file.path}:{fixed.code.line}, and may have the same bug: {code}"
            )
    return Evidence(leads=tuple(leads.values())[:_MAX_LEADS])


def _fixes(file: FileChange) -> Iterator[tuple[Pattern, Pattern]]:
    """Each difference, with just enough code around it to be recognised elsewhere."""
    old, new = construct_of(file.old_path, file.old_text), construct_of(file.path, file.new_text)
    for chain in _differences([(old, new)]) if old and new else ():
        for before, after in reversed(chain):
            nodes = list(before.walk())
            if len(nodes) > _LARGEST or any(node.role == "block" for node in nodes):
                break
            faulty = Pattern(before, chain[-1][0])
            if len(nodes) >= _SMALLEST and _names(before):
                if not faulty.fits(after):
                    yield faulty, Pattern(after, chain[-1][1])
                break


def _differences(chain: list[Pair]) -> Iterator[list[Pair]]:
    """The paths down to the smallest nodes that differ."""
    old, new = chain[-1]
    if old.key == new.key:
        return
    is_aligned = old.role == "block" or len(old.children) == len(new.children)
    # A fix that wraps the old code, as in `max(0, old)`, changes nothing inside it.
    if old.label != new.label or not is_aligned or any(child.key == old.key for child in new.children):
        yield chain
        return
    was, now = ([child.key for child in side.children] for side in (old, new))
    steps = SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    for action, first, end, new_first, new_end in steps:
        candidates = new.children[new_first:new_end] if action == "replace" else []
        for child in old.children[first:end]:
            if candidates:
                parts = {node.key for node in child.walk()}
                closest = max(candidates, key=lambda other: len(parts & {n.key for n in other.walk()}))
                candidates.remove(closest)
                yield from _differences([*chain, (child, closest)])


def _names(root: Construct) -> list[str]:
    return [node.label for node in root.walk() if node.role == "name"]


def _places(workspace: Workspace, origin: str, faulty: Pattern, fixed: Pattern) -> Iterator[tuple[str, int]]:
    language = syntax.language_of(origin)
    globs = language.globs if language else []
    matches = workspace.grep(_names(faulty.code), "-w", "--all-match", globs=globs)
    holders = sorted({match.path for match in matches}, key=lambda path: (path != origin, path))
    wanted = (path for path in holders if not (is_test(path) or workspace.is_private(path)))
    for path in islice(wanted, _MAX_FILES):
        if workspace.deadline.expired:
            return
        root, file = construct_of(path, workspace.read(path)), workspace.change.file(path)
        written = file.added_lines() if file else {}
        pending = [root] if root else []
        while pending:
            node = pending.pop()
            if fixed.code.role != "variable" and fixed.fits(node):
                continue  # whatever is inside has the fix already
            if faulty.fits(node) and node.line not in written:
                yield path, node.line
            pending += reversed(node.children)
