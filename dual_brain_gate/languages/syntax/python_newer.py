"""A newer Python parses the text, and its tree is rebuilt from this one's nodes."""

import ast
import marshal
import subprocess
from functools import cache, lru_cache
from typing import Any, cast

from dual_brain_gate.languages.syntax.languages import Problem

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


def parse(program: str, text: str) -> ast.Module | Problem | None:
    """None if that Python gives no answer."""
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
