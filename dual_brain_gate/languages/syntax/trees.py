"""Parsing with tree-sitter, and plain questions about its nodes."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module

import tree_sitter
from tree_sitter import Node

from dual_brain_gate.languages.base import Grammar


@cache
def _load(name: str) -> tree_sitter.Language:
    module, function = name.split(":")
    return tree_sitter.Language(getattr(import_module(module), function)())


@lru_cache(maxsize=8)
def parse(grammar: Grammar, text: str) -> Node:
    parser, source = tree_sitter.Parser(_load(grammar.parser)), encode(text)
    root = parser.parse(source).root_node
    if not (root.has_error and grammar.gaps):
        return root
    for pattern, stand_in in grammar.gaps:
        source = re.sub(pattern, stand_in, source)
    patched = parser.parse(source).root_node
    return root if patched.has_error else patched


def encode(text: str) -> bytes:
    """Bytes that are not UTF-8 stay distinct, so that a change among them shows."""
    return text.encode("utf-8", "backslashreplace")


def span(node: Node) -> tuple[int, int]:
    return node.start_point[0] + 1, node.end_point[0] + 1


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def name_of(node: Node) -> str:
    """Its own name or, for an anonymous function, that of whatever it is assigned to."""
    places = [(node, "name"), (node, "type")] + [(node.parent, field) for field in ("name", "left", "key")]
    for owner, field in places:
        if owner and (name := owner.child_by_field_name(field)) and name.text:
            return name.text.decode(errors="replace").split("<")[0]
    return ""


def outward(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def field_of(token: Node) -> str:
    parent = token.parent
    return (parent.field_name_for_child(parent.children.index(token)) or "") if parent else ""
