"""What a name stands for, read from the source. Where that takes running the code, the answer is empty."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.parsing import Function, name_bound_by, parse
from dual_brain_gate.languages.python.references.imports import Modules
from dual_brain_gate.languages.syntax import bare

_HARMLESS_DECORATOR = (
    r"(\w+\.)*(staticmethod|classmethod|abstractmethod|override|final|total_ordering|(lru_)?cache"
    r"|(async)?contextmanager)\b|(dataclasses\.)?dataclass\b"
)
_HARMLESS_BASES = {"ABC", "Generic", "NamedTuple", "Enum", "IntEnum", "StrEnum", *dir(builtins)} - {"type"}
_HOOKS = {"__init_subclass__", "__getattribute__"}
_REBINDS = r"\b(globals|locals|vars)\(\)(\[.*\]\s*=(?!=)|\.update\()|\bmodules\[__name__|defaults__ = "
_MAX_HOPS = 8


class Definition(NamedTuple):
    node: Function | ast.ClassDef
    path: str = ""  # empty for an installed one

    @property
    def is_plain(self) -> bool:
        """It is what its source shows: no protocol, and unaltered by a decorator, metaclass or hook."""
        node = self.node
        if isinstance(node, ast.ClassDef):
            header = " ".join(map(ast.unparse, (*node.bases, *node.keywords)))
            if (
                re.search(r"=(?!(abc\.)?ABCMeta)|\bProtocol\b", header)
                or _HOOKS & installed.members(node).keys()
            ):
                return False
        return all(re.match(_HARMLESS_DECORATOR, ast.unparse(each)) for each in node.decorator_list)


class Definitions:
    def __init__(self, codebase: Codebase, environment: Environment, modules: Modules) -> None:
        self._codebase, self._environment, self._modules = codebase, environment, modules
        # Many calls ask the same, and `*` imports can lead in circles.
        self._imported = cache(self._follow)

    def of(
        self, dotted: str, path: str, around: Sequence[ast.AST] = (), hops: int = _MAX_HOPS
    ) -> list[Definition]:
        """Every function or class that this name may be, in this file and inside the nodes `around` it."""
        text, (head, dot, rest) = self._codebase.read(path), dotted.partition(".")
        if not (tree := parse(text)) or not hops or re.search(r"[^\w.]", dotted) or re.search(_REBINDS, text):
            return []
        scopes = (tree, *(node for node in around if isinstance(node, Function | ast.Lambda)))
        package = self._environment.package_of(path, self._codebase.files())
        choices = []
        for node in (node for scope in scopes for node in binders(scope, head)):
            if isinstance(node, Function | ast.ClassDef) and not dot:
                if any("import *" in row for row in text.split("\n")[node.lineno :]):
                    return []
                choices.append([Definition(node, path)])
            elif isinstance(node, ast.Import | ast.ImportFrom):
                origin = installed.imported_names(ast.Module([node], []), package)[head]
                choices.append(self._imported(origin + dot + rest, path, hops - 1))
            else:
                return []
        if not choices:
            stars = (
                self._imported(f"{each}.{dotted}", path, hops - 1) for each in installed.stars(tree, package)
            )
            choices = list(filter(None, stars))
        return [each for choice in choices for each in choice] if all(choices) else []

    def _follow(self, dotted: str, importer: str, hops: int) -> list[Definition]:
        parts = dotted.split(".")
        if not self._modules.is_own(dotted, importer):
            found = installed.find(self._environment.interpreter, dotted)
            if not found or isinstance(found.node, ast.Module):
                return []
            tree = parse(installed.source(found.file))
            return [] if tree and len(binders(tree, found.node.name)) > 1 else [Definition(found.node)]
        for length in range(len(parts) - 1, 0, -1):
            if path := self._environment.file_of(".".join(parts[:length]), self._codebase.files(), importer):
                return self.of(".".join(parts[length:]), path, hops=hops)
        return []

    def classes_named(self, name: str) -> list[Definition]:
        return [each for each in self.classes_near(f"class {name}") if each.node.name == name]

    def classes_near(self, text: str) -> list[Definition]:
        """All the project's classes in the files that hold this text."""
        matches = self._codebase.grep([text], "-w", "-m1", globs=["*.py"])
        trees = ((match.path, parse(self._codebase.read(match.path))) for match in matches)
        return [
            Definition(node, path)
            for path, tree in trees
            for node in (ast.walk(tree) if tree else ())
            if isinstance(node, ast.ClassDef)
        ]

    def ancestry(self, start: Definition) -> tuple[list[Definition], bool]:
        """The class with the project's own that it inherits from, and whether these tell all about it."""
        line, is_whole = [start], True
        for each in line:  # it grows
            tree = parse(self._codebase.read(each.path))
            maker = installed.imported_names(tree, "").get("dataclass") if tree else None
            is_whole &= maker in (None, "dataclasses.dataclass")
            for base in getattr(each.node, "bases", ()):
                name = ast.unparse(base).partition("[")[0]
                own = [found for found in self.of(name, each.path) if found.path]
                is_whole &= len(own) == 1 if own else bare(name) in _HARMLESS_BASES
                line += (found for found in own if not is_among(found, line))
        return line, is_whole and all(each.is_plain for each in line)


def is_among(wanted: Definition, others: Sequence[Definition]) -> bool:
    return any((wanted.path, wanted.node.lineno) == (each.path, each.node.lineno) for each in others)


def binders(scope: ast.AST, name: str) -> list[ast.AST]:
    """All that gives the name a value in this scope, but for `@overload` signatures."""
    found = [node for node in _own_nodes(scope) if name in _names_bound_by(node)]
    found += (n for n in ast.walk(scope) if isinstance(n, ast.Global | ast.Nonlocal) and name in n.names)
    return [
        n for n in found if "overload" not in map(bare, map(ast.unparse, getattr(n, "decorator_list", ())))
    ]


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Function | ast.ClassDef | ast.Lambda | ast.Import | ast.ImportFrom):
            pending += ast.iter_child_nodes(node)


def _names_bound_by(node: ast.AST) -> list[str]:
    return list(map(name_bound_by, node.names if isinstance(node, ast.Import | ast.ImportFrom) else [node]))
