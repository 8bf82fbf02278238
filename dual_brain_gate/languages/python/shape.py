"""The shape of Python, from its abstract syntax tree."""

import ast
import re
from collections import Counter
from typing import Any

from dual_brain_gate.languages.python.parsing import Named, first_line, parse
from dual_brain_gate.languages.syntax.shape import Shape

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_IGNORED = ("ctx", "kind", "type_comment")
_STRING_OR_COMMENT = (
    r'''#[^\n]*|"""(?>(?:[^"\\]++|\\.|"(?!""))*)"""|"(?>(?:[^"\\\n]++|\\\r?.)*)"'''
    r"""|'''(?>(?:[^'\\]++|\\.|'(?!''))*)'''|'(?>(?:[^'\\\n]++|\\\r?.)*)'"""
)


def shapes(old_text: str, new_text: str) -> tuple[Shape, Shape] | None:
    old_tree, new_tree = parse(old_text), parse(new_text)
    # Python ends a line at a lone CR and git does not, so their line numbers would disagree.
    if not (old_tree and new_tree) or any(t.count("\r") != t.count("\r\n") for t in (old_text, new_text)):
        return None
    old, new = _Builder(old_text, old_tree), _Builder(new_text, new_tree)
    before, after = Counter(old.outline.values()), Counter(new.outline.values())
    same = {source for source, count in before.items() if after[source] == count}
    return old.build(same), new.build(same)


class _Builder:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self._tree, self._rows = tree, text.split("\n")
        self._same: set[str] = set()
        self._directives: list[tuple[int, str]] = []
        classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
        self.outline = {
            node: "\n".join(self._rows[first_line(node) - 1 : node.end_lineno])
            for body in (tree.body, *(node.body for node in classes))
            for node in body
            if isinstance(node, Named)
        }
        found = re.finditer(_STRING_OR_COMMENT, text, re.DOTALL) if "#" in text else ()
        comments = [match for match in found if text[match.start()] == "#"]
        self._shape = Shape(text, "\n".join(match[0] for match in comments))
        line, counted = 1, 0
        for match in comments:
            line += text.count("\n", counted, match.start())
            counted = match.start()
            if key := self._shape.directive(match[0], line):
                self._directives.insert(0, (line, key))
            else:
                self._shape.comments.append((line, match[0]))

    def build(self, same: set[str]) -> Shape:
        """A definition whose text is in `same` is one token, so that only what changed is walked."""
        self._same = same
        self._block(self._tree.body, 0, "body")
        self._add_directives(len(self._rows) + 1)
        return self._shape

    def _add_directives(self, before: int) -> None:
        """They end the statement that they stand in, since a formatter moves them about within it."""
        while self._directives and self._directives[-1][0] < before:
            line, key = self._directives.pop()
            self._shape.add(key, line)

    def _block(self, statements: list[Any], depth: int, branch: str) -> None:
        shape = self._shape
        for node in statements:
            kind = type(node)
            if kind is ast.Expr and type(node.value) is ast.Constant and type(node.value.value) is str:
                shape.comments.append((node.lineno, self._source(node)))
                continue
            first = first_line(node)
            self._add_directives(first)
            shape.cut()
            if (source := self.outline.get(node)) in self._same:
                shape.add(f"<{depth} {source}", first, node.end_lineno)
                continue
            shape.add(f"<{depth} {branch} {kind.__name__}", getattr(node, "lineno", first))
            self._header(node)
            for field in _BLOCKS:
                if inner := getattr(node, field, None):
                    is_elif = kind is ast.If and field == "orelse" and [*map(type, inner)] == [ast.If]
                    self._block(inner, depth + (not is_elif), "elif" if is_elif else field)

    def _header(self, node: Any) -> None:
        for field in node._fields:
            if field not in _BLOCKS and field not in _IGNORED:
                value = getattr(node, field)
                if type(node) is ast.Delete:  # `del (a, b)` is `del a, b`
                    value = [e for t in value for e in (t.elts if type(t) is ast.Tuple else [t])]
                self._value(value, getattr(node, "lineno", 0))

    def _value(self, node: Any, line: int) -> None:
        kind, add = type(node), self._shape.add
        if kind is ast.Name:
            add(node.id, node.lineno)
        elif kind is ast.Constant:
            add(f"={node.value!r}", node.lineno, node.end_lineno)
        elif kind is ast.Attribute:
            add("<.")
            self._value(node.value, line)
            add(node.attr, node.end_lineno)
        elif kind is list:
            for item in node:
                self._value(item, line)
            add("<]")
        elif kind is str:
            add(node, line)
        elif node is None or kind is int or kind is bool:
            add(f"<{node}")
        else:
            add(f"<{kind.__name__}")
            line = getattr(node, "lineno", line)
            for field in node._fields:
                if field not in _IGNORED:
                    self._value(getattr(node, field), line)

    def _source(self, node: ast.stmt) -> str:
        rows = self._rows[node.lineno - 1 : node.end_lineno]
        # Columns count bytes.
        rows[-1] = rows[-1].encode("utf-8", "replace")[: node.end_col_offset].decode("utf-8", "replace")
        rows[0] = rows[0].encode("utf-8", "replace")[node.col_offset :].decode("utf-8", "replace")
        return "\n".join(rows)
