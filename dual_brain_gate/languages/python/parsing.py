"""Python's own parser or, for what that rejects, the project's newer one."""

import ast
import marshal
import subprocess
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, cast

from dual_brain_gate.languages.base import Problem
from dual_brain_gate.languages.syntax import definitions

# Warning filters are global, and in Python 3.11.5 to 3.12.1 so is the depth counter of `ast.parse`.
_PARSING = threading.Lock()
_newer_python: Callable[[], str] = str
_DUMP = """
import ast, marshal, sys
def plain(node):
    if isinstance(node, list):
        return [plain(each) for each in node]
    if not isinstance(node, ast.AST):
        return node
    values = {name: plain(getattr(node, name, None)) for name in node._fields + node._attributes}
    return type(node).__name__, type(node).__base__.__name__, node._fields, values
try:
    answer = plain(ast.parse(sys.stdin.buffer.read()))
except SyntaxError as error:
    answer = error.lineno or 1, error.msg
sys.stdout.buffer.write(marshal.dumps(answer, 2))
"""
# Under other names, since Python 3.11's `ast.unparse` raises at a backslash inside an f-string's braces.
_RENAMED = ("JoinedStr", "FormattedValue")
Function = ast.FunctionDef | ast.AsyncFunctionDef
Named = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom


def defer_to(find: Callable[[], str]) -> None:
    """`find` gives the project's interpreter if it is newer than the gate's. It is asked only at need."""
    global _newer_python
    _newer_python = find
    _parse.cache_clear()
    definitions.cache_clear()


@lru_cache(maxsize=8)
def _parse(text: str) -> ast.Module | Problem:
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            # As bytes, so that a BOM and a coding line mean what they mean to Python.
            return ast.parse(text.encode("utf-8", "surrogateescape"))
    except SyntaxError as error:
        problem = Problem(error.lineno or 1, error.msg)
    except (ValueError, RecursionError, MemoryError) as error:
        problem = Problem(1, str(error))
    return (_parse_with(program, text) or problem) if (program := _newer_python()) else problem


def parse(text: str) -> ast.Module | None:
    """The tree is shared between callers, who must not alter it."""
    tree = _parse(text)
    return None if isinstance(tree, Problem) else tree


def tree_of(text: str) -> ast.Module:
    """Empty for a file that does not parse."""
    return parse(text) or ast.Module([], [])


def syntax_error(text: str) -> Problem | None:
    tree = _parse(text)
    return tree if isinstance(tree, Problem) else None


def _parse_with(program: str, text: str) -> ast.Module | Problem | None:
    """Its tree is rebuilt from this Python's nodes. None if that Python gives no answer."""
    try:
        answer = marshal.loads(_dump(program, text))
        return Problem(*answer) if isinstance(answer[0], int) else cast(ast.Module, _rebuilt(answer))
    except (OSError, subprocess.SubprocessError, EOFError, ValueError, RecursionError):
        return None


@lru_cache(maxsize=128)
def _dump(program: str, text: str) -> bytes:
    # With -I -S it loads nothing of the project's, and the text is parsed, never run.
    command, source = (program, "-I", "-S", "-c", _DUMP), text.encode("utf-8", "surrogateescape")
    return subprocess.run(command, input=source, capture_output=True, timeout=20).stdout


def _rebuilt(value: Any) -> Any:
    if isinstance(value, list):
        return [_rebuilt(each) for each in value]
    if not isinstance(value, tuple):
        return value
    name, base, fields, values = value
    kind = _kind(name, base)
    node = kind.__new__(kind)
    vars(node).update({key: _rebuilt(each) for key, each in values.items()})
    # Without the new fields that are empty, the same code gives the same tree in both Pythons.
    vars(node)["_fields"] = tuple(field for field in fields if field in kind._fields or values[field])
    return node


@cache
def _kind(name: str, base: str) -> type[ast.AST]:
    known: type[ast.AST] | None = getattr(ast, name, None)
    if known and name not in _RENAMED:
        return known
    return type(f"Newer{name}", (known or getattr(ast, base, ast.AST),), {})


def first_line(node: Any) -> int:
    """Of its first decorator, if it has one. A `case` has only its pattern's."""
    decorators = getattr(node, "decorator_list", None)
    line: int = (decorators[0] if decorators else getattr(node, "pattern", node)).lineno
    return line


def name_bound_by(node: ast.AST) -> str:
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, ast.Name):
        return "" if isinstance(node.ctx, ast.Load) else node.id
    return node.arg if isinstance(node, ast.arg) else str(getattr(node, "name", ""))


def statements(scope: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """All outside its functions, also under `if` and `try`. In a class, the prefix is like `Cart.`."""
    pending = [(prefix, child) for child in ast.iter_child_nodes(scope)][::-1]
    while pending:  # no recursion: each `elif` lies one level deeper
        prefix, node = pending.pop()
        if isinstance(node, ast.stmt):
            yield prefix, node
        if not isinstance(node, ast.expr | Function):
            prefix += f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            pending += [(prefix, child) for child in ast.iter_child_nodes(node)][::-1]


def assigned(node: ast.AST, kind: type[ast.Name | ast.Attribute] = ast.Name) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, kind) and isinstance(part.ctx, ast.Store):
            yield part.id if isinstance(part, ast.Name) else part.attr
