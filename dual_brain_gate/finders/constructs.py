"""Syntax trees of every language in one plain form, for finding code of the same shape."""

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.syntax import python

if TYPE_CHECKING:
    import tree_sitter

# variable: stands for any expression. name: a function, attribute or type, which must be the same.
Role = Literal["", "variable", "name", "string", "block"]
_CALLED_FIELDS = ("function", "name", "macro", "constructor", "field")
_BLOCKS = ("block", "body", "program", "source_file", "declaration_list", "statement_list")


class Construct:
    """Equal when the code is, wherever it stands."""

    def __init__(self, label: str, role: Role, children: list["Construct"], line: int) -> None:
        self.label, self.role, self.children, self.line = label, role, children, line
        self.key: int = hash((label, *(child.key for child in children)))

    def walk(self) -> Iterator["Construct"]:
        yield self
        for child in self.children:
            yield from child.walk()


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


def construct_of(path: str, text: str) -> Construct | None:
    language = syntax.language_of(path)
    try:
        if language and language.name == "python":
            tree = python.parse(text)
            return _of_python(tree, 1, is_called=False) if tree else None
        from dual_brain_gate.languages.syntax import grammars

        return _of_grammar(grammars.parse(language, text), "") if language else None
    except RecursionError:
        return None


def _of_python(node: ast.AST, line: int, is_called: bool) -> Construct:
    line = getattr(node, "lineno", line)
    if isinstance(node, ast.Name):
        return _identifier(node.id, is_called, line)
    if isinstance(node, ast.Constant):
        return Construct(repr(node.value), "string" if isinstance(node.value, str) else "", [], line)
    children = []
    for field, value in ast.iter_fields(node):
        values = value if isinstance(value, list) else [value]
        parts = [
            _of_python(v, line, field == "func") for v in values if isinstance(v, ast.AST) and field != "ctx"
        ]
        parts += [Construct(each, "name", [], line) for each in values if isinstance(each, str)]
        is_block = bool(values) and isinstance(values[0], ast.stmt)
        children += [Construct(field, "block", parts, line)] if is_block else parts
    return Construct(type(node).__name__, "", children, line)


def _of_grammar(node: "tree_sitter.Node", field: str) -> Construct:
    line = node.start_point[0] + 1
    if node.child_count and "string" not in node.type:
        parts = [
            _of_grammar(child, node.field_name_for_child(index) or "")
            for index, child in enumerate(node.children)
            if "comment" not in child.type and child.type not in (";", ",")
        ]
        return Construct(node.type, "block" if node.type.endswith(_BLOCKS) else "", parts, line)
    text = (node.text or b"").decode(errors="replace")
    if node.type == "identifier":
        return _identifier(text, field in _CALLED_FIELDS, line)
    role: Role = "string" if "string" in node.type else "name" if node.type.endswith("identifier") else ""
    return Construct(text, role, [], line)


def _identifier(name: str, is_called: bool, line: int) -> Construct:
    return Construct(name, "name" if is_called or name[:1].isupper() else "variable", [], line)
