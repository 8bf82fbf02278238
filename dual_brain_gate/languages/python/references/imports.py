"""Judging a missing module, or a missing member of one: the project's own, or an installed one."""

import ast
import posixpath
import re
import sys
from collections.abc import Callable

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.faults import may_be_built
from dual_brain_gate.languages.python import installed
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.parsing import Function, parse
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
_MANIFEST = r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|[^/]*requirements[^/]*\.(txt|in)|[^/]+\.lock)$"
_IS_ONE_OF = r"\w+ (==|in) [\[({]?('\w+',? ?)+[\])}]?"
_DYNAMIC = "The module makes names at run time, so this may work."
_NOT_INSTALLED = "Install it and declare it as a dependency, or check that such a package really exists."


class Modules:
    def __init__(
        self, codebase: Codebase, environment: Environment, changes: NameChanges, read: Callable[[str], str]
    ) -> None:
        self._codebase, self._environment, self._changes, self._read = codebase, environment, changes, read
        self._interpreter = environment.interpreter
        self._base = codebase.change.base_tree
        self._files, self._before = codebase.files(), codebase.files(self._base)

    def is_own(self, module: str, importer: str) -> bool:
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            return False
        if any(self._environment.file_of(top, files, importer) for files in (self._files, self._before)):
            return True
        if self.left_out(top, importer) and not self._is_installed(top):
            return True
        folders = tuple(f"{stem}/" for stem in self._environment.stems(top))
        is_namespace = any(p.startswith(folders) and p.endswith(".py") for p in (*self._files, *self._before))
        return is_namespace and not self._is_installed(top)

    def left_out(self, module: str, importer: str) -> str:
        """The module's file, if it is in the working tree but was not added to git."""
        stems = self._environment.stems(module, importer)
        candidates = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        unknown = (
            path for path in candidates if path not in self._files and not self._codebase.change.file(path)
        )
        root = self._codebase.root
        is_staged = self._codebase.change.source == "staged"
        return next((path for path in unknown if is_staged and (root / path).is_file()), "")

    def missing_own_module(self, module: str, importer: str) -> Doubt:
        stems = self._environment.stems(module, importer)
        if self._is_built(module, importer) or any(f"{stem}.py" in self._files for stem in stems):
            return None
        existed = self._environment.file_of(module, self._before, importer)
        if existed and "." not in module and self._is_installed(module):
            return None
        parent = self._environment.file_of(module.rpartition(".")[0], self._files, importer)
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
        path = self._environment.file_of(module, self._files, importer)
        text = self._read(path)
        if not text and self._codebase.lacks_content(path):
            return None
        tree = parse(text)
        names = bindings(tree) if tree else {}
        is_package = not path or path.endswith("__init__.py")
        if name in names or (is_package and self._is_built(f"{module}.{name}", importer)):
            return None  # a stub that lags behind its module, or a module that a build makes
        if "__getattr__" in names and re.search(rf"""["']{name}["']""", text):
            return None
        if (
            _serves_any(names.get("__getattr__"))
            or self.may_supply(path, name)
            or self.is_set_somewhere(name)
        ):
            return _DYNAMIC if name in self._changes.removed else None
        return ""

    def missing_installed_member(self, module: str, name: str) -> Doubt:
        text = installed.source(installed.module_file(self._interpreter, module))
        tree = parse(text)
        # Stubs leave out private names, and lag behind the code.
        if (tree and name in bindings(tree)) or self._is_installed(f"{module}.{name}"):
            return None
        if name.startswith("_") or module in ("builtins", "__main__") or self.is_set_somewhere(name):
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
        tree = parse(text)
        if (
            not tree
            or re.search(MAKES_NAMES, text)
            or (seen and (name in bindings(tree) or "__getattr__" in text))
        ):
            return True
        package = self._environment.package_of(path, self._files)
        sources = {
            self._environment.file_of(each, self._files, path) for each in installed.stars(tree, package)
        }
        return any(not each or self.may_supply(each, name, (*seen, path)) for each in sources - {*seen, path})

    def is_set_somewhere(self, name: str) -> bool:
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
        folder, _, stem = module.replace(".", "/").rpartition("/")
        places = (each / folder for each in installed.folders(self._interpreter))
        return any((place / stem).is_dir() or any(place.glob(f"{stem}.*")) for place in places)

    def _is_built(self, module: str, importer: str) -> bool:
        name = bare(module)
        stems = self._environment.stems(module, importer)
        existed = self._environment.file_of(module, self._before, importer)
        if re.fullmatch(_GENERATED_NAME, name) and not existed and name not in self._changes.removed:
            return True
        if any(
            f"{stem}.{end}" in self._files for stem in stems for end in ("pyx", "c", "cpp", "pyi", "py.in")
        ):
            return True
        root = self._codebase.root
        likely = [stem for stem in stems if (root / posixpath.dirname(stem)).is_dir()]
        if any(
            any((root / posixpath.dirname(s)).glob(f"{name}.*{e}")) for s in likely for e in ("so", "pyd")
        ):
            return True
        recipes = ("*setup.py", "*meson.build", "*Cargo.toml", "*CMakeLists.txt", "*pyproject.toml")
        if not existed and name not in self._changes.removed:
            quoted = (f"{quote}{module}{quote}" for quote in "\"'")
            registered = (f"modules[{quote}{module}{quote}] =" for quote in "\"'")
            if self._codebase.grep(quoted, globs=recipes) or self._codebase.grep(registered, globs=["*.py"]):
                return True
        return may_be_built(self._codebase, [f"{stem}.py" for stem in stems])


def _serves_any(hook: ast.stmt | None) -> bool:
    """Whether a module's `__getattr__` does more than compare the name with a few that it spells out."""
    if not isinstance(hook, Function):
        return hook is not None
    *steps, last = hook.body
    steps = [each for each in steps if not isinstance(each, ast.Import | ast.ImportFrom | ast.Expr)]
    tests = (ast.unparse(each.test) if isinstance(each, ast.If) and not each.orelse else "" for each in steps)
    return not isinstance(last, ast.Raise) or not all(re.fullmatch(_IS_ONE_OF, test) for test in tests)


def _may_define(tree: ast.Module, name: str) -> bool:
    """Through `global`, a table of names or a loop. A word in a docstring or a comment defines nothing."""
    for node in ast.walk(tree):
        if name in getattr(node, "names", ()) or (isinstance(node, ast.Constant) and node.value == name):
            return True
    blocks = (node for node in tree.body if not isinstance(node, Function | ast.ClassDef))
    return any(isinstance(node, ast.Name) and node.id == name for block in blocks for node in ast.walk(block))
