"""What stands at a place that a text search found, in the languages that tree-sitter reads."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dual_brain_gate.domain.change import Match
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import syntax

if TYPE_CHECKING:
    from tree_sitter import Node


def token_at(codebase: Codebase, match: Match, column: int) -> "Node":
    from dual_brain_gate.languages.syntax import grammars

    language = syntax.language_of(match.path)
    assert language
    root = grammars.parse(language, codebase.read(match.path))
    row, offset = match.line - 1, len(match.text[:column].encode("utf-8", "replace"))
    return root.descendant_for_point_range((row, offset), (row, offset + 1)) or root


def outward(node: "Node | None") -> Iterator["Node"]:
    while node:
        yield node
        node = node.parent


def is_live(codebase: Codebase, match: Match, column: int) -> bool:
    """Whether it is code, and not the inside of a comment or a string."""
    kind = token_at(codebase, match, column).type
    return not any(word in kind for word in ("comment", "fragment", "content", "jsx_text"))


def is_guarded(codebase: Codebase, match: Match, column: int) -> bool:
    around = list(outward(token_at(codebase, match, column)))
    attributes = (node.prev_named_sibling for node in around)
    is_optional = any(each and (each.text or b"").startswith(b"#[cfg") for each in attributes)
    return is_optional or any(node.type in ("try_statement", "if_statement") for node in around)
