"""Ruby, as RuboCop rewrites it."""

import re

from tree_sitter import Node

from dual_brain_gate.languages.syntax.grammar_shape import Parts, Rewrite
from dual_brain_gate.languages.syntax.trees import text_of


def _string(node: Node) -> Parts | None:
    """Where neither kind of quote changes what it holds."""
    found = re.fullmatch(r"""(['"])([^'"\\#]*)\1""", text_of(node))
    return [f'"{found[2]}"'] if found else None


REWRITES: dict[str, Rewrite] = {"string": _string}
