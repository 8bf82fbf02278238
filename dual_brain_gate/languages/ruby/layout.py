"""How a file of Ruby tests is laid out."""

from collections.abc import Iterable

from tree_sitter import Node

from dual_brain_gate.languages.joining import Layout
from dual_brain_gate.languages.syntax.trees import name_of


class RubyLayout(Layout):
    imports = r"require(_relative)?\b"
    affects_all = r"(?m)^(RSpec\.configure|include)\b"

    def declared(self, node: Node) -> Iterable[str]:
        """A module is only opened again."""
        return [name_of(node)] if node.type in ("class", "method") else []
