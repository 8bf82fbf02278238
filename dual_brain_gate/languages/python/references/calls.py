"""Judging a call that does not fit its signature. A decorator or a subclass can make it fit after all."""

import ast
import builtins
import re
import sys

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.parsing import Function, parse
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.imports import Doubt, Modules
from dual_brain_gate.languages.python.references.names import bindings
from dual_brain_gate.languages.syntax import bare

_HARMLESS = (
    r"(\w+\.)*(staticmethod|classmethod|abstractmethod|override|overload|final|dataclass"
    r"|(lru_)?cache|(async)?contextmanager)\b"
)
_UNSEEN = "What is really called may accept these arguments."


def call_doubt(codebase: Codebase, environment: Environment, modules: Modules, complaint: Complaint) -> Doubt:
    call, tree = complaint.call, complaint.innermost(ast.Module)
    if not call or not tree:
        return _UNSEEN
    if re.search(r"parameters? \d+(, \d+)*$", complaint.diagnostic.message):
        return None  # all that ty has is a `Callable` annotation, not a real signature
    if ast.unparse(call.func).startswith("super(") and "`object." in complaint.diagnostic.message:
        owning_class = complaint.innermost(ast.ClassDef)
        is_mixin = owning_class and "mixin" in owning_class.name.lower()
        return None if is_mixin else "A subclass with more bases may send this call to one that accepts it."
    path = complaint.diagnostic.path
    package = environment.package_of(path, codebase.files())
    head, dot, rest = ast.unparse(call.func).partition(".")
    origin = installed.imported_names(tree, package).get(head, "")
    is_foreign = origin and not modules.is_own(origin, path)
    is_dotted_name = re.fullmatch(r"[\w.]*", rest)
    found = installed.find(environment.interpreter, origin + dot + rest) if is_foreign else None
    if complaint.diagnostic.rule == "no-matching-overload":
        # Mostly a matter of types. It is an invented API only if the source knows no such keyword.
        text = installed.source(found.file) if found and not _only_inherits(found.node) else ""
        unknown = [each.arg for each in call.keywords if text and each.arg and each.arg not in text]
        if found and unknown and _is_plain(found.node) and _refuses(found.node, unknown[0]):
            return modules.outdated(origin)
        return f"Its source never mentions `{unknown[0]}`." if unknown else None
    unpacks = ast.Starred in map(type, call.args) or any(not each.arg for each in call.keywords)
    if unpacks and complaint.diagnostic.rule != "unknown-argument":
        return "The call unpacks arguments, so it may fit."
    if is_foreign and is_dotted_name:
        if found:
            # The complaint may come from a stub, so the real source has to bear it out.
            agrees = complaint.diagnostic.rule != "unknown-argument" or _refuses(
                found.node, complaint.quoted[0]
            )
            return modules.outdated(origin) if _is_plain(found.node) and agrees else _UNSEEN
        return "" if origin.partition(".")[0] in sys.stdlib_module_names and "." not in rest else _UNSEEN
    name = bare(origin) if origin and not dot else complaint.name
    definitions = _own_definitions(codebase, name)
    # A class without a constructor of its own is judged by the one that it inherits.
    owner = "".join(complaint.quoted[-1:])
    if owner.endswith(".__init__") and definitions and all(_only_inherits(node) for _, node in definitions):
        definitions = _own_definitions(codebase, owner.removesuffix(".__init__"))
    if not definitions:
        return "" if not dot and hasattr(builtins, head) and not origin else _UNSEEN
    if "bound method" in complaint.diagnostic.message:
        is_sole = len(definitions) == 1 and bare(owner) == complaint.name
        return "" if is_sole and owner in definitions[0][0] and _is_plain(definitions[0][1]) else _UNSEEN
    return "" if all(_is_plain(node) for _, node in definitions) else _UNSEEN


def _own_definitions(codebase: Codebase, name: str) -> list[tuple[str, ast.AST]]:
    matches = codebase.grep([f"def {name}", f"class {name}"], "-w", globs=["*.py"])
    modules = (parse(codebase.read(path)) for path in {match.path for match in matches})
    return [
        (dotted, node)
        for module in filter(None, modules)
        for dotted, node in bindings(module).items()
        if bare(dotted) == name and isinstance(node, Function | ast.ClassDef)
    ]


def _only_inherits(node: ast.AST) -> bool:
    is_bare_class = isinstance(node, ast.ClassDef) and not (node.decorator_list or node.keywords)
    return is_bare_class and "__init__" not in installed.members(node)


def _is_plain(node: ast.AST) -> bool:
    """Whether it takes exactly the arguments that its source shows."""
    if not isinstance(node, Function | ast.ClassDef):
        return False
    if not all(re.match(_HARMLESS, ast.unparse(each)) for each in node.decorator_list):
        return False
    if isinstance(node, ast.ClassDef):
        if constructor := installed.members(node).get("__init__"):
            return not node.keywords and _is_plain(constructor)
        return not node.keywords and all(bare(ast.unparse(base)) == "NamedTuple" for base in node.bases)
    return True


def _refuses(node: ast.AST, keyword: str) -> bool:
    function = installed.members(node).get("__init__") if isinstance(node, ast.ClassDef) else node
    if not isinstance(function, Function):
        return False
    accepted = [each.arg for each in (*function.args.args, *function.args.kwonlyargs)]
    return not function.args.kwarg and keyword not in accepted
