"""Recognising what a change renamed or moved, by comparing what it removes with what it adds."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.parsing import Function
from dual_brain_gate.languages.python.references.names import Bindings, NameChanges, is_import
from dual_brain_gate.languages.syntax import bare

_ALIKE = 0.9


class Renames(NamedTuple):
    """Each maps the old to the new."""

    names: dict[str, str]  # modules and their members, by full dotted name
    attributes: dict[str, str]  # by `Class.name`; the value is the bare name
    keywords: dict[tuple[str, str], str]  # by the function's or class's bare name, and the parameter

    def follow(self, dotted: str) -> str:
        """The new name of this, or of something in it."""
        parts = dotted.split(".")
        for length in range(len(parts), 0, -1):
            if new := self.names.get(".".join(parts[:length])):
                return ".".join([new, *parts[length:]])
        return dotted


def find_renames(codebase: Codebase, environment: Environment, changes: NameChanges) -> Renames:
    before, after = codebase.files(codebase.change.base_tree), codebase.files()
    renames = Renames({}, {}, {})
    removed: Bindings = {}
    added: Bindings = {}
    for file in changes.files:
        old, new = environment.module_of(file.old_path, before), environment.module_of(file.path, after)
        if old != new and file.path in after:
            renames.names[old] = new
        removed |= {f"{old}.{name}": node for name, node in file.removed.items() if "." not in name}
        added |= {f"{new}.{name}": node for name, node in file.added.items() if "." not in name}
        for owner in {name.rpartition(".")[0] for name in file.removed} - {""}:
            pairs = _pairs(*(_members(names, owner) for names in (file.removed, file.added)))
            renames.attributes.update({f"{bare(owner)}.{bare(was)}": bare(now) for was, now in pairs})
        for name in file.old.keys() & file.new.keys():
            callee = bare(name.removesuffix(".__init__"))
            renames.keywords.update({(callee, a): b for a, b in _parameters(file.old[name], file.new[name])})
    renames.names.update(_pairs(removed, added))
    # git pairs empty `__init__.py` files at random, so a package goes where its modules went.
    for old, new in tuple(renames.names.items()):
        (was, _, name), (now, _, new_name) = old.rpartition("."), new.rpartition(".")
        if was and now and name == new_name and not environment.file_of(was, after):
            renames.names[was] = now
    return renames


def _members(names: Bindings, owner: str) -> Bindings:
    return {name: node for name, node in names.items() if name.rpartition(".")[0] == owner}


def _pairs(removed: Bindings, added: Bindings) -> Iterator[tuple[str, str]]:
    """Only where exactly one new definition fits: a wrong patch is worse than none."""
    old, new = (
        {name: _words(name, node) for name, node in side.items() if not is_import(node)}
        for side in (removed, added)
    )
    for name, words in old.items():
        namesakes = [other for other in new if bare(other) == bare(name) and _alike(words, new[other], 0.6)]
        twins = [other for other in new if new[other] == words]
        is_definition = isinstance(removed[name], Function | ast.ClassDef)
        # Two constants with one value need not be the same thing, unless one takes the other's place.
        if not is_definition:
            twins = [other for other in twins if _in_place(name, removed[name], other, added[other])]
        similar = (other for other in new if is_definition and _alike(words, new[other], _ALIKE))
        fitting = namesakes or twins or list(similar)
        if len(fitting) == 1 and (namesakes or list(old.values()).count(words) == 1):
            yield name, fitting[0]


def _in_place(name: str, node: ast.stmt, other: str, other_node: ast.stmt) -> bool:
    return name.rpartition(".")[0] == other.rpartition(".")[0] and abs(node.lineno - other_node.lineno) <= 3


def _words(name: str, node: ast.stmt) -> list[str]:
    return ["<name>" if word == bare(name) else word for word in re.findall(r"\w+|\S", ast.unparse(node))]


def _alike(old: list[str], new: list[str], threshold: float) -> bool:
    matcher = SequenceMatcher(None, old, new)
    # In a short body, one changed operator is another function.
    is_long_enough = len(old) >= 40 or threshold < _ALIKE
    return is_long_enough and matcher.quick_ratio() >= threshold and matcher.ratio() >= threshold


def _parameters(old: ast.stmt, new: ast.stmt) -> Iterator[tuple[str, str]]:
    """Parameters that were renamed throughout the function, and nothing more."""
    if not (isinstance(old, Function) and isinstance(new, Function)):
        return
    was, now = ([each.arg for each in (*node.args.args, *node.args.kwonlyargs)] for node in (old, new))
    pairs = {a: b for a, b in zip(was, now, strict=False) if a not in now and b not in was}
    if pairs:
        before, after = (re.findall(r"\w+|\S", ast.unparse(node)) for node in (old, new))
        is_same = (a == b or pairs.get(a) == b for a, b in zip(before, after, strict=True))
        if len(before) == len(after) and all(is_same):
            yield from pairs.items()
