"""The `Syntax` of any language that has a tree-sitter grammar."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

from tree_sitter import Node

from dual_brain_gate.languages.base import (
    Call,
    Construct,
    Definition,
    Export,
    Grammar,
    Occurrence,
    Problem,
    identifier,
)
from dual_brain_gate.languages.syntax import grammar_shape
from dual_brain_gate.languages.syntax.grammar_shape import BLOCKS
from dual_brain_gate.languages.syntax.shape import Shape
from dual_brain_gate.languages.syntax.trees import encode, field_of, name_of, outward, parse, span, text_of

_VARIABLES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
_SHORTHANDS = (
    "shorthand_property_identifier",
    "shorthand_field_initializer",
    "hash_key_symbol",
    "simple_symbol",
)
_QUALIFIED = (
    "scoped_identifier", "scoped_type_identifier", "qualified_type", "method_invocation", "field_access",
    "call",
)  # fmt: skip
_OPTIONAL = (
    *("assignment_pattern", "rest_pattern", "optional_parameter", "variadic_parameter_declaration"),
    *("splat_parameter", "hash_splat_parameter", "block_parameter"),
)
_CALLED_FIELDS = ("function", "name", "macro", "constructor", "field", "method")
_SIGNATURES = ("signature", "signature_item", "method_elem", "constructor_declaration")
_APPLYING = ("decorator", "jsx_opening_element", "jsx_self_closing_element")


class GrammarSyntax:
    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar

    def syntax_error(self, text: str) -> Problem | None:
        node = parse(self._grammar, text)
        if not node.has_error:
            return None
        while faulty := next((child for child in node.children if child.has_error), None):
            node = faulty
        return Problem(span(node)[0], f"missing {node.type}" if node.is_missing else "invalid syntax")

    def definitions(self, text: str, around: int | None = None) -> Iterator[Definition]:
        pending = [(parse(self._grammar, text), "")]
        while pending:
            node, prefix = pending.pop()
            is_function = node.type in self._grammar.functions
            if (is_function or node.type in self._grammar.types) and (name := name_of(node)):
                yield Definition(prefix + name, "function" if is_function else "type", *span(node))
                prefix += f"{name}."
            children = node.named_children
            if around is not None:  # in a long file, one path down the tree is much quicker
                children = [child for child in children if span(child)[0] <= around <= span(child)[1]][-1:]
            pending += [(child, prefix) for child in reversed(children)]

    def constants(self, text: str, name: str) -> Iterator[Definition]:
        for node in self._tokens(text, name):
            if self._role(node) == "declare" and not self._scope(node):
                statement = next(n for n in outward(node) if not n.parent or n.parent.type.endswith(BLOCKS))
                owners = [each.name for each in self.definitions(text, span(node)[0])][-1:]
                yield Definition(".".join([*owners, name]), "constant", *span(statement))

    def calls(self, text: str, name: str) -> Iterator[Call]:
        source = encode(text)
        for node in self._tokens(text, name):
            before, parent = node.prev_sibling, node.parent.type if node.parent else ""
            is_applied = re.match(rb"\s*((::)?<[^()\n]*>)?\(", source[node.end_byte : node.end_byte + 200])
            is_declared = parent in self._grammar.functions or parent.endswith(_SIGNATURES)
            if (is_applied and not is_declared) or parent in _APPLYING or field_of(node) == "method":
                is_member = before and text_of(before) in (".", "?.", "::")
                yield Call(span(node)[0], text_of(before.prev_sibling) if before and is_member else "")

    def _tokens(self, text: str, name: str) -> Iterator[Node]:
        root = parse(self._grammar, text)
        for word in re.finditer(re.escape(encode(name)), encode(text)):
            node = root.descendant_for_byte_range(*word.span())
            if node and node.type.endswith(("identifier", "constant")) and text_of(node) == name:
                yield node

    def inline_tests(self, text: str) -> Iterator[tuple[int, int]]:
        if not self._grammar.test_mark:
            return
        root = parse(self._grammar, text)
        for mark in re.finditer(self._grammar.test_mark.encode(), encode(text)):
            sign = root.descendant_for_byte_range(mark.start(), mark.start() + 1)
            if sign and sign.type == "#" and (attribute := sign.parent):  # not in a string or a comment
                item = attribute.parent if attribute.type.startswith("inner") else attribute
                while item and item.type.endswith(("attribute_item", "comment")):
                    item = item.next_named_sibling
                yield span(attribute)[0], span(item or attribute)[1]

    def occurrences(self, text: str, lines: list[int]) -> Iterator[Occurrence]:
        root, rows = parse(self._grammar, text), encode(text).split(b"\n")
        for line in lines:
            for word in re.finditer(rb"[A-Za-z_$][\w$]*", b"".join(rows[line - 1 : line])):
                node = root.descendant_for_point_range((line - 1, word.start()), (line - 1, word.end()))
                if not node or not node.parent or node.type not in _VARIABLES + _SHORTHANDS:
                    continue
                role, scope = self._role(node), self._scope(node)
                is_member = node.parent.type in _QUALIFIED and node.prev_named_sibling is not None
                if role != "use" or not is_member:
                    is_shorthand = re.search("shorthand|symbol", node.type) or node.parent.type in _SHORTHANDS
                    name = text_of(node).removeprefix(":")
                    if node.type != "hash_key_symbol" or not node.next_named_sibling:  # `name: 1`
                        yield Occurrence(name, line, role, scope)
                    if is_shorthand:  # `{name}` is a property too
                        yield Occurrence(name, line, "declare", scope, True)

    def exports(self, text: str) -> Iterator[Export]:
        source = encode(text)
        pending = [(parse(self._grammar, text), "")] if self._grammar.public else []
        while pending:
            node, prefix = pending.pop()
            is_function = node.type in self._grammar.functions
            if is_function or node.type in self._grammar.types:
                name = name_of(node)
                named = node.child_by_field_name("name") or node.child_by_field_name("type")
                end = named.end_byte if named else node.start_byte
                head = source[source.rfind(b"\n", 0, end) + 1 : end].decode(errors="replace")
                if not name or not re.search(self._grammar.public, head):
                    continue
                receiver = text_of(node.child_by_field_name("receiver")).strip("()").split()[-1:]
                prefix += "".join(f"{part.lstrip('*')}." for part in receiver) + name
                if node.type != "impl_item":
                    yield Export(prefix, span(node)[0], *(_signature(node) if is_function else ()))
                prefix += "."
            if not is_function and node.type not in ("object", "arguments"):
                public = takewhile(lambda c: c.child_count or c.text != b"private", node.named_children)
                pending += [(child, prefix) for child in public if child.child_count][::-1]

    def shapes(self, old_text: str, new_text: str) -> tuple[Shape, Shape] | None:
        return grammar_shape.shapes(self._grammar, old_text, new_text)

    def construct(self, text: str) -> Construct:
        return _construct(parse(self._grammar, text), "")

    def _role(self, node: Node) -> Literal["use", "declare", "import"]:
        if node.parent and node.parent.type == "token_tree":  # a macro's arguments are only tokens
            is_closure_parameter = "|" in (text_of(node.prev_sibling), text_of(node.next_sibling))
            return "declare" if is_closure_parameter else "use"
        may_be_variant = self._grammar.capitals_are_variants and text_of(node)[0].isupper()
        while parent := node.parent:
            if may_be_variant and parent.type.endswith("pattern"):
                break
            binders = (each.partition(".") for each in self._grammar.binders)
            fields = [field for kind, _, field in binders if kind == parent.type]
            if parent.type in self._grammar.functions + self._grammar.types and parent.type != "impl_item":
                fields.append("name")
            if any(not field or node in parent.children_by_field_name(field) for field in fields):
                return "import" if "import" in parent.type or parent.type.startswith("use_") else "declare"
            is_last = node == parent.named_children[-1]
            is_default = parent.type.endswith("assignment_pattern") and is_last
            is_part = parent.type.endswith(("pattern", "expression_list")) and not is_default
            if not (is_part or (parent.type == "scoped_identifier" and is_last)):
                break
            node = parent
        return "use"

    def _scope(self, node: Node) -> tuple[int, int] | None:
        around = node.parent
        if around and node == around.child_by_field_name("name"):  # a function's name lies outside it
            around = around.parent
        while around and around.type not in self._grammar.functions:
            around = around.parent
        return span(around) if around else None


def _signature(node: Node) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Types and positions. A parameter's name is the function's own affair."""
    results = (node.child_by_field_name(field) for field in ("result", "return_type", "type"))
    required = [_squeezed(next(filter(None, results), None))]
    optional: list[str] = []
    listed = node.child_by_field_name("parameters")
    required += [""] if node.child_by_field_name("parameter") else []
    for parameter in listed.named_children if listed else ():
        if not parameter.type.endswith("comment"):
            is_optional = parameter.type in _OPTIONAL or parameter.child_by_field_name("value")
            count = max(1, len(parameter.children_by_field_name("name")))
            side = optional if is_optional else required
            side += [_squeezed(parameter.child_by_field_name("type"))] * count
    return tuple(required), tuple(optional)


def _squeezed(node: Node | None) -> str:
    return re.sub(r"""[\s,;'"()|]""", "", text_of(node))


def _construct(node: Node, field: str) -> Construct:
    line = node.start_point[0] + 1
    if node.child_count and "string" not in node.type:
        parts = [
            _construct(child, node.field_name_for_child(index) or "")
            for index, child in enumerate(node.children)
            if "comment" not in child.type and child.type not in (";", ",")
        ]
        return Construct(node.type, "block" if node.type.endswith(BLOCKS) else "", parts, line)
    text = text_of(node)
    if node.type == "identifier":
        return identifier(text, field in _CALLED_FIELDS, line)
    if "string" in node.type:
        return Construct(text, "string", [], line)
    return Construct(text, "name" if node.type.endswith(("identifier", "constant")) else "", [], line)
