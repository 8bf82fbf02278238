"""Rust."""

from __future__ import annotations

import posixpath
from collections.abc import Collection
from typing import TYPE_CHECKING

from dual_brain_gate.languages.base import Grammar, Language, lazy

if TYPE_CHECKING:
    from dual_brain_gate.domain.codebase import Codebase


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    grammar = Grammar(
        "tree_sitter_rust:language",
        functions=("function_item",),
        types=("struct_item", "enum_item", "trait_item", "impl_item", "mod_item"),
        unordered=("use_declaration", "extern_crate_declaration", "mod_item"),
        style=f"{__name__}.style",
        binders=(
            *("let_declaration.pattern", "let_condition.pattern", "parameter.pattern", "closure_parameters"),
            *("for_expression.pattern", "match_pattern", "const_item.name", "static_item.name"),
            *("use_declaration.argument", "use_list", "use_as_clause.alias"),
        ),
        public=r"^\s*(pub |impl\b)",
        test_mark=r"#!?\[\s*(cfg\s*\(\s*(all\(([^()]*,)?\s*)?test\s*[,)]|(\w+::)*(rs)?test\b)",
        capitals_are_variants=True,
    )
    test_files = r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.rs$"
    package_file = "mod"
    separator = "::"
    underscore_drops = True
    import_pattern = r"^(pub(\(.*\))? )?mod (?P<name>\w+);"
    runners = ("cargo",)
    runner = lazy("rust.runner:CargoRunner")
    layout = lazy("rust.layout:layout_for")
    manifests = ("Cargo.toml",)
    has_inline_tests = True

    def resolve_import(self, codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
        if "#[path" in codebase.read(importer):
            return ""
        folders = (importer.removesuffix(".rs"), posixpath.dirname(importer))
        candidates = (posixpath.join(folder, name + end) for folder in folders for end in (".rs", "/mod.rs"))
        return next((path for path in candidates if path in files), "")


LANGUAGE = Rust()
