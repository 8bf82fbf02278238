"""Go."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from dual_brain_gate.languages.base import Grammar, Language, lazy

if TYPE_CHECKING:
    from dual_brain_gate.domain.change import FileChange
    from dual_brain_gate.domain.codebase import Codebase
    from dual_brain_gate.languages.references import Uses


_NEW_BUILTINS = ("min", "max", "clear")  # new in Go 1.21, so projects drop their own


class Go(Language):
    name = "go"
    suffixes = (".go",)
    grammar = Grammar(
        "tree_sitter_go:language",
        functions=("function_declaration", "method_declaration"),
        types=("type_spec",),
        unordered=("import_spec",),
        optional_semicolons=True,
        binders=(
            *("short_var_declaration.left", "var_spec.name", "const_spec.name", "range_clause.left"),
            *("parameter_declaration.name", "variadic_parameter_declaration.name"),
            *("type_switch_statement.alias", "receive_statement.left"),
        ),
        public=r"\b[A-Z]\w*$",
        comments_count_with=('import "C"',),  # cgo compiles them
        indented_comments_count_with=("\nfunc Example",),  # `go test` compares an example's output with them
    )
    test_files = r"(^|/)(test_[^/]*|[^/]*_test)\.go$"
    package_is_folder = True
    import_pattern = r'^\s*(import\s+)?([\w.]+\s+)?"(?P<name>[^"]+)"\s*(//.*)?$'
    runners = ("go",)
    runner = lazy("go.runner:GoRunner")
    layout = lazy("go.runner:GoLayout")
    manifests = ("go.mod",)

    def resolve_import(self, codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
        folder = posixpath.dirname(importer)
        while folder and f"{folder}/go.mod" not in files:
            folder = posixpath.dirname(folder)
        manifest = codebase.read(posixpath.join(folder, "go.mod"))
        module = module_in(manifest)
        if not module or not name.startswith(f"{module}/") or name in manifest:
            return ""
        package = posixpath.join(folder, name.removeprefix(f"{module}/"))
        return next((p for p in files if p.endswith(".go") and posixpath.dirname(p) == package), "")

    def certain_uses(self, codebase: Codebase, file: FileChange, dotted: str, uses: Uses) -> Uses:
        """Plain calls in the function's own package, if nothing there gives the name another meaning."""
        from dual_brain_gate.languages.syntax.trees import field_of

        if dotted in _NEW_BUILTINS or f"func {dotted}(" not in file.old_text:
            return []
        folder = posixpath.dirname(file.old_path)
        plain = ("identifier", "type_identifier")  # a conversion to a type looks like a call
        near = [(m, node) for m, node in uses if posixpath.dirname(m.path) == folder and node.type in plain]
        is_generated = "go:generate" in file.old_text + file.new_text or "DO NOT EDIT" in file.old_text
        return near if all(field_of(token) == "function" for _, token in near) and not is_generated else []


def module_in(manifest: str) -> str:
    found = re.search(r'(?m)^module\s+"?([^\s"]+)', manifest)
    return found[1] if found else ""


LANGUAGE = Go()
