"""Java. Its tests run through a command from the config."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dual_brain_gate.languages.base import Grammar, Language

if TYPE_CHECKING:
    from collections.abc import Collection

    from dual_brain_gate.domain.codebase import Codebase
    from dual_brain_gate.languages.joining import Layout


class Java(Language):
    name = "java"
    suffixes = (".java",)
    grammar = Grammar(
        "tree_sitter_java:language",
        functions=("method_declaration", "constructor_declaration"),
        types=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
        unordered=("import_declaration",),
        binders=(
            *("variable_declarator.name", "formal_parameter.name", "catch_formal_parameter.name"),
            *("enhanced_for_statement.name", "resource.name", "lambda_expression.parameters"),
            *("inferred_parameters", "import_declaration"),
        ),
        public=r"\b(public|protected) ",
    )
    test_files = r"Tests?\.java$"
    import_pattern = r"^import (static )?(?P<name>([a-z_]\w*\.)+[A-Z]\w*)"

    def layout(self, path: str) -> Layout:
        from dual_brain_gate.languages.java.layout import JavaLayout

        return JavaLayout(self.grammar)

    def resolve_import(self, codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
        endings = tuple(f"/{name.replace('.', '/')}.{ending}" for ending in ("java", "kt", "groovy", "scala"))
        return next((path for path in files if f"/{path}".endswith(endings)), "")


LANGUAGE = Java()
