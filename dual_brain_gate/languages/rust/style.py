"""Rust, as rustfmt rewrites it."""

import re

from tree_sitter import Node

from dual_brain_gate.languages.syntax.grammar_shape import Parts, Rewrite
from dual_brain_gate.languages.syntax.trees import text_of

_JUMPS = ("return_expression", "break_expression", "continue_expression")


def _code(node: Node) -> list[Node]:
    return [child for child in node.children if not child.type.endswith("comment")]


def _statement(node: Node) -> list[Node]:
    """A semicolon discards a value, and a jump has none."""
    return node.named_children if node.children[0].type in _JUMPS else node.children


def _block(node: Node) -> list[Node] | None:
    """Braces around the one expression of a closure or a match arm."""
    inner = _code(node)[1:-1]
    if not node.parent or node.parent.type not in ("closure_expression", "match_arm") or len(inner) != 1:
        return None
    ends_statement = text_of(inner[0]).endswith(";") and inner[0].children[0].type not in _JUMPS
    return None if ends_statement else node.named_children


def _parentheses(node: Node) -> list[Node] | None:
    """`(a.b)()` calls a field, and `a.b()` a method."""
    is_callee = node.parent and node.parent.type == "call_expression"
    return None if is_callee else node.named_children


def _use(node: Node) -> Parts:
    visibility = [child for child in node.children if child.type == "visibility_modifier"]
    return [*visibility, "use", *sorted(use_paths(node.child_by_field_name("argument"))), ";"]


def use_paths(node: Node | None, prefix: str = "") -> list[str]:
    """`a::b` and `a::c`, of `a::{b, c}`."""
    if node and node.type == "scoped_use_list":
        path = text_of(node.child_by_field_name("path"))
        return use_paths(node.child_by_field_name("list"), f"{prefix}{path}::")
    if node and node.type == "use_list":
        return [path for child in _code(node) if child.is_named for path in use_paths(child, prefix)]
    return [prefix + " ".join(text_of(node).split())]


def _tokens(node: Node) -> list[Node]:
    """A macro's arguments are not parsed, so the comma of `(x,)` is told from a call's by what precedes."""
    code, before = _code(node), node.prev_sibling
    is_call = before is not None and before.type in ("identifier", "!", ">")
    is_single = code[0].type == "(" and not is_call and sum(child.type == "," for child in code) == 1
    trailing = code[-2] if len(code) > 2 and code[-2].type == "," and not is_single else None
    return [part for child in node.children if child != trailing for part in _closure_body(child) or [child]]


def _closure_body(node: Node) -> list[Node]:
    """What is inside `|x| { ... }` among a macro's arguments, if that is one expression."""
    before, after = node.prev_sibling, node.next_sibling
    if node.type != "token_tree" or not (before and after and node.parent) or before.type not in ("|", "||"):
        return []
    head = (node.parent.text or b"")[: node.start_byte - node.parent.start_byte]
    is_closure = re.search(rb"([(,]|move)\s*\|[^|]*\|\s*$", head) and after.type in (",", ")")
    is_expression = node.children[0].type == "{" and all(child.type != ";" for child in node.children)
    return node.children[1:-1] if is_closure and is_expression else []


REWRITES: dict[str, Rewrite] = {
    "expression_statement": _statement,
    "block": _block,
    "parenthesized_expression": _parentheses,
    "use_declaration": _use,
    "token_tree": _tokens,
    "macro_definition": lambda node: [child for child in node.children if child.type != ";"],
    "extern_modifier": lambda node: [
        "extern",
        *(text_of(c) for c in node.named_children if text_of(c) != '"C"'),
    ],
}
