"""JavaScript and TypeScript."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from dual_brain_gate.languages.base import Grammar, Language

if TYPE_CHECKING:
    from collections.abc import Callable, Collection

    from dual_brain_gate.domain.change import FileChange
    from dual_brain_gate.domain.codebase import Codebase
    from dual_brain_gate.domain.settings import Project
    from dual_brain_gate.languages.faults import Checked
    from dual_brain_gate.languages.references import Use


_JAVASCRIPT = Grammar(
    "tree_sitter_javascript:language",
    functions=(
        "function_declaration",
        "generator_function_declaration",
        "method_definition",
        "function_expression",
        "arrow_function",
    ),
    types=("class_declaration",),
    optional_semicolons=True,
    style=f"{__name__}.style",
    binders=(
        *("variable_declarator.name", "formal_parameters", "arrow_function.parameter"),
        *("required_parameter.pattern", "optional_parameter.pattern", "catch_clause.parameter"),
        *("for_in_statement.left", "import_clause", "namespace_import", "import_specifier"),
    ),
    public=r"^(export\b|(module\.)?exports\.)|^\s+((public|static|async|get|set|override) )*\*?[a-zA-Z]\w*$",
)
_TYPESCRIPT = _JAVASCRIPT._replace(
    parser="tree_sitter_typescript:language_typescript",
    types=(
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "type_alias_declaration",
        "enum_declaration",
    ),
    gaps=(
        (rb"\bexport type \*", b"export      *"),
        # A generic call signature that follows a member without a semicolon.
        (rb"(?<=[\w>\])}])((?:\s*/\*(?:[^*]|\*(?!/))*\*/)?\r?\n[ \t]*)[ \t](?=<(\r?\n|[A-Z].*>\())", rb"\1;"),
    ),
)
_GLOBALS = ("Buffer", "Promise", "URL", "URLSearchParams", "TextEncoder", "TextDecoder", "process")
TYPESCRIPT_SUFFIXES = (".ts", ".tsx", ".mts", ".cts")
_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", *TYPESCRIPT_SUFFIXES)
_COMPONENTS = (".vue", ".svelte")
TESTED_SUFFIXES = (*_SUFFIXES, *_COMPONENTS)


class JavaScript(Language):
    name = "javascript"
    suffixes = _SUFFIXES
    test_files = r"\.(test|spec)\.[cm]?[jt]sx?$"
    package_file = "index"
    import_pattern = r"""\b(from|import|require)\s*\(?\s*["'](?P<name>[^"'\s]+)["']"""
    embedded_in = _COMPONENTS
    export_pattern = (
        r"(?m)^export (?:declare |async |abstract |const (?=enum))*"
        r"(?:const|let|var|function\*?|class|enum|type|interface) ([\w$]+)"
    )
    runners = ("node", "vitest", "jest", "mocha")
    runner_class = f"{__name__}.runner:JavaScriptRunner"
    layout_class = f"{__name__}.runner:JavaScriptLayout"

    def grammar_for(self, path: str) -> Grammar:
        if path.endswith(".tsx"):
            return _TYPESCRIPT._replace(parser="tree_sitter_typescript:language_tsx")
        return _TYPESCRIPT if path.endswith(TYPESCRIPT_SUFFIXES + _COMPONENTS) else _JAVASCRIPT

    def is_built_in(self, name: str) -> bool:
        return name in _GLOBALS

    def imported_paths(self, line: str, folder: str) -> list[str]:
        return [
            posixpath.normpath(posixpath.join(folder, found["name"]))
            for found in re.finditer(self.import_pattern, line)
            if found["name"].startswith(".")
        ]

    def check_references(self, codebase: Codebase, is_wanted: Callable[[str], bool]) -> Checked:
        from dual_brain_gate.languages.javascript import typescript

        return typescript.check(codebase, is_wanted)

    def resolve_import(self, codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
        from dual_brain_gate.languages.javascript import imports

        return imports.resolve(codebase, importer, name, files)

    def certain_uses(self, codebase: Codebase, file: FileChange, dotted: str, uses: list[Use]) -> list[Use]:
        from dual_brain_gate.languages.javascript import imports

        return imports.of_removed_name(codebase, file, uses) if "." not in dotted else []

    def describe_installed(
        self, codebase: Codebase, name: list[str], mask: Callable[[str], str]
    ) -> list[str]:
        from dual_brain_gate.languages.javascript import installed

        return installed.describe(codebase, name, mask)

    def find_installed(self, codebase: Codebase, name: str) -> tuple[bool, str] | None:
        from dual_brain_gate.languages.javascript import installed

        return installed.find(codebase, name)

    def can_test(self, path: str) -> bool:
        return path.endswith(TESTED_SUFFIXES)

    def project_of(self, codebase: Codebase, path: str) -> Project | None:
        from dual_brain_gate.languages.javascript import frameworks

        return frameworks.detect(codebase, path)


LANGUAGE = JavaScript()
