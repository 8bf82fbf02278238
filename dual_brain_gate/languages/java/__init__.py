"""Java."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from dual_brain_gate.languages.base import Grammar, Language, lazy

if TYPE_CHECKING:
    from dual_brain_gate.domain.codebase import Codebase
    from dual_brain_gate.domain.settings import Project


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
    runners = ("maven",)
    runner = lazy("java.maven:MavenRunner")
    layout = lazy("java.maven:JavaLayout")
    manifests = ("pom.xml",)
    how_to_equip = "Run `mvn test` once, so that Maven downloads what the tests need."

    def project_of(self, codebase: Codebase, path: str) -> Project | None:
        """The outermost build that lists the file's module, so that its siblings come from the snapshot."""
        from dual_brain_gate.languages.runners import folders_above, prefix_of

        if not (project := super().project_of(codebase, path)):
            return None
        for folder in folders_above(project.path):
            modules = re.findall(r"<module>\s*([^<\s]+)", codebase.read(f"{prefix_of(folder)}pom.xml"))
            if project.path in (posixpath.normpath(posixpath.join(folder, each)) for each in modules):
                project = project._replace(path=folder)
        return project

    def resolve_import(self, codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
        endings = tuple(f"/{name.replace('.', '/')}.{ending}" for ending in ("java", "kt", "groovy", "scala"))
        return next((path for path in files if f"/{path}".endswith(endings)), "")


LANGUAGE = Java()
