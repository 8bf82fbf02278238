"""Which of ty's new complaints are certain, which are guesses, and which are no faults at all."""

import ast
import posixpath
import re
import warnings
from collections.abc import Callable

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.finders.faults import Fault, syntax_doubt
from dual_brain_gate.finders.python.calls import judge_call
from dual_brain_gate.finders.python.environment import Environment
from dual_brain_gate.finders.python.imports import MAKES_NAMES, Doubt, Modules
from dual_brain_gate.finders.python.names import NameChanges
from dual_brain_gate.finders.python.spots import Spot
from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.languages.runners.installed import absolute

_RAISES = {
    "missing-module": "ImportError|ModuleNotFoundError",
    "missing-member": "ImportError|ModuleNotFoundError|AttributeError",
    "missing-attribute": "AttributeError",
    "undefined-name": "NameError|UnboundLocalError",
    "wrong-arguments": "TypeError",
}
# Put into a script's globals by gettext, IPython, Jupyter and Databricks.
_INJECTED = ("_", "ngettext", "get_ipython", "display", "get_config", "spark", "dbutils")
_SILENCED = (
    r"#\s*(type|pyright):\s*ignore(?!\[)|#\s*noqa:.*F821"
    r"|#\s*(type|pyright|pylint):.*(?i:attr|import|name|call|member|undefined)"
)


class Judge:
    def __init__(
        self, codebase: Codebase, environment: Environment, changes: NameChanges, read: Callable[[str], str]
    ) -> None:
        """`read` gives a file of the tree that was checked, which may be a patched one."""
        self._codebase, self._environment, self._changes = codebase, environment, changes
        self._modules = Modules(codebase, environment, changes, read)
        self._imports: dict[tuple[object, ...], tuple[str, Doubt]] = {}

    def fault_at(self, spot: Spot) -> Fault | None:
        found, pattern = spot.diagnostic, _pattern(spot)
        if pattern == "syntax-error":
            title = f"{found.path} does not parse: {found.message}"
            return Fault(
                found.path, found.line, pattern, title, syntax_doubt(found.path) or _parser_doubt(spot)
            )
        if pattern != "undefined-name" and self._uses_shadowing_sibling(spot):
            return None
        was_removed = spot.name in self._changes.removed
        is_silenced = re.search(_SILENCED, found.code) and not was_removed
        guard = spot.guard(_RAISES[pattern])
        # A comment that is older than the signature was written about something else.
        is_excused = is_silenced and pattern != "undefined-name" and spot.name not in self._changes.reshaped
        if (guard == "expected" and not was_removed) or is_excused:
            return None
        title, doubt = self._judge(spot, pattern, is_guarded=guard in ("conditional", "expected"))
        if doubt is None:
            return None
        if guard or is_silenced:
            doubt = doubt or "The code guards this line, so it may never fail."
        elif pattern == "missing-member" and "sys.path.insert" in spot.text and not was_removed:
            doubt = doubt or "The file changes `sys.path`, so it may import another module of this name."
        elif not spot.chain:
            doubt = doubt or "The project's Python cannot parse this file, so the gate cannot see a guard."
        return Fault(found.path, found.line, pattern, title, doubt)

    def _uses_shadowing_sibling(self, spot: Spot) -> bool:
        """A script imports the module beside it, whereas ty has read the root's module of that name."""
        files = self._codebase.files()
        folder, tree = posixpath.dirname(spot.diagnostic.path), spot.innermost(ast.Module)
        if not tree or f"{folder}/__init__.py" in files:
            return False
        words = set(re.findall(r"\w+", spot.diagnostic.code))
        for node in ast.walk(tree):
            if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level):
                for alias in node.names:
                    module = (getattr(node, "module", None) or alias.name).partition(".")[0]
                    sibling = f"{folder}/{module}.py"
                    is_used = (alias.asname or alias.name.partition(".")[0]) in words
                    if (
                        is_used
                        and sibling in files
                        and self._environment.file_of(module, files) not in ("", sibling)
                    ):
                        return True
        return False

    def _module_at(self, spot: Spot) -> str:
        """The absolute name of the module that a complaint is about."""
        statement = spot.innermost(ast.ImportFrom)
        if not statement:
            return spot.quoted[0]
        files = self._codebase.files()
        return absolute(statement, self._environment.package_of(spot.diagnostic.path, files))

    def _judge(self, spot: Spot, pattern: str, is_guarded: bool) -> tuple[str, Doubt]:
        path, message, modules = spot.diagnostic.path, spot.diagnostic.message, self._modules
        if pattern == "undefined-name":
            return f"`{spot.name}` is not defined", self._undefined(spot)
        if pattern == "wrong-arguments":
            # An old call that ty only now understands, thanks to a new annotation, is not this change's.
            named = {spot.name, *re.findall(r"\w+", " ".join(spot.quoted))}
            is_affected = self._is_written(spot) or named & (self._changes.reshaped | self._changes.removed)
            return message, judge_call(
                self._codebase, self._environment, modules, spot
            ) if is_affected else None
        if (attribute := spot.attribute) and not isinstance(attribute.ctx, ast.Load):
            return message, None
        if pattern == "missing-attribute":
            return message, self._attribute(spot)
        # A first commit can lack one package in hundreds of places, and each judgement asks git.
        key = (pattern, self._module_at(spot), spot.name, posixpath.dirname(path), is_guarded)
        if key not in self._imports:
            self._imports[key] = self._import(spot, pattern, is_guarded)
        return self._imports[key]

    def _import(self, spot: Spot, pattern: str, is_guarded: bool) -> tuple[str, Doubt]:
        path, message, modules = spot.diagnostic.path, spot.diagnostic.message, self._modules
        module = self._module_at(spot)
        is_own = not module or module.startswith(".") or modules.is_own(module, path)
        if is_guarded and not is_own:
            return message, None
        if pattern == "missing-module":
            if is_own:
                title = self._unstaged(module, path) or f"There is no module `{module}`"
                return title, modules.missing_own_module(module, path)
            return f"Module `{module}` is not installed", modules.missing_installed_module(module)
        if is_own:
            title = self._unstaged(f"{module}.{spot.name}", path) or message
            return title, modules.missing_own_member(module, spot.name, path)
        title = f"The installed `{module}` has no `{spot.name}`"
        return title, modules.missing_installed_member(module, spot.name)

    def _unstaged(self, module: str, importer: str) -> str:
        path = self._modules.left_out(module, importer)
        return f"`{module}` is imported, but not in the commit: run `git add {path}`" if path else ""

    def _undefined(self, spot: Spot) -> Doubt:
        name, codebase = spot.name, self._codebase
        if spot.in_annotation() and not self._is_evaluated(spot):
            return "It stands in an annotation, which Python may never evaluate."
        if re.search(MAKES_NAMES + r"|import \*", spot.text):
            return "The file makes names at run time, or imports `*`, so this may work."
        if name in self._changes.removed:
            return ""
        injections = (f"builtins.{name}", f'builtins, "{name}"', f"builtins, '{name}'")
        if codebase.grep(injections, "-w", globs=["*.py"]):
            return None
        is_hosted = name in _INJECTED or spot.diagnostic.path.endswith(("conf.py", "config.py"))
        return "The program that runs this file may supply it." if is_hosted else ""

    def _is_evaluated(self, spot: Spot) -> bool:
        is_lazy = "import annotations" in spot.text or self._environment.version >= (3, 14)
        is_quoted = isinstance(spot.chain[-1], ast.Constant)
        return not (is_lazy or is_quoted or spot.innermost(ast.AnnAssign))

    def _attribute(self, spot: Spot) -> Doubt:
        name, codebase = spot.name, self._codebase
        was_removed = name in self._changes.removed
        is_partly_there = spot.diagnostic.rule == "missing-union-attribute"
        # A test reaches into internals that no annotation admits to, and it is run anyway.
        is_unchecked = self._is_written(spot) and not paths.is_test(spot.diagnostic.path)
        if not was_removed and (is_partly_there or not is_unchecked):
            return None
        defining = rf"""\b(def|class) {name}\b|(^\s*|\.){name}\s*(:|=(?!=))|["']{name}["']"""
        matches = codebase.grep([name], "-w", globs=["*.py", "*.pyi"])
        if not any(re.search(defining, match.text) for match in matches):
            if was_removed and self._lost_member(spot):
                return ""
        elif is_partly_there or (not was_removed and self._modules.is_set_somewhere(name)):
            return None
        return "The object's real class may have it."

    def _lost_member(self, spot: Spot) -> bool:
        """Whether the change takes the attribute from the very class that ty names."""
        classes = re.findall(r"\w+", " ".join(spot.quoted))
        lost = (name for file in self._changes.files for name in file.removed)
        return any(name.split(".")[-2:] == [each, spot.name] for name in lost for each in classes)

    def _is_written(self, spot: Spot) -> bool:
        file, line = self._codebase.change.file(spot.diagnostic.path), spot.diagnostic.line
        node = spot.attribute or spot.call
        first, last = (node.lineno, node.end_lineno or line) if node else (line, line)
        return file is not None and file.touches(first, last)


def _pattern(spot: Spot) -> str:
    rule = spot.diagnostic.rule
    if rule == "missing-module-member" or spot.diagnostic.message.startswith("Module `"):
        return "missing-member"
    if rule.endswith("attribute"):
        return "missing-attribute"
    others = {"invalid-syntax": "syntax-error", "import-not-found": "missing-module"}
    return "undefined-name" if rule == "unresolved-reference" else others.get(rule, "wrong-arguments")


def _parser_doubt(spot: Spot) -> str:
    """Certain only when a second parser agrees, and not merely for being too old."""
    if re.search(r"Python 3\.\d+", spot.diagnostic.message):
        return "That is the project's Python here. If it runs on a newer one, name that with `--python`."
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(encode_text(spot.text), "<change>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    except (SyntaxError, ValueError, RecursionError):
        return ""
    return "Python's own parser accepts the file."
