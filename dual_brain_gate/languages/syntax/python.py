"""Python, through the standard library's parser or, for what that rejects, the project's."""

import ast
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache

from dual_brain_gate.languages.syntax.languages import Definition, Problem

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Warning filters are global, and in Python 3.11.5 to 3.12.1 so is the depth counter of `ast.parse`.
_PARSING = threading.Lock()
_newer_python: Callable[[], str] = str


def defer_to(find: Callable[[], str]) -> None:
    """`find` gives the project's interpreter if it is newer than the gate's. It is asked only at need."""
    global _newer_python
    _newer_python = find
    _parse.cache_clear()


@lru_cache(maxsize=8)
def _parse(text: str) -> ast.Module | Problem:
    tree = _parse_here(text)
    if isinstance(tree, Problem) and (program := _newer_python()):
        from dual_brain_gate.languages.syntax import python_newer

        return python_newer.parse(program, text) or tree
    return tree


def _parse_here(text: str) -> ast.Module | Problem:
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            # As bytes, so that a BOM and a coding line mean what they mean to Python.
            return ast.parse(text.encode("utf-8", "surrogateescape"))
    except SyntaxError as error:
        return Problem(error.lineno or 1, error.msg)
    except (ValueError, RecursionError, MemoryError) as error:
        return Problem(1, str(error))


def parse(text: str) -> ast.Module | None:
    """The tree is shared between callers, who must not alter it."""
    tree = _parse(text)
    return None if isinstance(tree, Problem) else tree


def syntax_error(text: str) -> Problem | None:
    tree = _parse(text)
    return tree if isinstance(tree, Problem) else None


def definitions(text: str) -> tuple[Definition, ...]:
    tree = parse(text)
    return tuple(_definitions(tree, "")) if tree else ()


def _definitions(parent: ast.AST, prefix: str) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _DEFINITIONS):
            first = min(part.lineno for part in (node, *node.decorator_list))
            is_class = isinstance(node, ast.ClassDef)
            name = prefix + node.name
            yield Definition(name, "type" if is_class else "function", first, node.end_lineno or first)
            yield from _definitions(node, f"{name}.")
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, prefix)
