"""The names in Python code: where they are declared and used, and which of them others may rely on."""

import ast
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, Literal

from dual_brain_gate.languages.syntax import python
from dual_brain_gate.languages.syntax.languages import Export, Occurrence

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def occurrences(text: str, lines: list[int]) -> Iterator[Occurrence]:
    tree = python.parse(text)
    pending: list[tuple[Any, tuple[int, int] | None, bool]] = [(tree, None, False)] if tree else []
    while pending:
        node, scope, in_class = pending.pop()
        if isinstance(node, ast.stmt):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            following = bisect_left(lines, first)
            if following == len(lines) or lines[following] > (node.end_lineno or first):
                continue
        if found := _occurrence(node, scope, in_class):
            yield found
        if isinstance(node, (*_FUNCTIONS, ast.Lambda)):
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
        return Occurrence(node.asname or node.name.split(".")[0], node.lineno, "import", scope)
    if isinstance(node, ast.arg):
        return Occurrence(node.arg, node.lineno, "declare", scope)
    if isinstance(name := getattr(node, "name", None), str):  # def, class, `except ... as`, a pattern
        return Occurrence(name, node.lineno, "declare", scope, in_class)
    return None


def exports(text: str) -> Iterator[Export]:
    tree = python.parse(text)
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
        elif isinstance(node, _FUNCTIONS) and (node.name[0] != "_" or node.name in ("__init__", "__call__")):
            yield Export(prefix + node.name, node.lineno, *_signature(node))


def _signature(node: ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Annotations and default values are left out: no call stops working when they change."""
    args = node.args
    positional = ["_"] * len(args.posonlyargs) + [arg.arg for arg in args.args]
    count = len(positional) - len(args.defaults)
    required, optional = positional[:count], positional[count:]
    for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True):
        (optional if default else required).append(f"*{arg.arg}")
    optional += ["*"] * bool(args.vararg) + ["**"] * bool(args.kwarg)
    return (type(node).__name__, *required), tuple(optional)
