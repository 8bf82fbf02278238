"""JavaScript and TypeScript, as prettier rewrites them."""

import re

from tree_sitter import Node

from dual_brain_gate.languages.syntax.grammar_shape import Parts, Rewrite
from dual_brain_gate.languages.syntax.trees import text_of

_KEYED = ("pair", "pair_pattern", "property_signature", "method_definition", "enum_assignment")
_JSX_BREAK = r"(?<![ \t\r])[ \t\r]*\n[ \t\r\n]*"


def _content(node: Node) -> str:
    inner = text_of(node)[1:-1].replace("\r\n", "\n")
    if ("&" in inner or "\\" in inner) and node.parent and node.parent.type == "jsx_attribute":
        return inner.replace("&quot;", '"').replace("&apos;", "'")
    return re.sub(r"""\\(['"])|(\\.)""", r"\1\2", inner) if "\\" in inner else inner


def _string(node: Node) -> Parts | None:
    if not node.is_named:  # TypeScript's keyword
        return None
    content, parent = _content(node), node.parent
    is_key = parent and parent.type in _KEYED and node != parent.child_by_field_name("value")
    return [content if is_key and content.replace("$", "_").isidentifier() else f'"{content}"']


def _template(node: Node) -> Parts:
    return [
        c if c.type == "template_substitution" else "`" + text_of(c).replace("\r\n", "\n")
        for c in node.children
    ]


def _number(node: Node) -> Parts:
    text = text_of(node).lower()
    if decimal := re.fullmatch(r"(\d*)(?:\.(\d*?)0*)?(?:e\+?(-?\d+))?", text):
        return [f"{decimal[1] or 0}.{decimal[2] or 0}e{decimal[3] or 0}"]
    return [text]


def _parentheses(node: Node) -> list[Node] | None:
    """They end an optional chain, and stop a string from being a directive such as "use strict"."""
    inner, parent = node.named_children[0], node.parent.type if node.parent else ""
    chains = ("member_expression", "call_expression", "subscript_expression", "non_null_expression")
    if parent in chains and inner.type in chains and "?." in text_of(inner):
        return None
    return None if inner.type == "string" and parent == "expression_statement" else node.named_children


def _arrow(node: Node) -> Parts:
    """`(x) =>` is `x =>`."""
    parts: Parts = ["\0arrow"]
    for child in node.children:
        names = child.named_children if child.type == "formal_parameters" else []
        is_single = len(names) == 1 and text_of(names[0]).replace("$", "_").isidentifier()
        parts.append(text_of(names[0]) if is_single else child)
    return [*parts, "\0"]


def _new(node: Node) -> Parts:
    kept = (child for child in node.children if child.type != "arguments" or child.named_child_count)
    return ["\0new", *kept, "\0"]


def _union(node: Node) -> Parts:
    """Flat, and without the bar that leads a wrapped union."""
    members = _alternatives(node)
    return [*members] if len(members) == 1 else ["\0union", *members, "\0"]


def _alternatives(node: Node) -> list[Node]:
    if node.type != "union_type":
        return [node]
    return [member for child in node.named_children for member in _alternatives(child)]


def _element(node: Node) -> Parts:
    """Its text as React renders it: space next to a line break is dropped, and `{" "}` puts it back."""
    source, parts, text, end = node.text or b"", Parts(), "", 0
    for child in node.children:
        if child.type in ("jsx_text", "html_character_reference"):
            continue
        text += _rendered(source[end : child.start_byte - node.start_byte].decode())
        end = child.end_byte - node.start_byte
        if text_of(child) in ('{" "}', "{' '}"):
            text += " "
        else:
            parts += [f'"{text}"', child] if text else [child]
            text = ""
    return ["\0element", *parts, "\0"]


def _rendered(text: str) -> str:
    return " ".join(filter(None, re.split(_JSX_BREAK, text)))


REWRITES: dict[str, Rewrite] = {
    "string": _string,
    "template_string": _template,
    "number": _number,
    "regex_flags": lambda node: ["".join(sorted(text_of(node)))],
    "parenthesized_expression": _parentheses,
    "parenthesized_type": lambda node: node.named_children,
    "arrow_function": _arrow,
    "new_expression": _new,
    "object_type": lambda node: ["{", *node.named_children, "}"],
    "union_type": _union,
    "jsx_element": _element,
}
