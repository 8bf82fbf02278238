"""Which of ty's new complaints are certain, which are guesses, and which are no faults at all."""

import ast
import posixpath
import re
import warnings
from collections.abc import Callable

from dual_brain_gate.git.repository import encode_text
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.faults import Fault, syntax_doubt
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.installed import absolute
from dual_brain_gate.languages.python.parsing import name_bound_by
from dual_brain_gate.languages.python.references.calls import Definitions, call_doubt
from dual_brain_gate.languages.python.references.complaints import Complaint
from dual_brain_gate.languages.python.references.imports import Doubt, Modules
from dual_brain_gate.languages.python.references.names import NameChanges
from dual_brain_gate.languages.python.references.ty import PATTERNS

_RAISES = {
    "missing-module": "ImportError|ModuleNotFoundError",
    "missing-member": "ImportError|ModuleNotFoundError|AttributeError",
    "missing-attribute": "AttributeError",
    "undefined-name": "NameError|UnboundLocalError",
    "wrong-arguments": "TypeError",
}
# Put into a script's globals by IPython, Jupyter and Databricks.
_INJECTED = ("get_ipython", "display", "get_config", "spark", "dbutils")
_ELSEWHERE = ("unicode", "basestring", "long", "unichr", "xrange", "raw_input", "reload", "WindowsError")
_SILENCED = (
    r"#\s*(type|pyright):\s*ignore(?!\[)|#\s*noqa:.*F821"
    r"|#\s*(type|pyright|pylint):.*(?i:attr|import|name|call|member|undefined)"
)
_FIXED_TYPES = ("str", "LiteralString", "Literal", "bytes", "list", "set", "Path", "datetime", "date")
_SETS_ANY = r"setattr(__)?\(|__dict__|\bvars\("
_MAY_HAVE_IT = "The object's real class may have it."


class Classifier:
    def __init__(self, environment: Environment, changes: NameChanges, read: Callable[[str], str]) -> None:
        self._codebase, self._environment, self._changes = environment.codebase, environment, changes
        self._modules = Modules(environment, changes, read)
        self._definitions = Definitions(environment, self._modules)
        self._imports: dict[tuple[object, ...], tuple[str, Doubt]] = {}

    def fault_at(self, complaint: Complaint) -> Fault | None:
        found = complaint.diagnostic
        pattern = "missing-member" if found.message.startswith("Module `") else PATTERNS[found.rule]
        if pattern == "syntax-error":
            title = f"{found.path} does not parse: {found.message}"
            return Fault(found.path, found.line, pattern, title, _parser_doubt(complaint))
        if pattern != "undefined-name" and self._uses_shadowing_sibling(complaint):
            return None
        guard, is_silenced = complaint.guard(_RAISES[pattern]), re.search(_SILENCED, found.code)
        # A comment that is older than the signature was written about something else.
        is_excused = guard == "expected" or (is_silenced and complaint.name not in self._changes.reshaped)
        is_foreseen = guard and complaint.name in _ELSEWHERE
        moves_path = pattern == "missing-member" and re.search(r"sys\.path(\.insert|\[)", complaint.text)
        is_open = is_excused or is_foreseen or moves_path
        if is_open and complaint.name not in self._changes.removed:
            return None
        title, doubt = self._title_and_doubt(complaint, pattern, guard in ("conditional", "expected"))
        if doubt is None:
            return None
        if guard or (is_silenced and complaint.name not in self._changes.removed):
            doubt = doubt or "The code guards this line, so it may never fail."
        elif not complaint.chain:
            doubt = doubt or "The project's Python cannot parse this file, so the gate cannot see a guard."
        return Fault(found.path, found.line, pattern, title, doubt)

    def _uses_shadowing_sibling(self, complaint: Complaint) -> bool:
        """A script imports the module beside it, whereas ty has read the root's module of that name."""
        files = self._codebase.files()
        folder, tree = posixpath.dirname(complaint.diagnostic.path), complaint.innermost(ast.Module)
        if not tree or f"{folder}/__init__.py" in files:
            return False
        words = set(re.findall(r"\w+", complaint.diagnostic.code))
        used = {
            (getattr(node, "module", None) or alias.name).partition(".")[0]
            for node in ast.walk(tree)
            if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level)
            for alias in node.names
            if name_bound_by(alias) in words
        }
        siblings = {module: path for module in used if (path := f"{folder}/{module}.py") in files}
        return any(self._environment.file_of(each) not in ("", siblings[each]) for each in siblings)

    def _module_at(self, complaint: Complaint) -> str:
        """The absolute name of the module that a complaint is about."""
        if statement := complaint.innermost(ast.ImportFrom):
            return absolute(statement, self._environment.package_of(complaint.diagnostic.path))
        return complaint.quoted[0]

    def _title_and_doubt(self, complaint: Complaint, pattern: str, is_guarded: bool) -> tuple[str, Doubt]:
        path, message, modules = complaint.diagnostic.path, complaint.diagnostic.message, self._modules
        if pattern == "undefined-name":
            return f"`{complaint.name}` is not defined", self._undefined(complaint)
        if pattern == "wrong-arguments":
            # An old call that ty only now understands, thanks to a new annotation, is not this change's.
            named = {complaint.name, *re.findall(r"\w+", " ".join(complaint.quoted))}
            is_reshaped = named & self._changes.reshaped
            is_affected = is_reshaped or named & self._changes.removed or self._is_written(complaint)
            doubt = call_doubt(self._codebase, self._definitions, modules, complaint) if is_affected else None
            return message, None if is_guarded and not is_reshaped else doubt
        if (attribute := complaint.attribute) and not isinstance(attribute.ctx, ast.Load):
            return message, None
        if pattern == "missing-attribute":
            return message, self._missing_attribute(complaint)
        # A first commit can lack one package in hundreds of places, and each judgement asks git.
        key = (pattern, self._module_at(complaint), complaint.name, posixpath.dirname(path), is_guarded)
        if key not in self._imports:
            self._imports[key] = self._import(complaint, pattern, is_guarded)
        return self._imports[key]

    def _import(self, complaint: Complaint, pattern: str, is_guarded: bool) -> tuple[str, Doubt]:
        path, message, modules = complaint.diagnostic.path, complaint.diagnostic.message, self._modules
        module = self._module_at(complaint)
        is_own = not module or module.startswith(".") or modules.is_own(module, path)
        if is_guarded and not is_own:
            return message, None
        if pattern == "missing-module":
            if is_own:
                title = self._unstaged(module, path) or f"There is no module `{module}`"
                return title, modules.missing_own_module(module, path)
            return f"Module `{module}` is not installed", modules.missing_installed_module(module)
        if is_own:
            title = self._unstaged(f"{module}.{complaint.name}", path) or message
            return title, modules.missing_own_member(module, complaint.name, path)
        title = f"The installed `{module}` has no `{complaint.name}`"
        return title, modules.missing_installed_member(module, complaint.name)

    def _unstaged(self, module: str, importer: str) -> str:
        path = self._modules.left_out(module, importer)
        return f"`{module}` is imported, but not in the commit: run `git add {path}`" if path else ""

    def _undefined(self, complaint: Complaint) -> Doubt:
        name, codebase = complaint.name, self._codebase
        is_lazy = complaint.in_annotation() and not self._is_evaluated(complaint)
        is_open = is_lazy or self._modules.may_supply(complaint.diagnostic.path, name)
        if name in self._changes.removed:
            return "It may never be evaluated, or be made at run time." if is_open else ""
        if is_open or name in _INJECTED or self._modules.is_set_outside(name):
            return None
        if name in ("_", "ngettext"):
            return None if codebase.grep([".install("], globs=["*.py"]) else "gettext may supply it."
        is_hosted = complaint.diagnostic.path.endswith(("conf.py", "config.py"))
        return "The program that runs this file may supply it." if is_hosted else ""

    def _missing_attribute(self, complaint: Complaint) -> Doubt:
        name, found, changes = complaint.name, complaint.diagnostic, self._changes
        # A test reaches into internals that no annotation admits to, and it is run anyway.
        is_written = self._is_written(complaint) and not is_test(found.path)
        is_new_use = is_written and found.rule != "missing-union-attribute"
        if not is_new_use and name not in changes.removed:
            return None
        types = _types(complaint)[: None if name in changes.removed else 1]
        classes = (start for each in types for start in self._definitions.classes_named(each))
        lines = [self._definitions.ancestry(start) for start in classes]
        family = [each for line, _ in lines for each in line]
        is_whole = all(whole for _, whole in lines) if lines else not set(types[:1]).isdisjoint(_FIXED_TYPES)
        texts = [complaint.text, *(self._codebase.read(each.path) for each in family)]
        is_closed = is_whole and not re.search(_SETS_ANY, "".join(texts)) and not self._is_defined(name)
        lost = {tuple(each.split(".")[-2:]) for file in changes.files for each in file.removed}
        if any((each.node.name, name) in lost for each in family):
            return "" if is_closed else _MAY_HAVE_IT
        return _MAY_HAVE_IT if is_new_use and is_closed and "mixin" not in "".join(types).lower() else None

    def _is_defined(self, name: str) -> bool:
        defining = rf"""\b(def|class) {name}\b|(^\s*|\.){name}\s*(:|=(?!=))|["']{name}["']"""
        matches = self._codebase.grep([name], "-w", globs=["*.py", "*.pyi"])
        return any(re.search(defining, match.text) for match in matches)

    def _is_evaluated(self, complaint: Complaint) -> bool:
        is_lazy = "import annotations" in complaint.text or self._environment.version >= (3, 14)
        is_quoted = isinstance(complaint.chain[-1], ast.Constant)
        return not (is_lazy or is_quoted or complaint.innermost(ast.AnnAssign))

    def _is_written(self, complaint: Complaint) -> bool:
        file, line = self._codebase.change.file(complaint.diagnostic.path), complaint.diagnostic.line
        node = complaint.attribute or complaint.call
        first, last = (node.lineno, node.end_lineno or line) if node else (line, line)
        return file is not None and file.touches(first, last)


def _parser_doubt(complaint: Complaint) -> str:
    """Certain only when a second parser agrees, and not merely for being too old."""
    if doubt := syntax_doubt(complaint.diagnostic.path):
        return doubt
    if re.search(r"Python 3\.\d+", complaint.diagnostic.message):
        return "That is the project's Python here. If it runs on a newer one, name that with `--python`."
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(encode_text(complaint.text), "<change>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    except (SyntaxError, ValueError, RecursionError):
        return ""
    return "Python's own parser accepts the file."


def _types(complaint: Complaint) -> list[str]:
    """The names in the type that ty gives the object, the outermost first."""
    words = re.findall(r"\w+", " ".join(each for each in complaint.quoted if each != complaint.name))
    around = complaint.innermost(ast.ClassDef)
    return [around.name] if around and "Self" in words else [each for each in words if each != "type"]
