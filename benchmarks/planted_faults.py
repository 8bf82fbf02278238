"""Plants reference faults in a Python project, for checks.py. It shares no code with the gate."""

import ast
import random
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple


class Module(NamedTuple):
    path: str
    text: str
    tree: ast.Module


class Planted(NamedTuple):
    kind: str
    path: str
    text: str | None  # None deletes the file
    line: int


Site = tuple[Module, Callable[[], str | None], int]  # the new text is made only for the chosen one
Sites = Iterator[Site]


def plant(sources: Mapping[str, str], kind: str, chance: random.Random) -> Planted | None:
    """One fault of this kind, at a random place among all where it fits."""
    modules = [Module(path, text, ast.parse(text)) for path, text in sorted(sources.items())]
    sites = list(KINDS[kind](modules))
    if not sites:
        return None
    module, text, line = chance.choice(sites)
    return Planted(kind, module.path, text(), line)


def _splice(module: Module, line: int, column: int, removed: int, added: str) -> Site:
    def text() -> str:
        lines = module.text.encode().split(b"\n")
        lines[line - 1] = lines[line - 1][:column] + added.encode() + lines[line - 1][column + removed :]
        return b"\n".join(lines).decode()

    return module, text, line


def _append(module: Module, node: ast.expr, added: str) -> Site:
    return _splice(module, node.end_lineno or 0, node.end_col_offset or 0, 0, added)


def _calls(modules: list[Module]) -> Iterator[tuple[Module, ast.Call]]:
    return ((m, node) for m in modules for node in ast.walk(m.tree) if isinstance(node, ast.Call))


def _own_imports(module: Module) -> Iterator[ast.ImportFrom]:
    for node in module.tree.body:
        if isinstance(node, ast.ImportFrom) and node.level and node.module and node.names[0].name != "*":
            yield node


def _functions(module: Module) -> dict[str, ast.FunctionDef]:
    functions = [node for node in module.tree.body if isinstance(node, ast.FunctionDef)]
    names = [node.name for node in functions]
    return {n.name: n for n in functions if not n.decorator_list and names.count(n.name) == 1}


def _imported_functions(modules: list[Module]) -> Iterator[tuple[Module, ast.FunctionDef, Module]]:
    """A function's module, the function, and another module that imports it by name."""
    by_path = {module.path: module for module in modules}
    for user in modules:
        for node in _own_imports(user):
            folder = user.path.rsplit("/", node.level)[0]
            if home := by_path.get(f"{folder}/{str(node.module).replace('.', '/')}.py"):
                functions = _functions(home)
                yield from ((home, functions[a.name], user) for a in node.names if a.name in functions)


def _own_calls(modules: list[Module]) -> Iterator[tuple[Module, ast.Call, ast.FunctionDef]]:
    functions = {module.path: _functions(module) for module in modules}
    for module, call in _calls(modules):
        function = functions[module.path].get(ast.unparse(call.func))
        is_spelled_out = not call.keywords and not any(isinstance(a, ast.Starred) for a in call.args)
        if function and call.args and is_spelled_out and not isinstance(call.args[-1], ast.GeneratorExp):
            yield module, call, function


def _invented_member(modules: list[Module]) -> Sites:
    for module in modules:
        for node in _own_imports(module):
            first = node.names[0]
            yield _splice(module, first.lineno, first.col_offset, 0, "load_defaults, ")


def _invented_module(modules: list[Module]) -> Sites:
    for module in modules:
        for node in _own_imports(module):
            yield _splice(module, node.lineno, 0, 0, "from .settings_loader import load_defaults\n")


def _invented_library_function(modules: list[Module]) -> Sites:
    imports = {
        module.path: {a.name for n in module.tree.body if isinstance(n, ast.Import) for a in n.names}
        for module in modules
    }
    for module, call in _calls(modules):
        if isinstance(call.func, ast.Attribute) and ast.unparse(call.func.value) in imports[module.path]:
            yield _append(module, call.func, "_safely")


def _undefined_name(modules: list[Module]) -> Sites:
    for module, call in _calls(modules):
        if call.args and isinstance(call.args[0], ast.Name):
            yield _append(module, call.args[0], "_checked")


def _unknown_keyword(modules: list[Module]) -> Sites:
    for module, call, function in _own_calls(modules):
        if not function.args.kwarg:
            yield _append(module, call.args[-1], ", validate_first=True")


def _missing_argument(modules: list[Module]) -> Sites:
    for module, call, function in _own_calls(modules):
        required = len(function.args.posonlyargs + function.args.args) - len(function.args.defaults)
        if len(call.args) == required and call.lineno == call.end_lineno:
            start = call.func.end_col_offset or 0
            fewer = f"({', '.join(map(ast.unparse, call.args[:-1]))})"
            yield _splice(module, call.lineno, start, (call.end_col_offset or 0) - start, fewer)


def _renamed_function(modules: list[Module]) -> Sites:
    for home, function, _ in _imported_functions(modules):
        yield home, partial(re.sub, rf"\b{function.name}\b", r"\g<0>_impl", home.text), function.lineno


def _new_parameter(modules: list[Module]) -> Sites:
    for home, function, user in _imported_functions(modules):
        calls = [call for _, call in _calls([user]) if ast.unparse(call.func) == function.name]
        if calls and not any("*" in ast.unparse(call) for call in calls):
            yield _splice(home, function.lineno, len(f"def {function.name}("), 0, "context_id, ")


def _deleted_module(modules: list[Module]) -> Sites:
    homes = {home.path: home for home, _, _ in _imported_functions(modules)}
    return ((home, lambda: None, 1) for home in homes.values())


def _syntax_error(modules: list[Module]) -> Sites:
    for module, call in _calls(modules):
        yield _splice(module, call.end_lineno or 0, (call.end_col_offset or 0) - 1, 1, "")


KINDS: dict[str, Callable[[list[Module]], Sites]] = {
    "invented member": _invented_member,
    "invented module": _invented_module,
    "invented library function": _invented_library_function,
    "undefined name": _undefined_name,
    "unknown keyword": _unknown_keyword,
    "missing argument": _missing_argument,
    "renamed function": _renamed_function,
    "new parameter": _new_parameter,
    "deleted module": _deleted_module,
    "syntax error": _syntax_error,
}
