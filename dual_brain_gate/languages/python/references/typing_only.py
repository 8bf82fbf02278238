"""Names imported under `TYPE_CHECKING` alone, yet used in code that runs. ty takes them as defined."""

import ast
import builtins
import re
from collections.abc import Iterator

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages.faults import Fault
from dual_brain_gate.languages.python.parsing import name_bound_by, parse
from dual_brain_gate.languages.python.references.imports import MAKES_NAMES

_NOT_RUN = ("annotation", "returns", "type_params")


def typing_only_faults(file: FileChange) -> list[Fault]:
    if "TYPE_CHECKING" not in file.new_text or re.search(MAKES_NAMES + r"|import \*", file.new_text):
        return []
    before = _unbound_uses(file.old_text)
    title = "`{}` is imported only under TYPE_CHECKING, so it is not defined when this runs"
    return [
        Fault(file.path, line, "undefined-name", title.format(name))
        for name, line in _unbound_uses(file.new_text).items()
        if name not in before
    ]


def _unbound_uses(text: str) -> dict[str, int]:
    tree = parse(text)
    if not tree:
        return {}
    running = list(_running(tree))
    imported = {name_bound_by(node) for node in ast.walk(tree) if isinstance(node, ast.alias)}
    unbound = imported - set(map(name_bound_by, running)) - set(dir(builtins))
    uses = (node for node in reversed(running) if isinstance(node, ast.Name) and node.id in unbound)
    return {use.id: use.lineno for use in uses}


def _running(node: ast.AST) -> Iterator[ast.AST]:
    """Without annotations, and without the branch that only a type checker takes."""
    yield node
    skipped: tuple[str, ...] = _NOT_RUN
    test = ast.unparse(node.test) if isinstance(node, ast.If | ast.IfExp) else ""
    if re.fullmatch(r"(not )?[\w.]*TYPE_CHECKING( and .*)?", test):
        skipped = ("orelse",) if test.startswith("not ") else ("body",)
    elif type(node).__name__ == "TypeAlias":  # lazy, and unknown to Python 3.11
        skipped = ("value", "type_params")
    for field, value in ast.iter_fields(node):
        for child in () if field in skipped else value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST):
                yield from _running(child)
