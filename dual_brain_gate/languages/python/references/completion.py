"""The patch for a rename or a move that left callers behind, verified by checking the patched tree."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.git.edits import apply_edit
from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.languages.faults import Fault, Fix, gravest_first
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.installed import absolute, imported_names
from dual_brain_gate.languages.python.parsing import Function, name_bound_by
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.names import NameChanges
from dual_brain_gate.languages.python.references.renames import Renames, find_renames
from dual_brain_gate.languages.syntax import bare

Found = Sequence[tuple[Complaint, Fault]]
_ROUNDS = 3  # a broken import hides the stale names behind it until it is fixed
_Placed = ast.expr | ast.stmt | ast.alias | ast.keyword
Step = tuple[str, str]  # an old name and the new one


def complete_renames(
    codebase: Codebase,
    environment: Environment,
    changes: NameChanges,
    found: Found,
    recheck: Callable[[Mapping[str, bytes]], Found],
) -> tuple[Fix | None, list[Fault]]:
    """One fix with all the edits, since two renames can share a line; and the faults that it leaves."""
    everything = [fault for _, fault in found]
    if all(fault.doubt for fault in everything):
        return None, everything
    renames = find_renames(codebase, environment, changes)
    # Renaming an import breaks whoever imports it from there in turn; then it keeps its local name.
    for keep_names in (False, True):
        texts: dict[str, str] = {}
        fixed: dict[Fault, Step] = {}
        remaining = found
        for _ in range(_ROUNDS):
            rewritten, steps = _rewrite(codebase, environment, renames, remaining, keep_names)
            texts, fixed = texts | rewritten, fixed | steps
            if all(fault.doubt for fault in fixed):
                return None, everything
            if not steps:
                break
            try:
                edits = [
                    edit
                    for path, text in texts.items()
                    for edit in edits_between(path, codebase.read(path), text)
                ]
                remaining = recheck(_applied(codebase, edits))
            except EditError:
                return None, everything
            left = [fault for fault in everything if fault not in fixed]
            if {(f.path, f.title) for _, f in remaining} <= {(fault.path, fault.title) for fault in left}:
                return _fix({f: fixed[f] for f in everything if f in fixed}, edits), left
    return None, everything


def _rewrite(
    codebase: Codebase, environment: Environment, renames: Renames, found: Found, keep_names: bool
) -> tuple[dict[str, str], dict[Fault, Step]]:
    """The new text of each file, and the rename behind each fault that this fixes."""
    before, after = codebase.files(codebase.change.base_tree), codebase.files()
    by_file = defaultdict(list)
    for complaint, fault in found:
        by_file[fault.path].append((complaint, fault))
    texts = {}
    fixed: dict[Fault, Step] = {}
    for path, pairs in by_file.items():
        text, tree, file = pairs[0][0].text, pairs[0][0].innermost(ast.Module), codebase.change.file(path)
        if tree:
            package = old_package = environment.package_of(path, after)
            if file and file.status == "renamed":
                old_package = environment.package_of(file.old_path, before)
            keeps = keep_names or path.endswith("__init__.py")
            rewriter = Rewriter(text, tree, (old_package, package), renames, keeps)
            fixed |= {fault: step for complaint, fault in pairs if (step := rewriter.fix(complaint))}
            texts[path] = rewriter.text()
    return texts, fixed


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


class Rewriter:
    def __init__(
        self, text: str, tree: ast.Module, packages: tuple[str, str], renames: Renames, keep_names: bool
    ) -> None:
        """`packages` are the file's own, before and after. `keep_names` imports `new as old`."""
        self._data, self._tree, self._renames, self._keep_names = encode_text(text), tree, renames, keep_names
        self._old_package, self._package = packages
        bom = 3 * text.startswith("\ufeff")
        self._line_starts = [bom, *accumulate(map(len, self._data.splitlines(keepends=True)))]
        self._replacements: dict[tuple[int, int], str] = {}

    def fix(self, complaint: Complaint) -> Step | None:
        """The rename that explains this complaint, if there is one; the text is then rewritten for it."""
        if statement := complaint.innermost(ast.ImportFrom):
            return self._import_from(statement, complaint)
        if complaint.innermost(ast.Import) and (alias := complaint.innermost(ast.alias)):
            return self._import(alias)
        if attribute := complaint.attribute:
            return self._attribute(attribute, complaint)
        if complaint.diagnostic.rule == "unresolved-reference" and isinstance(complaint.chain[-1], ast.Name):
            return self._name(complaint.chain[-1])
        return self._keywords(complaint.call, complaint.name) if complaint.call else None

    def text(self) -> str:
        data = self._data
        for (start, end), new in sorted(self._replacements.items(), reverse=True):
            data = data[:start] + encode_text(new) + data[end:]
        return data.decode("utf-8", "surrogateescape")

    def _import_from(self, node: ast.ImportFrom, complaint: Complaint) -> Step | None:
        module = absolute(node, self._package)
        if self._old_package != self._package and complaint.diagnostic.rule == "import-not-found":
            module = absolute(node, self._old_package)  # this very file moved
        targets = {alias: self._renames.follow(f"{module}.{alias.name}") for alias in node.names}
        here = absolute(node, self._package)
        stale = [alias for alias in node.names if targets[alias] != f"{here}.{alias.name}"]
        pointed_at = complaint.innermost(ast.alias)
        if not stale or (pointed_at and pointed_at not in stale):
            return None
        spelled = {alias: self._alias(alias, bare(target)) for alias, target in targets.items()}
        homes = {alias: target.rpartition(".")[0] for alias, target in targets.items()}
        start, end = self._span(node)
        if len(set(homes.values())) == 1 and (home := homes[stale[0]]):
            head = re.match(rb"from\s*([\w.\x80-\xff]+)", self._data[start:end])
            if head and home != here:
                self._replacements[start + head.start(1), start + head.end(1)] = self._spell(home, node)
            for alias in stale:
                self._replacements[self._span(alias)] = spelled[alias]
        else:
            self._split(node, [(homes[alias], spelled[alias]) for alias in node.names])
        alias = pointed_at or stale[0]
        if pointed_at:
            return f"{module}.{alias.name}", targets[alias]
        return (module, homes[alias]) if module != homes[alias] else (self._old_package, self._package)

    def _split(self, node: ast.ImportFrom, names: Sequence[tuple[str, str]]) -> None:
        """One statement for each module that the names now live in."""
        start, end = self._span(node)
        indent = self._data[self._line_starts[node.lineno - 1] : start].decode(errors="replace")
        newline = "\r\n" if b"\r\n" in self._data else "\n"
        statements = []
        for home in dict.fromkeys(home for home, _ in names):
            listed = ", ".join(name for each, name in names if each == home)
            statements.append(
                f"from {self._spell(home, node)} import {listed}" if home else f"import {listed}"
            )
        self._replacements[start, end] = ("; " if indent.strip() else newline + indent).join(statements)

    def _spell(self, module: str, like: ast.ImportFrom) -> str:
        """Relative, if the statement was."""
        own, parts = self._package.split("."), module.split(".")
        shared = next((n for n in range(len(own), 0, -1) if own[:n] == parts[:n]), 0)
        return "." * (len(own) - shared + 1) + ".".join(parts[shared:]) if like.level and shared else module

    def _alias(self, alias: ast.alias, new: str) -> str:
        if alias.asname or new == alias.name:
            return f"{new} as {alias.asname}" if alias.asname else new
        uses = [n for n in ast.walk(self._tree) if isinstance(n, ast.Name) and n.id == alias.name]
        is_quoted = re.search(rf"""["']{alias.name}["']""".encode(), self._data)  # as in `__all__`
        # An import that the file does not use is there for others, who know it by its old name.
        if self._keep_names or not uses or is_quoted or self._is_bound(alias.name) or self._is_taken(new):
            return f"{new} as {alias.name}"
        self._replacements |= {self._span(use): new for use in uses}
        return new

    def _import(self, alias: ast.alias) -> Step | None:
        old, new = alias.name, self._renames.follow(alias.name)
        if old == new:
            return None
        if alias.asname or "." not in old + new:
            self._replacements[self._span(alias)] = self._alias(alias, new)
        elif self._is_bound(old.partition(".")[0]) or self._is_bound(new.partition(".")[0]):
            return None
        else:
            uses = (n for n in ast.walk(self._tree) if isinstance(n, ast.Name | ast.Attribute))
            self._replacements |= {self._span(n): new for n in (alias, *uses) if ast.unparse(n) == old}
        return old, new

    def _attribute(self, node: ast.Attribute, complaint: Complaint) -> Step | None:
        if complaint.diagnostic.message.startswith("Module"):
            old = f"{complaint.quoted[0]}.{node.attr}"
            new = self._renames.follow(old)
            steps = [(old, new)] if new != old and new.rpartition(".")[0] == complaint.quoted[0] else []
        else:
            classes = re.findall(r"\w+", " ".join(complaint.quoted))
            members = ((each, self._renames.attributes.get(f"{each}.{node.attr}")) for each in classes)
            steps = [(f"{owner}.{node.attr}", f"{owner}.{name}") for owner, name in members if name]
        if not steps:
            return None
        end = self._span(node)[1]
        if self._span(node) not in self._replacements:
            self._replacements[end - len(node.attr.encode()), end] = bare(steps[0][1])
        return steps[0]

    def _name(self, node: ast.Name) -> Step | None:
        imported = imported_names(self._tree, self._package)
        defined = {each.name for each in self._tree.body if isinstance(each, Function | ast.ClassDef)}
        steps = [(old, new) for old, new in self._renames.names.items() if bare(old) == node.id != bare(new)]
        if len(steps) != 1:
            return None
        name = bare(steps[0][1])
        if not (name in imported or name in defined or self._is_bound(name)):
            return None
        self._replacements[self._span(node)] = name
        return steps[0]

    def _keywords(self, call: ast.Call, callee: str) -> Step | None:
        step = None
        for keyword in call.keywords:
            if keyword.arg and (new := self._renames.keywords.get((callee, keyword.arg))):
                start = self._span(keyword)[0]
                self._replacements[start, start + len(keyword.arg.encode())] = new
                step = f"{callee}({keyword.arg}=)", f"{callee}({new}=)"
        return step

    def _is_bound(self, name: str) -> bool:
        """Whether anything but an import gives this name a meaning, in any scope."""
        return name in (
            name_bound_by(node) for node in ast.walk(self._tree) if not isinstance(node, ast.alias)
        )

    def _is_taken(self, name: str) -> bool:
        is_used = any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(self._tree))
        return is_used or self._is_bound(name) or name in imported_names(self._tree, self._package)

    def _span(self, node: _Placed) -> tuple[int, int]:
        first, last = self._line_starts[node.lineno - 1], self._line_starts[(node.end_lineno or 1) - 1]
        return first + node.col_offset, last + (node.end_col_offset or 0)
