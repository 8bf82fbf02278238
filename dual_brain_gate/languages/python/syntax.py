"""Python's `Syntax`: its definitions, where names are declared and used, and which are public."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from dual_brain_gate.languages.base import Call, Construct, Definition, Export, Occurrence, identifier
from dual_brain_gate.languages.python.parsing import (
    Function,
    assigned,
    first_line,
    name_bound_by,
    parse,
    statements,
    tree_of,
)
from dual_brain_gate.languages.python.parsing import syntax_error as syntax_error
from dual_brain_gate.languages.python.shape import shapes as shapes


def definitions(text: str, around: int | None = None) -> Iterator[Definition]:
    return (each for each in _outline(tree_of(text)) if around is None or each.first <= around <= each.last)


@lru_cache(maxsize=8)
def _outline(tree: ast.Module) -> tuple[Definition, ...]:
    return tuple(_definitions(tree, ""))


def _definitions(scope: ast.AST, outer: str) -> Iterator[Definition]:
    for prefix, node in statements(scope, outer):
        if isinstance(node, ast.ClassDef):
            yield Definition(prefix + node.name, "type", first_line(node), node.end_lineno or 0)
        elif isinstance(node, Function):
            yield Definition(prefix + node.name, "function", first_line(node), node.end_lineno or 0)
            yield from _definitions(node, f"{prefix}{node.name}.")


def constants(text: str, name: str) -> Iterator[Definition]:
    for prefix, node in statements(tree_of(text)):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and name in assigned(node):
            yield Definition(prefix + name, "constant", node.lineno, node.end_lineno or node.lineno)


def calls(text: str, name: str) -> Iterator[Call]:
    for called in _called_by_name(text).get(name, ()):
        if isinstance(called, ast.Attribute):
            yield Call(called.end_lineno or called.lineno, ast.unparse(called.value))
        else:
            yield Call(called.lineno)


@lru_cache(maxsize=8)
def _called_by_name(text: str) -> dict[str, list[ast.expr]]:
    """One walk serves all the changed functions of a long file."""
    found: dict[str, list[ast.expr]] = {}
    for node in ast.walk(tree_of(text)):
        for called in [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ()):
            found.setdefault(getattr(called, "id", "") or getattr(called, "attr", ""), []).append(called)
    return found


def inline_tests(text: str) -> Iterator[tuple[int, int]]:
    """Doctests: from a prompt to a blank line, or to the end of the string."""
    line, position = 1, 0
    for example in re.finditer(r"""(?ms)^[ \t]*>>> .*?(?=\n[ \t\r]*$|"{3}|'{3}|\Z)""", text):
        line += text.count("\n", position, example.start())
        position = example.start()
        yield line, line + example[0].rstrip().count("\n")


def occurrences(text: str, lines: list[int]) -> Iterator[Occurrence]:
    pending: list[tuple[Any, tuple[int, int] | None, bool]] = [(tree_of(text), None, False)]
    while pending:
        node, scope, in_class = pending.pop()
        if isinstance(node, ast.stmt):
            first = first_line(node)
            following = bisect_left(lines, first)
            if following == len(lines) or lines[following] > (node.end_lineno or first):
                continue
        if found := _occurrence(node, scope, in_class):
            yield found
        if isinstance(node, Function | ast.Lambda):
            scope, in_class = (node.lineno, node.end_lineno or node.lineno), False
        in_class = in_class or isinstance(node, ast.ClassDef)
        pending += [(child, scope, in_class) for child in ast.iter_child_nodes(node)]


def _occurrence(node: Any, scope: tuple[int, int] | None, in_class: bool) -> Occurrence | None:
    role: Literal["use", "declare"] = "declare" if isinstance(getattr(node, "ctx", 0), ast.Store) else "use"
    if isinstance(node, ast.Name):
        return Occurrence(node.id, node.lineno, role, scope, in_class and role == "declare")
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("self", "cls"):
        return Occurrence(node.attr, node.lineno, role, None, True)
    if isinstance(node, ast.alias):
        return Occurrence(name_bound_by(node), node.lineno, "import", scope)
    if isinstance(node, ast.arg):
        return Occurrence(node.arg, node.lineno, "declare", scope)
    if isinstance(name := getattr(node, "name", None), str):  # def, class, `except ... as`, a pattern
        return Occurrence(name, node.lineno, "declare", scope, in_class)
    return None


def exports(text: str) -> Iterator[Export]:
    pending = [("", node) for node in reversed(tree_of(text).body)]
    while pending:
        prefix, node = pending.pop()
        if isinstance(node, ast.If | ast.Try):
            pending += [(prefix, each) for each in reversed(node.body + node.orelse)]
        elif isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            listed = (item for item in getattr(node.value, "elts", ()) if isinstance(item, ast.Constant))
            yield from (Export(f"{item.value!s} in __all__", item.lineno) for item in listed)
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield Export(prefix + node.name, node.lineno)
            pending += [(f"{prefix}{node.name}.", each) for each in reversed(node.body)]
        elif isinstance(node, Function) and (node.name[0] != "_" or node.name in ("__init__", "__call__")):
            yield Export(prefix + node.name, node.lineno, *_signature(node))


def _signature(node: Function) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Annotations and default values are left out: no call stops working when they change."""
    args = node.args
    positional = ["_"] * len(args.posonlyargs) + [arg.arg for arg in args.args]
    count = len(positional) - len(args.defaults)
    required, optional = positional[:count], positional[count:]
    for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
        (optional if default else required).append(f"*{arg.arg}")
    optional += (["*"] if args.vararg else []) + (["**"] if args.kwarg else [])
    return (type(node).__name__, *required), tuple(optional)


def construct(text: str) -> Construct | None:
    tree = parse(text)
    return _construct(tree, 1, is_called=False) if tree else None


def _construct(node: ast.AST, line: int, is_called: bool) -> Construct:
    line = getattr(node, "lineno", line)
    if isinstance(node, ast.Name):
        return identifier(node.id, is_called, line)
    if isinstance(node, ast.Constant):
        return Construct(repr(node.value), "string" if isinstance(node.value, str) else "", [], line)
    children = []
    for field, value in ast.iter_fields(node):
        values = value if isinstance(value, list) else [value]
        nodes = (each for each in values if isinstance(each, ast.AST) and field != "ctx")
        parts = [_construct(each, line, is_called=field == "func") for each in nodes]
        parts += [Construct(each, "name", [], line) for each in values if isinstance(each, str)]
        is_block = bool(values) and isinstance(values[0], ast.stmt)
        children += [Construct(field, "block", parts, line)] if is_block else parts
    return Construct(type(node).__name__, "", children, line)
