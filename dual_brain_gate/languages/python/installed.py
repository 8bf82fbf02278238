"""Reading the project's installed Python packages as text. Nothing here imports them."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages.base import Mask
from dual_brain_gate.languages.python.environment import Interpreter, find_interpreter
from dual_brain_gate.languages.python.parsing import Function, Named, parse, statements, tree_of
from dual_brain_gate.languages.runners import project_of

_MAX_TRIED = 200  # names that re-exports lead to
_DOCSTRING_LINES = 25


class Found(NamedTuple):
    module: str
    file: Path
    node: ast.Module | Named


def folders(interpreter: Interpreter) -> list[Path]:
    """Where imports are looked for: the standard library, then the installed packages."""
    name = "python{}.{}".format(*interpreter.version)
    libraries = (each for folder in interpreter.readable for each in (folder / name, folder))
    return [*(each for each in libraries if (each / "os.py").is_file()), *package_folders(interpreter)]


def package_folders(interpreter: Interpreter) -> list[Path]:
    """With editable installs from outside the repository, but never the working tree."""
    return [*interpreter.site_packages, *interpreter.linked_roots]


def module_file(interpreter: Interpreter, module: str) -> Path | None:
    """The source or, for a compiled module, the stub beside it."""
    if not all(part.isidentifier() for part in module.split(".")):
        return None
    stem = module.replace(".", "/")
    endings = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
    candidates = (folder / (stem + ending) for folder in folders(interpreter) for ending in endings)
    return next((file for file in candidates if file.is_file() and _is_exposed(interpreter, file)), None)


def _is_exposed(interpreter: Interpreter, file: Path) -> bool:
    places = {*file.parents, file.resolve(), *file.resolve().parents}
    return not places.isdisjoint(interpreter.readable)


def is_in(places: Iterable[Path], module: str) -> bool:
    """Also a compiled module, which ty cannot read."""
    stem = module.replace(".", "/")
    return any((place / stem).is_dir() or any(place.glob(f"{stem}.*")) for place in places)


def splits(dotted: str) -> list[tuple[str, list[str]]]:
    """Each way to read the name as a module and what lies in it, the longest module first."""
    parts = dotted.split(".")
    return [(".".join(parts[:length]), parts[length:]) for length in range(len(parts), 0, -1)]


def source(file: Path | None) -> str:
    return file.read_text("utf-8", "surrogateescape") if file else ""


def absolute(node: ast.ImportFrom, package: str) -> str:
    """The module that a `from` statement names, when it stands in this package."""
    parts = package.split(".") if package and node.level else []
    return ".".join([*parts[: max(0, len(parts) + 1 - node.level)], *filter(None, [node.module])])


def imported_names(tree: ast.Module, package: str) -> dict[str, str]:
    """The full dotted name behind each name that the module imports."""
    names: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                names.setdefault(alias.asname or top, alias.name if alias.asname else top)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                full = f"{absolute(node, package)}.{alias.name}".lstrip(".")
                names.setdefault(alias.asname or alias.name, full)
    return names


def stars(tree: ast.Module, package: str) -> list[str]:
    """The modules from which this one imports `*`."""
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return [absolute(node, package) for node in imports if node.names[0].name == "*"]


def find(interpreter: Interpreter, dotted: str) -> Found | None:
    """Where a module, class or function is really defined, through re-exports and base classes."""
    pending, tried = [dotted], set[str]()
    while pending and len(tried) < _MAX_TRIED:
        if (name := pending.pop()) in tried:
            continue
        tried.add(name)
        for module, rest in splits(name):
            if (file := module_file(interpreter, module)) and (tree := parse(source(file))):
                found = _within(Found(module, file, tree), tree, rest)
                if isinstance(found, Found):
                    return found
                pending += reversed(found)
                break
    return None


def members(scope: ast.AST) -> dict[str, Named]:
    """What a module or class defines, also under `if` and `try`. Of overloads, the implementation."""
    return {node.name: node for prefix, node in statements(scope) if isinstance(node, Named) and not prefix}


def _within(place: Found, tree: ast.Module, names: list[str]) -> Found | list[str]:
    """The definition, or the dotted names under which to look next."""
    if not names:
        return place
    if member := members(place.node).get(names[0]):
        return _within(place._replace(node=member), tree, names[1:])
    package = place.module if place.file.stem == "__init__" else place.module.rpartition(".")[0]
    if isinstance(place.node, ast.ClassDef):
        bases = (base.value if isinstance(base, ast.Subscript) else base for base in place.node.bases)
        sources = [f"{place.module}.{ast.unparse(base)}.{names[0]}" for base in bases]
    elif not isinstance(place.node, ast.Module):
        sources = []
    elif origin := imported_names(tree, package).get(names[0]):
        sources = [origin]
    else:
        sources = [f"{module}.{names[0]}" for module in stars(tree, package)]
    return [".".join([each, *names[1:]]) for each in sources]


def describe(codebase: Codebase, name: list[str], mask: Mask) -> list[str]:
    """Lines about a dotted name, written in full or as the changed files import it."""
    for interpreter, dotted in _readings(codebase, name):
        if found := find(interpreter, dotted):
            lines = [f"installed, in {found.module}:", *_outline(found)]
            return mask("\n".join(lines)).split("\n")
        owner, _, member = dotted.rpartition(".")
        if owner and (found := find(interpreter, owner)):
            lack = f"The installed source of {owner} shows no function or class `{member}`."
            return [f"{lack} It may be a value, or compiled.", f"It has: {_public_names(found)}"]
    return []


def _readings(codebase: Codebase, name: list[str]) -> Iterator[tuple[Interpreter, str]]:
    for file in codebase.change.files:
        if file.path.endswith(".py") and (project := project_of(codebase, file.path)):
            try:
                interpreter = find_interpreter(codebase, project)
            except CannotRunError:
                continue  # the reference check says so
            # A package that cannot exist keeps relative imports from passing for installed ones.
            imported = imported_names(tree_of(file.new_text), "-.-.-.-.-")
            yield interpreter, ".".join([imported.get(name[0], name[0]), *name[1:]])


def _outline(found: Found) -> Iterator[str]:
    node = found.node
    if not isinstance(node, ast.Module):
        yield from (f"@{ast.unparse(each)}" for each in node.decorator_list)
        yield _signature(node)
    if isinstance(node, ast.ClassDef) and (constructor := members(node).get("__init__")):
        yield f"    {_signature(constructor)}"
    docstring = (ast.get_docstring(node) or "").split("\n")
    yield from (f"    {line}" for line in docstring[:_DOCSTRING_LINES] if line)
    if not isinstance(node, Function):
        yield f"It has: {_public_names(found)}"


def _signature(node: Named) -> str:
    if isinstance(node, ast.ClassDef):
        return f"class {node.name}({', '.join(map(ast.unparse, node.bases))}):"
    keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{keyword} {node.name}({ast.unparse(node.args)}){returns}:"


def _public_names(found: Found) -> str:
    names = [*members(found.node)]
    if isinstance(found.node, ast.Module) and found.file.stem == "__init__":
        imported = imported_names(found.node, found.module)
        names += (name for name, origin in imported.items() if origin.startswith(f"{found.module}."))
    return ", ".join(name for name in dict.fromkeys(names) if re.match(r"[^\W_]", name))[:600]
