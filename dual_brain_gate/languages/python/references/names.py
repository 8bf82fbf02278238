"""What a change does to the names that other code can use: which go, which change shape, which come."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dual_brain_gate.domain.change import Match
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import module_stem
from dual_brain_gate.languages.python.parsing import Function, name_bound_by, parse
from dual_brain_gate.languages.syntax import bare

Bindings = dict[str, ast.stmt]  # by dotted name within the file, such as Cart.total
_CONSTRUCTORS = ("__init__", "__new__")


class FileNames(NamedTuple):
    old_path: str
    path: str
    old: Bindings
    new: Bindings

    @property
    def removed(self) -> Bindings:
        return {name: node for name, node in self.old.items() if name not in self.new}

    @property
    def added(self) -> Bindings:
        return {name: node for name, node in self.new.items() if name not in self.old}


class NameChanges(NamedTuple):
    files: tuple[FileNames, ...]
    removed: frozenset[str]  # bare names, of modules too
    reshaped: frozenset[str]  # bare names of what must now be called differently
    modules: frozenset[str]  # bare names of the modules and packages that are gone


def name_changes(codebase: Codebase) -> NameChanges:
    files, removed, reshaped, modules = [], set[str](), set[str](), set[str]()
    for file in codebase.change.files:
        if not file.old_path.endswith(".py"):
            continue
        if file.status in ("deleted", "renamed"):
            modules.update(_vanished_modules(codebase, file.old_path))
        old, new = parse(file.old_text), parse(file.new_text)
        if not (old and new):  # perhaps syntax that is newer than the gate's own Python
            gone = "\n".join(line for hunk in file.hunks for line in hunk.removed)
            reshaped.update(re.findall(r"(?m)^(?:\s*(?:async )?def |\s*class )?(\w+)", gone))
            continue
        names = FileNames(file.old_path, file.path, bindings(old), bindings(new))
        files.append(names)
        removed.update(bare(name) for name in names.removed)
        if any(name.startswith("*") for name in names.removed):
            reshaped.add(module_stem(file.path))
        kept = (name for name in names.old if name in names.new)
        reshaped.update(bare(name) for name in kept if _shape(names.old[name]) != _shape(names.new[name]))
    gone_names = frozenset(filter(str.isidentifier, removed | modules))
    return NameChanges(tuple(files), gone_names, frozenset(reshaped), frozenset(modules))


def users(codebase: Codebase, changes: NameChanges) -> list[str]:
    """The files that may be affected, so that the cost follows the change and not the repository."""

    def mentions(words: Iterable[str]) -> list[Match]:
        return codebase.grep(words, "-w", globs=["*.py"])

    # A dropped `import os` concerns only those who take `os` from that very module.
    dropped = [(file, name, is_import(node)) for file in changes.files for name, node in file.removed.items()]
    imports = {name for _, name, imported in dropped if imported}
    imports -= {bare(name) for _, name, imported in dropped if not imported} | changes.modules
    holders = {match.path for match in mentions({module_stem(f.path) for f, n, _ in dropped if n in imports})}
    names = (changes.removed - imports | changes.reshaped) - set(_CONSTRUCTORS)
    matches = mentions(names) + [match for match in mentions(imports) if match.path in holders]
    # An alias or a subclass passes the trouble on under another name.
    passing_on = (re.findall(r"^\s*class (\w+)|(\w+) as (\w+)", match.text) for match in matches)
    others = {
        child or alias for found in passing_on for child, name, alias in found if child or name in names
    }
    return list(dict.fromkeys(match.path for match in matches + mentions(others - names)))


def is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def bindings(tree: ast.Module) -> Bindings:
    return dict(_bindings(tree, ""))


def _bindings(scope: ast.AST, prefix: str) -> Iterator[tuple[str, ast.stmt]]:
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, node
            yield from _bindings(node, f"{prefix}{node.name}.")
        elif isinstance(node, Function):
            yield prefix + node.name, node
            for part in ast.walk(node) if prefix else ():
                if isinstance(part, ast.Assign | ast.AnnAssign):
                    yield from ((prefix + name, part) for name in _assigned(part, ast.Attribute))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield from ((prefix + name, node) for name in _assigned(node, ast.Name))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = name_bound_by(alias)
                yield (f"*{ast.unparse(node)}" if name == "*" else prefix + name), node
        elif not isinstance(node, ast.expr):
            yield from _bindings(node, prefix)


def _assigned(node: ast.stmt, kind: type[ast.Name | ast.Attribute]) -> Iterator[str]:
    for part in ast.walk(node):
        if isinstance(part, kind) and isinstance(part.ctx, ast.Store):
            yield part.id if isinstance(part, ast.Name) else part.attr


def _shape(node: ast.AST) -> list[str]:
    """All that decides which calls fit."""
    if isinstance(node, Function):
        return [ast.dump(part) for part in (node.args, *node.decorator_list)]
    if isinstance(node, ast.ClassDef):
        fields = (part for part in node.body if isinstance(part, ast.AnnAssign))
        makers = (part for part in node.body if isinstance(part, Function) and part.name in _CONSTRUCTORS)
        own = [ast.dump(part) for part in (*node.bases, *node.decorator_list, *fields)]
        return own + [piece for maker in makers for piece in _shape(maker)]
    return [type(node).__name__, str(getattr(node, "module", ""))]


def _vanished_modules(codebase: Codebase, path: str) -> Iterator[str]:
    yield module_stem(path)
    folder = posixpath.dirname(path)
    while folder and codebase.read_bytes(folder) is None:
        yield posixpath.basename(folder)
        folder = posixpath.dirname(folder)
