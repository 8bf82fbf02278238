"""Every language but Python, through tree-sitter."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib import import_module

import tree_sitter

from dual_brain_gate.languages.syntax.languages import Definition, Language, Problem


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, function = name.split(":")
    return tree_sitter.Language(getattr(import_module(module), function)())


@lru_cache(maxsize=8)
def parse(language: Language, text: str) -> tree_sitter.Node:
    parser, source = tree_sitter.Parser(_grammar(language.grammar)), encode(text)
    root = parser.parse(source).root_node
    if not (root.has_error and language.gaps):
        return root
    for pattern, stand_in in language.gaps:
        source = re.sub(pattern, stand_in, source)
    mended = parser.parse(source).root_node
    return root if mended.has_error else mended


def encode(text: str) -> bytes:
    """Bytes that are not UTF-8 stay distinct, so that a change among them shows."""
    return text.encode("utf-8", "backslashreplace")


def syntax_error(language: Language, text: str) -> Problem | None:
    node = parse(language, text)
    if not node.has_error:
        return None
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return Problem(node.start_point[0] + 1, f"missing {node.type}" if node.is_missing else "invalid syntax")


def definitions(language: Language, text: str) -> tuple[Definition, ...]:
    found = []
    pending = [(parse(language, text), "")]
    while pending:
        node, prefix = pending.pop()
        if definition := _definition(language, node, prefix):
            found.append(definition)
            prefix = f"{definition.name}."
        pending += [(child, prefix) for child in reversed(node.named_children)]
    return tuple(found)


def definitions_at(language: Language, text: str, line: int) -> list[Definition]:
    """As `definitions`, for one line only, which in a long file is much quicker."""
    found, prefix = [], ""
    node: tree_sitter.Node | None = parse(language, text)
    while node:
        if definition := _definition(language, node, prefix):
            found.append(definition)
            prefix = f"{definition.name}."
        node = next((c for c in reversed(node.named_children) if span(c)[0] <= line <= span(c)[1]), None)
    return found


def inline_tests(language: Language, text: str) -> Iterator[tuple[int, int]]:
    root = parse(language, text)
    for mark in re.finditer(language.test_mark.encode(), encode(text)):
        sign = root.descendant_for_byte_range(mark.start(), mark.start() + 1)
        if sign and sign.type == "#" and (attribute := sign.parent):  # not in a string or a comment
            item = attribute.parent if attribute.type.startswith("inner") else attribute
            while item and item.type.endswith(("attribute_item", "comment")):
                item = item.next_named_sibling
            yield span(attribute)[0], span(item or attribute)[1]


def _definition(language: Language, node: tree_sitter.Node, prefix: str) -> Definition | None:
    is_function = node.type in language.functions
    if (is_function or node.type in language.types) and (name := name_of(node)):
        return Definition(prefix + name, "function" if is_function else "type", *span(node))
    return None


def span(node: tree_sitter.Node) -> tuple[int, int]:
    return node.start_point[0] + 1, node.end_point[0] + 1


def text_of(node: tree_sitter.Node | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def name_of(node: tree_sitter.Node) -> str:
    """Its own name or, for an anonymous function, that of whatever it is assigned to."""
    places = [(node, "name"), (node, "type")] + [(node.parent, field) for field in ("name", "left", "key")]
    for owner, field in places:
        if owner and (name := owner.child_by_field_name(field)) and name.text:
            return name.text.decode(errors="replace").split("<")[0]
    return ""
