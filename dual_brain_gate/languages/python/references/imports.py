"""Judging a missing module, or a missing member of one: the project's own, or an installed one."""

import ast
import builtins
import posixpath
import re
import sys
from collections.abc import Callable
from pathlib import Path

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages.faults import Fault, may_be_built
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.parsing import Function, Import, Named, name_bound_by, parse, tree_of
from dual_brain_gate.languages.python.references.names import NameChanges, bindings
from dual_brain_gate.languages.syntax import bare

# Each judgement is a doubt: "" for none, a sentence, or None when there is nothing to report.
Doubt = str | None
MAKES_NAMES = (
    r"(?<!% )(?<!\*\*)\b(globals|locals|vars)\(\)(?!\[[^=\n]*\][^=\n]*\n)"  # not where it is only read
    r"|\bexec\(|\bmodules(\[|\.get\()__name__|import_module\(__name__\)|\b_convert_\(|global_enum"
)
_MAKES_MODULES = (
    r"sys\.modules(\[[^\n]*\]\s*=(?!=)|\.(setdefault|update)\b)|meta_path|__path__|declare_namespace"
)
_GENERATED_NAME = r"_?_?version_?_?|\w+_pb2\w*"
_BUILT_FROM = ("pyx", "c", "cpp", "pyi", "py.in")
_RECIPES = ("*setup.py", "*meson.build", "*Cargo.toml", "*CMakeLists.txt", "*pyproject.toml")
_NOT_RUN = ("annotation", "returns", "type_params")
_MANIFEST = r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|[^/]*requirements[^/]*\.(txt|in)|[^/]+\.lock)$"
_IS_ONE_OF = r"\w+ (==|in) [\[({]?('\w+',? ?)+[\])}]?"
_DYNAMIC = "The module makes names at run time, so this may work."
_NOT_INSTALLED = "Install it and declare it as a dependency, or check that such a package really exists."


class Modules:
    def __init__(self, environment: Environment, changes: NameChanges, read: Callable[[str], str]) -> None:
        """`read` gives a file of the tree that was checked, which may be a patched one."""
        self._environment, self._changes, self._read = environment, changes, read
        self._codebase, self._interpreter = environment.codebase, environment.interpreter
        self._files, self._base = self._codebase.files(), self._codebase.change.base_tree

    def is_own(self, module: str, importer: str) -> bool:
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            return False
        if self._environment.file_of(top, importer) or self._existed(top, importer):
            return True
        if self.left_out(top, importer) and not self._is_installed(top):
            return True
        folders = tuple(f"{stem}/" for stem in self._environment.stems(top))
        known = (*self._files, *self._codebase.files(self._base))
        return any(p.startswith(folders) and p.endswith(".py") for p in known) and not self._is_installed(top)

    def left_out(self, module: str, importer: str) -> str:
        """The module's file, if it is in the working tree but was not added to git."""
        stems = self._environment.stems(module, importer)
        candidates = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        change, root = self._codebase.change, self._codebase.root
        unknown = (path for path in candidates if path not in self._files and not change.file(path))
        return next((path for path in unknown if change.source == "staged" and (root / path).is_file()), "")

    def missing_own_module(self, module: str, importer: str) -> Doubt:
        stems = self._environment.stems(module, importer)
        if self._is_built(module, importer) or any(f"{stem}.py" in self._files for stem in stems):
            return None
        existed = self._existed(module, importer)
        if existed and "." not in module and self._is_installed(module):
            return None
        parent = self._environment.file_of(module.rpartition(".")[0], importer)
        if re.search(_MAKES_MODULES, self._read(parent)):
            return _DYNAMIC if existed else None
        if existed or parent or self.left_out(module, importer):
            return ""
        return "" if set(module.split(".")) & self._changes.removed else "Another package may supply it."

    def missing_installed_module(self, module: str) -> Doubt:
        parts = module.split(".")
        there = next((n for n in range(len(parts), 0, -1) if self._is_installed(".".join(parts[:n]))), 0)
        if there == len(parts) or (len(parts) == 1 and module in sys.stdlib_module_names):
            return None  # compiled, without a stub, or of another Python version
        parent = ".".join(parts[:there])
        if file := installed.module_file(self._interpreter, parent):
            return None if re.search(_MAKES_MODULES, installed.source(file)) else self.outdated(module)
        wanted = ".".join(parts[: there + 1])
        statements = (f"{verb} {wanted}" for verb in ("import", "from"))
        if self._codebase.grep(statements, "-w", globs=["*.py"], tree=self._base):
            return None  # it was missing before, too
        is_on_some_path = any(re.search(rf"(^|/){wanted}(\.py$|/__init__\.py$)", p) for p in self._files)
        return None if is_on_some_path else _NOT_INSTALLED

    def missing_own_member(self, module: str, name: str, importer: str) -> Doubt:
        path = self._environment.file_of(module, importer)
        text = self._read(path)
        if not text and self._codebase.lacks_content(path):
            return None
        names = bindings(tree_of(text))
        is_package = not path or path.endswith("__init__.py")
        if name in names or (is_package and self._is_built(f"{module}.{name}", importer)):
            return None  # a stub that lags behind its module, or a module that a build makes
        if "__getattr__" in names and re.search(rf"""["']{name}["']""", text):
            return None
        if _serves_any(names.get("__getattr__")) or self.may_supply(path, name) or self.is_set_outside(name):
            return _DYNAMIC if name in self._changes.removed else None
        return ""

    def missing_installed_member(self, module: str, name: str) -> Doubt:
        text = installed.source(installed.module_file(self._interpreter, module))
        tree = parse(text)
        # Stubs leave out private names, and lag behind the code.
        if (tree and name in bindings(tree)) or self._is_installed(f"{module}.{name}"):
            return None
        if name.startswith("_") or module in ("builtins", "__main__") or self.is_set_outside(name):
            return None
        if _may_define(tree, name) if tree else name in text:
            return None
        if module.partition(".")[0] in sys.stdlib_module_names:
            return _DYNAMIC if module == "sys" else ""
        if not text:
            return "Another package may supply it."
        return None if re.search(MAKES_NAMES + r"|__getattr__|import \*", text) else self.outdated(module)

    def may_supply(self, path: str, name: str, seen: tuple[str, ...] = ()) -> bool:
        """Whether this file may get the name at run time, by making it or through `import *`."""
        text = self._read(path)
        if not (tree := parse(text)) or re.search(MAKES_NAMES, text):
            return True
        if seen and (name in bindings(tree) or "__getattr__" in text):
            return True
        stars = installed.stars(tree, self._environment.package_of(path))
        sources = {self._environment.file_of(module, path) for module in stars}
        return any(not each or self.may_supply(each, name, (*seen, path)) for each in sources - {*seen, path})

    def is_set_outside(self, name: str) -> bool:
        """Whether the project puts this attribute on some object from outside its class."""
        setting = rf"""(?<!\bself)\.{name}\s*(:[^=]+)?=(?!=)|setattr\(.*["']{name}["']"""
        matches = self._codebase.grep([name], "-w", globs=["*.py"])
        return any(re.search(setting, match.text) and "monkeypatch" not in match.text for match in matches)

    def outdated(self, module: str) -> str:
        """A doubt, if the change may ask for another version than the one that is installed."""
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            return ""
        kept = (file.path for file in self._codebase.change.files if file.status != "added")
        edited = [path for path in kept if re.search(_MANIFEST, path)]
        return f"The change edits {edited[0]}, so the installed {top} may be out of date." if edited else ""

    def _is_installed(self, module: str) -> bool:
        return installed.is_in(installed.folders(self._interpreter), module)

    def _existed(self, module: str, importer: str) -> bool:
        return bool(self._environment.file_of(module, importer, self._base))

    def _is_built(self, module: str, importer: str) -> bool:
        codebase, name, stems = self._codebase, bare(module), self._environment.stems(module, importer)
        if any(f"{stem}.{end}" in self._files for stem in stems for end in _BUILT_FROM):
            return True
        folders = filter(Path.is_dir, (codebase.root / posixpath.dirname(stem) for stem in stems))
        if any(any(folder.glob(f"{name}.*{end}")) for folder in folders for end in ("so", "pyd")):
            return True
        if not self._existed(module, importer) and name not in self._changes.removed:
            quoted = (f'"{module}"', f"'{module}'")
            if re.fullmatch(_GENERATED_NAME, name) or codebase.grep(quoted, globs=_RECIPES):
                return True
            if codebase.grep((f"modules[{each}] =" for each in quoted), globs=["*.py"]):
                return True
        return may_be_built(codebase, [f"{stem}.py" for stem in stems])


def _serves_any(hook: ast.stmt | None) -> bool:
    """Whether a module's `__getattr__` does more than compare the name with a few that it spells out."""
    if not isinstance(hook, Function):
        return hook is not None
    *steps, last = hook.body
    steps = [each for each in steps if not isinstance(each, Import | ast.Expr)]
    tests = (ast.unparse(each.test) if isinstance(each, ast.If) and not each.orelse else "" for each in steps)
    return not isinstance(last, ast.Raise) or not all(re.fullmatch(_IS_ONE_OF, test) for test in tests)


def _may_define(tree: ast.Module, name: str) -> bool:
    """Through `global`, a table of names or a loop. A word in a docstring or a comment defines nothing."""
    for node in ast.walk(tree):
        if name in getattr(node, "names", ()) or (isinstance(node, ast.Constant) and node.value == name):
            return True
    blocks = (node for node in tree.body if not isinstance(node, Named))
    return any(isinstance(node, ast.Name) and node.id == name for block in blocks for node in ast.walk(block))


def typing_only_faults(file: FileChange) -> list[Fault]:
    """Names imported under `TYPE_CHECKING` alone, yet used in code that runs. ty takes them as defined."""
    if "TYPE_CHECKING" not in file.new_text or re.search(MAKES_NAMES + r"|import \*", file.new_text):
        return []
    before = _unbound_uses(file.old_text)
    title = "`{}` is imported only under TYPE_CHECKING, so it is not defined when this runs"
    new = {name: line for name, line in _unbound_uses(file.new_text).items() if name not in before}
    return [Fault(file.path, line, "undefined-name", title.format(name)) for name, line in new.items()]


def _unbound_uses(text: str) -> dict[str, int]:
    tree = tree_of(text)
    running = _running(tree)
    imported = {name_bound_by(node) for node in ast.walk(tree) if isinstance(node, ast.alias)}
    unbound = imported - set(map(name_bound_by, running)) - set(dir(builtins))
    uses = ((node.id, node.lineno) for node in running if isinstance(node, ast.Name) and node.id in unbound)
    return dict(sorted(uses, reverse=True))  # the first line of each


def _running(tree: ast.Module) -> list[ast.AST]:
    """Without annotations, and without the branch that only a type checker takes."""
    nodes: list[ast.AST] = [tree]
    for node in nodes:  # grows as it goes
        skipped: tuple[str, ...] = _NOT_RUN
        test = ast.unparse(node.test) if isinstance(node, ast.If | ast.IfExp) else ""
        if re.fullmatch(r"(not )?[\w.]*TYPE_CHECKING( and .*)?", test):
            skipped = ("orelse",) if test.startswith("not ") else ("body",)
        elif type(node).__name__ == "TypeAlias":  # lazy, and unknown to Python 3.11
            skipped = ("value", "type_params")
        for field, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            nodes += (child for child in children if isinstance(child, ast.AST) and field not in skipped)
    return nodes
