"""An attribute that ty does not find. That tells something only where the whole class can be read."""

import ast
import re

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.definitions import Definitions
from dual_brain_gate.languages.python.references.imports import Doubt
from dual_brain_gate.languages.python.references.names import NameChanges

_FIXED_TYPES = ("str", "LiteralString", "Literal", "bytes", "list", "set", "Path", "datetime", "date")
_SETS_ANY = r"setattr(__)?\(|__dict__|\bvars\("
_MAY_HAVE_IT = "The object's real class may have it."


def attribute_doubt(
    codebase: Codebase, definitions: Definitions, changes: NameChanges, complaint: Complaint, is_written: bool
) -> Doubt:
    name, found = complaint.name, complaint.diagnostic
    # A test reaches into internals that no annotation admits to, and it is run anyway.
    is_new_use = is_written and not is_test(found.path) and found.rule != "missing-union-attribute"
    if not is_new_use and name not in changes.removed:
        return None
    types = _types(complaint)[: None if name in changes.removed else 1]
    lines = [definitions.ancestry(start) for each in types for start in definitions.classes_named(each)]
    family = [each for line, _ in lines for each in line]
    is_whole = all(whole for _, whole in lines) if lines else not set(types[:1]).isdisjoint(_FIXED_TYPES)
    texts = [complaint.text, *(codebase.read(each.path) for each in family)]
    is_closed = is_whole and not re.search(_SETS_ANY, "".join(texts)) and not _is_defined(codebase, name)
    lost = {tuple(each.split(".")[-2:]) for file in changes.files for each in file.removed}
    if any((each.node.name, name) in lost for each in family):
        return "" if is_closed else _MAY_HAVE_IT
    return _MAY_HAVE_IT if is_new_use and is_closed and "mixin" not in "".join(types).lower() else None


def _types(complaint: Complaint) -> list[str]:
    """The names in the type that ty gives the object, the outermost first."""
    words = re.findall(r"\w+", " ".join(each for each in complaint.quoted if each != complaint.name))
    around = complaint.innermost(ast.ClassDef)
    return [around.name] if around and "Self" in words else [each for each in words if each != "type"]


def _is_defined(codebase: Codebase, name: str) -> bool:
    defining = rf"""\b(def|class) {name}\b|(^\s*|\.){name}\s*(:|=(?!=))|["']{name}["']"""
    return any(re.search(defining, m.text) for m in codebase.grep([name], "-w", globs=["*.py", "*.pyi"]))
