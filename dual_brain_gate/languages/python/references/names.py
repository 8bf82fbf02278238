"""What a change does to the names that other code can use: which go, change shape, or are renamed."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from dual_brain_gate.domain.change import Match
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import module_stem
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.installed import splits
from dual_brain_gate.languages.python.parsing import (
    Function,
    Import,
    Named,
    assigned,
    name_bound_by,
    parse,
    statements,
)
from dual_brain_gate.languages.syntax import bare

Bindings = dict[str, ast.stmt]  # by dotted name within the file, such as Cart.total
Assignment = ast.Assign | ast.AnnAssign
_ALIKE = 0.9
_PASSES_ON = r"^\s*class (\w+)|(\w+) as (\w+)"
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
    dropped = [(f, name, isinstance(node, Import)) for f in changes.files for name, node in f.removed.items()]
    imports = {name for _, name, imported in dropped if imported}
    imports -= {bare(name) for _, name, imported in dropped if not imported} | changes.modules
    holders = {match.path for match in mentions({module_stem(f.path) for f, n, _ in dropped if n in imports})}
    names = (changes.removed - imports | changes.reshaped) - set(_CONSTRUCTORS)
    matches = mentions(names) + [match for match in mentions(imports) if match.path in holders]
    # An alias or a subclass passes the trouble on under another name.
    passing_on = (each for match in matches for each in re.findall(_PASSES_ON, match.text))
    others = {child or alias for child, name, alias in passing_on if child or name in names}
    return list(dict.fromkeys(match.path for match in matches + mentions(others - names)))


def bindings(tree: ast.Module) -> Bindings:
    found: Bindings = {}
    for prefix, node in statements(tree):
        if isinstance(node, Named):
            found[prefix + node.name] = node
        elif isinstance(node, Assignment):
            found |= {prefix + name: node for name in assigned(node)}
        elif isinstance(node, Import):
            names = map(name_bound_by, node.names)
            found |= {f"*{ast.unparse(node)}" if name == "*" else prefix + name: node for name in names}
        if prefix and isinstance(node, Function):  # a method gives its object attributes
            settings = (part for part in ast.walk(node) if isinstance(part, Assignment))
            found |= {prefix + name: part for part in settings for name in assigned(part, ast.Attribute)}
    return found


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


class Renames(NamedTuple):
    """Each maps the old to the new."""

    names: dict[str, str]  # modules and their members, by full dotted name
    attributes: dict[str, str]  # by `Class.name`; the value is the bare name
    keywords: dict[tuple[str, str], str]  # by the function's or class's bare name, and the parameter

    def follow(self, dotted: str) -> str:
        """The new name of this, or of something in it."""
        moved = ([self.names[owner], *rest] for owner, rest in splits(dotted) if owner in self.names)
        return ".".join(next(moved, [dotted]))


def find_renames(environment: Environment, changes: NameChanges) -> Renames:
    """By comparing what the change removes with what it adds."""
    before, after = environment.codebase.change.base_tree, environment.codebase.files()
    renames = Renames({}, {}, {})
    removed: Bindings = {}
    added: Bindings = {}
    for file in changes.files:
        old, new = environment.module_of(file.old_path, before), environment.module_of(file.path)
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
        if was and now and name == new_name and not environment.file_of(was):
            renames.names[was] = now
    return renames


def _members(names: Bindings, owner: str) -> Bindings:
    return {name: node for name, node in names.items() if name.rpartition(".")[0] == owner}


def _pairs(removed: Bindings, added: Bindings) -> Iterator[tuple[str, str]]:
    """Only where exactly one new definition fits: a wrong patch is worse than none."""
    old, new = (
        {name: _words(name, node) for name, node in side.items() if not isinstance(node, Import)}
        for side in (removed, added)
    )
    for name, words in old.items():
        namesakes = [other for other in new if bare(other) == bare(name) and _alike(words, new[other], 0.6)]
        twins = [other for other in new if new[other] == words]
        is_definition = isinstance(removed[name], Named)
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
