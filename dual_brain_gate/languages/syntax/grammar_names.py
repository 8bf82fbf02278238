"""The names in code that has a grammar: where they are declared and used, and which are public."""

import re
from collections.abc import Iterator
from typing import Literal

from tree_sitter import Node

from dual_brain_gate.languages.syntax.grammars import encode, name_of, parse, span, text_of
from dual_brain_gate.languages.syntax.languages import Export, Language, Occurrence

_VARIABLES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
_SHORTHANDS = ("shorthand_property_identifier", "shorthand_field_initializer")
_QUALIFIED = (
    "scoped_identifier", "scoped_type_identifier", "qualified_type", "method_invocation", "field_access",
)  # fmt: skip
_OPTIONAL = ("assignment_pattern", "rest_pattern", "optional_parameter", "variadic_parameter_declaration")


def occurrences(language: Language, text: str, lines: list[int]) -> Iterator[Occurrence]:
    root, rows = parse(language, text), encode(text).split(b"\n")
    for line in lines:
        for word in re.finditer(rb"[A-Za-z_$][\w$]*", b"".join(rows[line - 1 : line])):
            node = root.descendant_for_point_range((line - 1, word.start()), (line - 1, word.end()))
            if not node or not node.parent or node.type not in _VARIABLES + _SHORTHANDS:
                continue
            role, scope = _role(language, node), _scope(language, node)
            is_member = node.parent.type in _QUALIFIED and node.prev_named_sibling is not None
            if role != "use" or not is_member:
                is_shorthand = node.type.startswith("shorthand") or node.parent.type in _SHORTHANDS
                yield Occurrence(text_of(node), line, role, scope)
                if is_shorthand:  # `{name}` is a property too
                    yield Occurrence(text_of(node), line, "declare", scope, True)


def _role(language: Language, node: Node) -> Literal["use", "declare", "import"]:
    if node.parent and node.parent.type == "token_tree":  # a macro's arguments are only tokens
        is_closure_parameter = "|" in (text_of(node.prev_sibling), text_of(node.next_sibling))
        return "declare" if is_closure_parameter else "use"
    may_be_variant = language.name == "rust" and text_of(node)[0].isupper()
    while parent := node.parent:
        if may_be_variant and parent.type.endswith("pattern"):
            break
        fields = [b.partition(".")[2] for b in language.binders if b.partition(".")[0] == parent.type]
        if parent.type in language.functions + language.types and parent.type != "impl_item":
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


def _scope(language: Language, node: Node) -> tuple[int, int] | None:
    around = node.parent
    if around and node == around.child_by_field_name("name"):  # a function's name lies outside it
        around = around.parent
    while around and around.type not in language.functions:
        around = around.parent
    return span(around) if around else None


def exports(language: Language, text: str) -> Iterator[Export]:
    source = encode(text)
    pending = [(parse(language, text), "")] if language.public else []
    while pending:
        node, prefix = pending.pop()
        is_function = node.type in language.functions
        if is_function or node.type in language.types:
            name = name_of(node)
            named = node.child_by_field_name("name") or node.child_by_field_name("type")
            end = named.end_byte if named else node.start_byte
            head = source[source.rfind(b"\n", 0, end) + 1 : end].decode(errors="replace")
            if not name or not re.search(language.public, head):
                continue
            receiver = text_of(node.child_by_field_name("receiver")).strip("()").split()[-1:]
            prefix += "".join(f"{part.lstrip('*')}." for part in receiver) + name
            if node.type != "impl_item":
                yield Export(prefix, span(node)[0], *(_signature(node) if is_function else ()))
            prefix += "."
        if not is_function and node.type not in ("object", "arguments"):
            pending += [(child, prefix) for child in reversed(node.named_children) if child.child_count]


def _signature(node: Node) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Types and positions. A parameter's name is the function's own affair."""
    results = (node.child_by_field_name(field) for field in ("result", "return_type", "type"))
    required = [_squeezed(next(filter(None, results), None))]
    optional: list[str] = []
    listed = node.child_by_field_name("parameters")
    required += [""] * bool(node.child_by_field_name("parameter"))
    for parameter in listed.named_children if listed else ():
        if not parameter.type.endswith("comment"):
            is_optional = parameter.type in _OPTIONAL or parameter.child_by_field_name("value")
            count = max(1, len(parameter.children_by_field_name("name")))
            (optional if is_optional else required).extend(
                [_squeezed(parameter.child_by_field_name("type"))] * count
            )
    return tuple(required), tuple(optional)


def _squeezed(node: Node | None) -> str:
    return re.sub(r"""[\s,;'"()|]""", "", text_of(node))
