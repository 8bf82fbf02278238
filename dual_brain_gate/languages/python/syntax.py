"""Python's `Syntax`: its definitions, where names are declared and used, and which are public."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from dual_brain_gate.languages.base import Call, Construct, Definition, Export, Occurrence, identifier
from dual_brain_gate.languages.python.parsing import Function, first_line, name_bound_by, parse
from dual_brain_gate.languages.python.parsing import syntax_error as syntax_error
from dual_brain_gate.languages.python.shape import shapes as shapes


def definitions(text: str) -> tuple[Definition, ...]:
    tree = parse(text)
    return _outline(tree) if tree else ()


@lru_cache(maxsize=8)
def _outline(tree: ast.Module) -> tuple[Definition, ...]:
    return tuple(_definitions(tree, ""))


def definitions_at(text: str, line: int) -> list[Definition]:
    return [each for each in definitions(text) if each.first <= line <= each.last]


def constants(text: str, name: str) -> Iterator[Definition]:
    tree = parse(text)
    return _constants(tree, name, "") if tree else iter(())


def _constants(parent: ast.AST, name: str, prefix: str) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            stored = (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
            if any(each.id == name for each in stored):
                yield Definition(prefix + name, "constant", node.lineno, node.end_lineno or node.lineno)
        elif not isinstance(node, ast.expr | Function):
            yield from _constants(
                node, name, prefix + f"{node.name}." if isinstance(node, ast.ClassDef) else prefix
            )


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
    for node in ast.walk(tree) if (tree := parse(text)) else ():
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


def _definitions(parent: ast.AST, prefix: str) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Function | ast.ClassDef):
            first = first_line(node)
            is_class = isinstance(node, ast.ClassDef)
            name = prefix + node.name
            yield Definition(name, "type" if is_class else "function", first, node.end_lineno or first)
            yield from _definitions(node, f"{name}.")
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, prefix)


def occurrences(text: str, lines: list[int]) -> Iterator[Occurrence]:
    tree = parse(text)
    pending: list[tuple[Any, tuple[int, int] | None, bool]] = [(tree, None, False)] if tree else []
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
    tree = parse(text)
    return _exports(tree.body if tree else [], "")


def _exports(body: list[ast.stmt], prefix: str) -> Iterator[Export]:
    for node in body:
        if isinstance(node, ast.If | ast.Try):
            yield from _exports(node.body + node.orelse, prefix)
        elif isinstance(node, ast.Assign) and getattr(node.targets[0], "id", "") == "__all__":
            listed = (item for item in getattr(node.value, "elts", ()) if isinstance(item, ast.Constant))
            yield from (Export(f"{item.value!s} in __all__", item.lineno) for item in listed)
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield Export(prefix + node.name, node.lineno)
            yield from _exports(node.body, f"{prefix}{node.name}.")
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
        parts = [
            _construct(v, line, field == "func") for v in values if isinstance(v, ast.AST) and field != "ctx"
        ]
        parts += [Construct(each, "name", [], line) for each in values if isinstance(each, str)]
        is_block = bool(values) and isinstance(values[0], ast.stmt)
        children += [Construct(field, "block", parts, line)] if is_block else parts
    return Construct(type(node).__name__, "", children, line)
