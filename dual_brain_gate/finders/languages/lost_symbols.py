"""Functions and types that a change removes while other code still uses them, outside Python."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from dual_brain_gate.domain.change import FileChange, Match
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.finders.faults import Fault
from dual_brain_gate.finders.languages.lost_files import RELATIVE_IMPORT, resolve_script
from dual_brain_gate.finders.languages.tokens import outward, token_at
from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.syntax import bare, family_of

if TYPE_CHECKING:
    from tree_sitter import Node

Use = tuple[Match, "Node"]
_EXPORTED = (
    r"(?m)^export (?:declare |async |abstract |const (?=enum))*"
    r"(?:const|let|var|function\*?|class|enum|type|interface) ([\w$]+)"
)
_GO_BUILTINS = ("min", "max", "clear")  # new in Go 1.21, so projects drop their own
_MAX_NAMES, _MAX_PLACES = 200, 1000
_DOUBT = "Names are matched without types, so this may be another one of the same name."


def removed_names(codebase: Codebase) -> list[tuple[FileChange, str]]:
    """Dotted names, with the file that had them."""
    removed = []
    for file in codebase.change.files:
        if family_of(file.old_path) not in ("", "python") and not syntax.syntax_error(
            file.path, file.new_text
        ):
            kept = _declared(file.path, file.new_text)
            removed += [(file, name) for name in sorted(_declared(file.old_path, file.old_text) - kept)]
    return removed[:_MAX_NAMES]


def lost_symbols(codebase: Codebase) -> Iterator[Fault]:
    removed = removed_names(codebase)
    matches = codebase.grep({bare(name) for _, name in removed}, "-w")
    for file, dotted in removed:
        name, family = bare(dotted), family_of(file.old_path)
        word = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])")
        places = (
            (m, found) for m in matches if family_of(m.path) == family for found in word.finditer(m.text)
        )
        tokens = [(m, token_at(codebase, m, found.start())) for m, found in islice(places, _MAX_PLACES + 1)]
        if len(tokens) > _MAX_PLACES:
            continue  # so common a word has other meanings
        uses = [(match, token) for match, token in tokens if "identifier" in token.type]
        certain = []
        if family == "javascript" and name == dotted:
            certain = _script_imports(codebase, file, name, uses)
        elif family == "go" and name not in _GO_BUILTINS and f"func {name}(" in file.old_text:
            certain = _go_calls(file, uses)
        title = f"`{name}` is removed from {file.old_path}, but still used"
        for match, _ in certain or _guesses(codebase, file, dotted, uses):
            yield Fault(match.path, match.line, "removed-name", title, "" if certain else _DOUBT)


def _declared(path: str, text: str) -> set[str]:
    """Without what is local to a function."""
    definitions = syntax.definitions(path, text)
    functions = tuple(f"{each.name}." for each in definitions if each.kind == "function")
    names = {each.name for each in definitions if not each.name.startswith(functions)}
    return {name for name in names if re.fullmatch(r"[\w$.]+", name)} | set(re.findall(_EXPORTED, text))


def _script_imports(codebase: Codebase, file: FileChange, name: str, uses: list[Use]) -> list[Use]:
    """`import { name }` from a module in which that word no longer stands."""
    may_pass_on = re.search(r"export \*|\.\.\.|exports\b|export =", file.new_text)
    if file.status != "modified" or may_pass_on or any(match.path == file.path for match, _ in uses):
        return []
    files = codebase.files()
    imports = []
    for match, token in uses:
        if token.parent and token.parent.type.endswith("port_specifier") and _field(token) == "name":
            statement = next(node for node in outward(token) if node.type.endswith("_statement"))
            source = re.search(RELATIVE_IMPORT, (statement.text or b"").decode(errors="replace"))
            if source and resolve_script(codebase, match.path, source["name"], files) == file.path:
                imports.append((match, token))
    return imports


def _go_calls(file: FileChange, uses: list[Use]) -> list[Use]:
    """Plain calls in the function's own package, if nothing there gives the name another meaning."""
    folder = posixpath.dirname(file.old_path)
    plain = ("identifier", "type_identifier")  # a conversion to a type looks like a call
    near = [(m, token) for m, token in uses if posixpath.dirname(m.path) == folder and token.type in plain]
    is_generated = "go:generate" in file.old_text + file.new_text or "DO NOT EDIT" in file.old_text
    return near if all(_field(token) == "function" for _, token in near) and not is_generated else []


def _guesses(codebase: Codebase, file: FileChange, dotted: str, uses: list[Use]) -> list[Use]:
    """Uses that the change did not write, in files that name the owner, of a name that nothing declares."""
    if any(_declares(token) for _, token in uses):
        return []
    folder, base = posixpath.split(file.old_path)
    owners = {base.partition(".")[0], posixpath.basename(folder), *dotted.split(".")[:-1]} - {""}
    near = {match.path for match in codebase.grep(owners, "-w")} if uses else set()
    guesses = []
    for match, token in uses:
        changed = codebase.change.file(match.path)
        if changed and match.line in changed.added_lines():
            return []  # the author has given the name a new source, such as a library
        if match.path in near or posixpath.dirname(match.path) == folder:
            guesses.append((match, token))
    return guesses


def _declares(token: "Node") -> bool:
    kind = token.parent.type if token.parent else ""
    is_use = re.search(r"invocation|specifier|scoped_|qualified_|struct_expression|jsx_", kind)
    return not is_use and _field(token) in ("name", "key", "pattern", "left", "alias")


def _field(token: "Node") -> str:
    parent = token.parent
    return (parent.field_name_for_child(parent.children.index(token)) or "") if parent else ""
