"""Rewriting one file's imports and uses, so that they follow a rename."""

import ast
import re
from collections.abc import Sequence
from itertools import accumulate

from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.installed import absolute, imported_names
from dual_brain_gate.languages.python.parsing import name_bound_by, tree_of
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.names import Renames
from dual_brain_gate.languages.syntax import bare

_Placed = ast.expr | ast.stmt | ast.alias | ast.keyword
Step = tuple[str, str]  # an old name and the new one


class Rewriter:
    def __init__(self, environment: Environment, path: str, text: str, renames: Renames, keep: bool) -> None:
        """With `keep`, it imports `new as old`."""
        self._data, self._tree, self._renames = encode_text(text), tree_of(text), renames
        self._keep_names = keep or path.endswith("__init__.py")
        self._old_package = self._package = environment.package_of(path)
        change = environment.codebase.change
        if (file := change.file(path)) and file.status == "renamed":
            self._old_package = environment.package_of(file.old_path, change.base_tree)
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
        module = here = absolute(node, self._package)
        if self._old_package != self._package and complaint.diagnostic.rule == "import-not-found":
            module = absolute(node, self._old_package)  # this very file moved
        targets = {alias: self._renames.follow(f"{module}.{alias.name}") for alias in node.names}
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
            source = f"from {self._spell(home, node)} " if home else ""
            statements.append(f"{source}import {listed}")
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
        steps = [(old, new) for old, new in self._renames.names.items() if bare(old) == node.id != bare(new)]
        if len(steps) != 1:
            return None
        name = bare(steps[0][1])
        if not (self._is_bound(name) or name in imported_names(self._tree, self._package)):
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
        nodes = (node for node in ast.walk(self._tree) if not isinstance(node, ast.alias))
        return name in map(name_bound_by, nodes)

    def _is_taken(self, name: str) -> bool:
        is_used = any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(self._tree))
        return is_used or self._is_bound(name) or name in imported_names(self._tree, self._package)

    def _span(self, node: _Placed) -> tuple[int, int]:
        first, last = self._line_starts[node.lineno - 1], self._line_starts[(node.end_lineno or 1) - 1]
        return first + node.col_offset, last + (node.end_col_offset or 0)
