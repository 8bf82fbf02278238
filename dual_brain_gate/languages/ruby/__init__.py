"""Ruby."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from dual_brain_gate.languages.base import Grammar, Language, lazy

if TYPE_CHECKING:
    from tree_sitter import Node

    from dual_brain_gate.domain.codebase import Codebase


class Ruby(Language):
    name = "ruby"
    suffixes = (".rb",)
    grammar = Grammar(
        "tree_sitter_ruby:language",
        functions=("method", "singleton_method"),
        types=("class", "module"),
        optional_semicolons=True,
        style=__name__,
        binders=("assignment.left", "method_parameters", "optional_parameter.name", "block_parameters"),
        public=r"^\s*(def|class|module) ",
    )
    test_files = r"(^|/)(test_[^/]*|[^/]*_(test|spec)|tests?|spec/.*)\.rb$"
    import_pattern = r"""^require_relative[ (]+["'](?P<name>[\w./-]+)["']\)?\s*$"""
    runners = ("rspec", "minitest")
    runner = lazy("ruby.runner:RubyRunner")
    layout = lazy("ruby.runner:RubyLayout")
    project_of = lazy("ruby.runner:detect")
    how_to_equip = "Install the project's gems, as with `bundle install`."

    def imported_paths(self, line: str, folder: str) -> list[str]:
        found = re.match(r"""require(_relative)?[ (]+["']([\w./-]+)""", line)
        return [posixpath.normpath(posixpath.join(folder if found[1] else "lib", found[2]))] if found else []

    def resolve_import(self, codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(importer), name.removesuffix(".rb")))
        return f"{path}.rb" if f"{path}.rb" in files else ""


def _string(node: Node) -> list[str] | None:
    """RuboCop changes quotes, where neither kind changes what they hold."""
    found = re.fullmatch(r"""(['"])([^'"\\#]*)\1""", (node.text or b"").decode(errors="replace"))
    return [f'"{found[2]}"'] if found else None


LANGUAGE = Ruby()
REWRITES = {"string": _string}
