"""An installed Python package's real signature and docstring, read from its files."""

import ast
import re
from collections.abc import Iterator

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages.runners import installed, project_of
from dual_brain_gate.languages.runners.interpreter import Interpreter, find_interpreter
from dual_brain_gate.languages.syntax import python
from dual_brain_gate.workspace import Workspace

_DOCSTRING_LINES = 25


def describe(workspace: Workspace, name: list[str]) -> list[str]:
    """Redacted lines about a dotted name, written in full or as the changed files import it."""
    for interpreter, dotted in _readings(workspace, name):
        if found := installed.find(interpreter, dotted):
            return workspace.redact("\n".join([f"installed, in {found.module}:", *_outline(found)])).split(
                "\n"
            )
        owner, _, member = dotted.rpartition(".")
        if owner and (found := installed.find(interpreter, owner)):
            lack = f"The installed source of {owner} shows no function or class `{member}`."
            return [f"{lack} It may be a value, or compiled.", f"It has: {_public_names(found)}"]
    return []


def _readings(workspace: Workspace, name: list[str]) -> Iterator[tuple[Interpreter, str]]:
    for file in workspace.change.files:
        if file.path.endswith(".py") and (project := project_of(workspace, file.path)):
            try:
                interpreter = find_interpreter(workspace, project.path, project.python)
            except CannotRunError:
                continue  # the reference check says so
            tree = python.parse(file.new_text)
            # A package that cannot exist keeps relative imports from passing for installed ones.
            imported = installed.imported_names(tree, "-.-.-.-.-") if tree else {}
            yield interpreter, ".".join([imported.get(name[0], name[0]), *name[1:]])


def _outline(found: installed.Found) -> Iterator[str]:
    node = found.node
    if not isinstance(node, ast.Module):
        yield from (f"@{ast.unparse(each)}" for each in node.decorator_list)
        yield _signature(node)
    if isinstance(node, ast.ClassDef) and (constructor := installed.members(node).get("__init__")):
        yield f"    {_signature(constructor)}"
    docstring = (ast.get_docstring(node) or "").split("\n")
    yield from (f"    {line}" for line in docstring[:_DOCSTRING_LINES] if line)
    if not isinstance(node, installed.Function):
        yield f"It has: {_public_names(found)}"


def _signature(node: ast.ClassDef | installed.Function) -> str:
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, node.bases))}):"
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{keyword} {node.name}({ast.unparse(node.args)}){returns}:"


def _public_names(found: installed.Found) -> str:
    names = [*installed.members(found.node)]
    if isinstance(found.node, ast.Module) and found.file.stem == "__init__":
        imported = installed.imported_names(found.node, found.module)
        names += (name for name, origin in imported.items() if origin.startswith(f"{found.module}."))
    return ", ".join(name for name in dict.fromkeys(names) if re.match(r"[^\W_]", name))[:600]
