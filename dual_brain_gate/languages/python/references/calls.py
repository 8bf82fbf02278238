"""A call that ty rejects is a fault only if the source of all that it may reach refuses it too."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.parsing import Function, Import, Named, name_bound_by, parse, tree_of
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.imports import MAKES_NAMES, Doubt, Modules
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
    node: Named
    path: str = ""  # empty for an installed one

    @property
    def is_plain(self) -> bool:
        """It is what its source shows: no protocol, and unaltered by a decorator, metaclass or hook."""
        node = self.node
        if isinstance(node, ast.ClassDef):
            header = " ".join(map(ast.unparse, (*node.bases, *node.keywords)))
            has_hook = not _HOOKS.isdisjoint(installed.members(node))
            if has_hook or re.search(r"=(?!(abc\.)?ABCMeta)|\bProtocol\b", header):
                return False
        return all(re.match(_HARMLESS_DECORATOR, ast.unparse(each)) for each in node.decorator_list)


class Definitions:
    """What a name stands for, read from the source. Where that takes running code, the answer is empty."""

    def __init__(self, environment: Environment, modules: Modules) -> None:
        self._codebase, self._environment, self._modules = environment.codebase, environment, modules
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
        package = self._environment.package_of(path)
        choices = []
        for node in (node for scope in scopes for node in binders(scope, head)):
            if isinstance(node, Named) and not dot:
                if any("import *" in row for row in text.split("\n")[node.lineno :]):
                    return []
                choices.append([Definition(node, path)])
            elif isinstance(node, Import):
                origin = installed.imported_names(ast.Module([node], []), package)[head]
                choices.append(self._imported(origin + dot + rest, path, hops - 1))
            else:
                return []
        if not choices:
            origins = (f"{module}.{dotted}" for module in installed.stars(tree, package))
            choices = [found for origin in origins if (found := self._imported(origin, path, hops - 1))]
        return [each for choice in choices for each in choice] if all(choices) else []

    def _follow(self, dotted: str, importer: str, hops: int) -> list[Definition]:
        if not self._modules.is_own(dotted, importer):
            found = installed.find(self._environment.interpreter, dotted)
            if not found or isinstance(found.node, ast.Module):
                return []
            is_rebound = len(binders(tree_of(installed.source(found.file)), found.node.name)) > 1
            return [] if is_rebound else [Definition(found.node)]
        for module, rest in installed.splits(dotted)[1:]:
            if path := self._environment.file_of(module, importer):
                return self.of(".".join(rest), path, hops=hops)
        return []

    def classes_named(self, name: str) -> list[Definition]:
        return [each for each in self.classes_near(f"class {name}") if each.node.name == name]

    def classes_near(self, text: str) -> list[Definition]:
        """All the project's classes in the files that hold this text."""
        matches = self._codebase.grep([text], "-w", "-m1", globs=["*.py"])
        nodes = ((node, m.path) for m in matches for node in ast.walk(tree_of(self._codebase.read(m.path))))
        return [Definition(node, path) for node, path in nodes if isinstance(node, ast.ClassDef)]

    def ancestry(self, start: Definition) -> tuple[list[Definition], bool]:
        """The class with the project's own that it inherits from, and whether these tell all about it."""
        line, is_whole = [start], True
        for each in line:  # it grows
            maker = installed.imported_names(tree_of(self._codebase.read(each.path)), "").get("dataclass")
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
        if not isinstance(node, Named | ast.Lambda | Import):
            pending += ast.iter_child_nodes(node)


def _names_bound_by(node: ast.AST) -> list[str]:
    return list(map(name_bound_by, node.names if isinstance(node, Import) else [node]))


def call_doubt(codebase: Codebase, definitions: Definitions, modules: Modules, complaint: Complaint) -> Doubt:
    call, tree, path = complaint.call, complaint.innermost(ast.Module), complaint.diagnostic.path
    if not call or not tree:
        return None
    callee = ast.unparse(call.func)
    named = re.search(r"`(\w+)\.(\w+)`", complaint.diagnostic.message)
    owner, method = named.groups() if named else ("", "")
    if owner == "object" or _is_patched(codebase, {complaint.name, owner} - {"", "__init__"}, path):
        return None
    takes_self = "bound method" in complaint.diagnostic.message or method in ("__init__", "__new__")
    takes_self &= not re.fullmatch(r"[\w.]+\.__init__", callee)
    reached = definitions.of(callee, path, complaint.chain)
    if not reached and _is_beyond_types(complaint, call) and _is_compiled(complaint, tree, callee):
        return ""
    if reached and all(isinstance(each.node, ast.ClassDef) for each in reached):
        lines = [definitions.ancestry(each) for each in reached]
        family = [each for line, _ in lines for each in line]
        if not all(each.is_plain for each in family) or (method != "__new__" and _methods(family, "__new__")):
            return None
        if not named:  # a dataclass or a named tuple, whose constructor ty works out
            is_known = len(reached) == 1 and reached[0].path and lines[0][1]
            return "" if is_known and _is_beyond_types(complaint, call) else None
        reached = _methods([each for each in family if len(reached) > 1 or each.node.name == owner], method)
    elif not reached and method == complaint.name:
        reached = _overrides(definitions, complaint, callee, owner)
    if not reached or not all(each.is_plain and _refuses(each.node, call, takes_self) for each in reached):
        return None
    origin = installed.imported_names(tree, "").get(callee.partition(".")[0], callee)
    return "" if all(each.path for each in reached) else modules.outdated(origin)


def _is_beyond_types(complaint: Complaint, call: ast.Call) -> bool:
    return complaint.diagnostic.rule != "no-matching-overload" and not _unpacks(call)


def _is_compiled(complaint: Complaint, tree: ast.Module, callee: str) -> bool:
    """A function of Python's own that has no source to read, so ty's stub decides."""
    head, _, rest = callee.partition(".")
    is_function = "function `" in complaint.diagnostic.message and "." not in rest
    if not is_function or re.search(MAKES_NAMES, complaint.text):
        return False
    bound = {node for scope in complaint.chain for node in binders(scope, head)}
    if not bound:
        return hasattr(builtins, callee) and "import *" not in complaint.text
    origin = installed.imported_names(tree, "-").get(head, "")
    return len(bound) == 1 and origin.partition(".")[0] in sys.stdlib_module_names


def _overrides(definitions: Definitions, complaint: Complaint, callee: str, owner: str) -> list[Definition]:
    """The method that ty names, with those of subclasses and of other classes that the caller knows."""
    spelt = definitions.of(owner, complaint.diagnostic.path, complaint.chain)
    owners = [each for each in spelt if each.path] if spelt else definitions.classes_named(owner)
    method, caller = complaint.name, complaint.innermost(ast.ClassDef)
    if not all(each.is_plain for start in owners for each in definitions.ancestry(start)[0]):
        return []
    if callee.startswith("super(") and caller:
        # With a further base, the call goes wherever a subclass's order sends it.
        bases = (getattr(each.node, "bases", [])[:-1] for each in definitions.classes_near(caller.name))
        is_mixed_in = any(bare(ast.unparse(base)) == caller.name for each in bases for base in each)
        return [] if is_mixed_in else _methods(owners, method)
    others = (c for c in definitions.classes_near(method) if binders(c.node, method) or _sets(c, method))
    known = set(re.findall(r"\w+", complaint.text))
    heirs = [
        each
        for each in others
        if each.node.name in known or any(is_among(up, owners) for up in definitions.ancestry(each)[0])
    ]
    return _methods(owners + heirs * (method != "__init__"), method)


def _methods(classes: list[Definition], name: str) -> list[Definition]:
    nodes = [(node, each.path) for each in classes for node in binders(each.node, name)]
    functions = [Definition(node, path) for node, path in nodes if isinstance(node, Function)]
    is_replaced = any(not each.is_plain or _sets(each, name) for each in classes)
    return functions if len(functions) == len(nodes) and not is_replaced else []


def _sets(owner: Definition, method: str) -> bool:
    attributes = (node for node in ast.walk(owner.node) if isinstance(node, ast.Attribute))
    return any(node.attr in (method, "__class__") and isinstance(node.ctx, ast.Store) for node in attributes)


def _is_patched(codebase: Codebase, names: set[str], caller: str) -> bool:
    """Whether code replaces or alters one of these from outside. What a test does stays in that test."""
    name = "|".join(map(re.escape, names))
    patching = (
        rf"(?<!\bself)\.({name})\s*=(?!=)|\b({name})(\.\w+)*\.__\w+__(\[.*\])?\s*=(?!=)"
        rf"""|\b({name})\.__kwdefaults__|setattr\(\s*({name})\b"""
        rf"""|(setattr\(|patch[(.]|\(\)\[|__dict__\[).*["'.]({name})["']"""
    )
    matches = codebase.grep(names, "-w", globs=["*.py"])
    return any(re.search(patching, m.text) for m in matches if m.path == caller or not is_test(m.path))


def _unpacks(call: ast.Call) -> bool:
    return ast.Starred in map(type, call.args) or any(not each.arg for each in call.keywords)


def _refuses(function: ast.AST, call: ast.Call, takes_self: bool) -> bool:
    if not isinstance(function, Function):
        return False
    takes, keywords = function.args, {each.arg for each in call.keywords if each.arg}
    by_name = {each.arg for each in (*takes.args, *takes.kwonlyargs)}
    if keywords - by_name and not takes.kwarg:
        return True
    if _unpacks(call):
        return False
    in_order, count = [each.arg for each in (*takes.posonlyargs, *takes.args)], len(call.args) + takes_self
    required = in_order[count : len(in_order) - len(takes.defaults)]
    required += (each.arg for n, each in enumerate(takes.kwonlyargs) if not takes.kw_defaults[n])
    given, is_too_many = keywords & by_name, count > len(in_order) and not takes.vararg
    return is_too_many or not given.isdisjoint(in_order[:count]) or not given.issuperset(required)
