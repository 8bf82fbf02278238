"""The shape of any language that has a tree-sitter grammar."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module

from tree_sitter import Node

from dual_brain_gate.languages.base import Grammar
from dual_brain_gate.languages.syntax.shape import Shape
from dual_brain_gate.languages.syntax.trees import encode, parse, span, text_of

# What to read in a node's place: other nodes, and text for tokens (after a NUL, for marks of structure).
# None leaves the node as it is.
Rewrite = Callable[[Node], Sequence[Node | str] | None]
# Grammars name their nodes alike, so these serve a new language as they are.
BLOCKS = ("block", "body", "program", "source_file", "declaration_list", "statement_list", "body_statement")
_LISTS = ("spec_list", "_case", "switch_default", "statement_group")  # cut into statements as a block is
_VERBATIM = ("string", "string_literal", "char_literal", "character_literal", "rune_literal")
_CLOSERS = (")", "]", "}", ">", "|")
_NO_PUNCTUATION = str.maketrans("{},;:", "     ")
Parts = list[Node | str]


def shapes(grammar: Grammar, old_text: str, new_text: str) -> tuple[Shape, Shape] | None:
    old, new = parse(grammar, old_text), parse(grammar, new_text)
    if old.has_error or new.has_error:
        return None
    before, after = Counter(_outline(old)), Counter(_outline(new))
    same = {source for source, count in before.items() if after[source] == count}
    return _Builder(grammar, old_text, same).build(old), _Builder(grammar, new_text, same).build(new)


def _outline(root: Node) -> Iterator[bytes | None]:
    for node in root.named_children:
        yield node.text
        if body := node.child_by_field_name("body"):
            yield from (member.text for member in body.named_children)


class _Builder:
    def __init__(self, grammar: Grammar, text: str, same: set[bytes | None]) -> None:
        """A definition whose text is in `same` is one token, so that only what changed is walked."""
        self._grammar, self._shape, self._source = grammar, Shape(text), encode(text)
        self._same = {source for source in same if source and source.count(b"\n") > 3 and len(source) > 200}
        # The tree already shows what parentheses group.
        self._rewrites: dict[str, Rewrite] = {"parenthesized_expression": lambda node: node.named_children}
        self._rewrites |= import_module(grammar.style).REWRITES if grammar.style else {}
        self._directives: list[tuple[str, int, int]] = []
        self._comments_count = any(mark in text for mark in grammar.comments_count_with)
        self._indented_count = any(mark in text for mark in grammar.indented_comments_count_with)

    def build(self, root: Node) -> Shape:
        self._visit(root, 0)
        self._add_directives()
        return self._shape

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode().replace("\r\n", "\n")

    def _token(self, key: str, node: Node) -> None:
        self._add_directives()
        self._shape.add(key, *span(node))

    def _add_directives(self) -> None:
        """They wait for the next token, since which node holds a comment depends on semicolons."""
        for directive in self._directives:
            self._shape.add(*directive)
        self._directives.clear()

    def _visit(self, node: Node, depth: int) -> None:
        kind, shape = node.type, self._shape
        if kind.endswith("comment"):
            self._comment(node)
        elif (rewrite := self._rewrites.get(kind)) and (parts := rewrite(node)) is not None:
            for part in parts:
                if isinstance(part, str) and part.startswith("\0"):
                    shape.add(part)
                elif isinstance(part, str):
                    self._token(part, node)
                else:
                    self._visit(part, depth)
        elif not node.child_count or kind.endswith(_VERBATIM) or kind == "template_literal_type":
            text = self._text(node)
            if kind.endswith(("int_literal", "float_literal", "integer_literal")):
                text = text.lower()
            if text.strip() or (text and node.is_named and node.parent):
                self._token(text, node)
        else:
            shape.add(f"\0{kind}")
            self._children(node, depth)
            shape.add("\0")

    def _children(self, parent: Node, depth: int) -> None:
        shape, children = self._shape, parent.children
        is_block = parent.type.endswith(BLOCKS + _LISTS)
        end = parent.start_byte
        for child in children:  # a grammar may hide a token from the tree
            if child.start_byte > end and (hidden := self._source[end : child.start_byte].strip()):
                shape.add(hidden.decode(errors="replace").strip(";"), child.start_point[0] + 1)
            end = child.end_byte
        if is_block and self._grammar.unordered:
            children = self._sorted(children)
        for index, child in enumerate(children):
            kind = child.type
            if kind == "," or kind == ";":
                if not self._is_optional(children, index, parent, is_block):
                    shape.add(kind, child.start_point[0] + 1)
            elif not (is_block and child.is_named) or kind.endswith("comment"):
                self._visit(child, depth)
            elif kind != "empty_statement":
                shape.cut()
                shape.add(f"\0{depth}", child.start_point[0] + 1)
                is_same = depth < 2 and self._source[child.start_byte : child.end_byte] in self._same
                if is_same and kind not in self._grammar.unordered:
                    self._token(self._text(child), child)
                else:
                    self._visit(child, depth + 1)
                shape.cut()

    def _is_optional(self, siblings: list[Node], index: int, parent: Node, is_block: bool) -> bool:
        later = (siblings[at] for at in range(index + 1, len(siblings)))
        following = next((node for node in later if not node.type.endswith("comment")), None)
        if siblings[index].type == ";":
            in_loop = parent.type.startswith("for_")
            return self._grammar.optional_semicolons and not in_loop and (is_block or following is None)
        if following and following.type not in _CLOSERS:
            return is_block  # between members, a comma and a semicolon are the same
        # After a hole in an array, or in a tuple of one, the last comma counts.
        is_single = parent.type in ("tuple_pattern", "block_parameters") and parent.child_count == 4
        return siblings[index - 1].type not in (",", "[") and not is_single

    def _sorted(self, children: list[Node]) -> list[Node]:
        """Each run of imports in one order. An attribute stays with its item."""
        done: list[Node] = []
        run: list[list[Node]] = []
        item: list[Node] = []
        for child in children:
            item.append(child)
            if child.type.endswith(("comment", "attribute_item", "\n")):
                continue
            is_import = child.type in self._grammar.unordered and not child.child_by_field_name("body")
            if is_import and not any(b"macro_use" in (node.text or b"") for node in item[:-1]):
                run.append(item)
            else:
                done += [node for each in sorted(run, key=_import_order) for node in each] + item
                run = []
            item = []
        return done + [node for each in sorted(run, key=_import_order) for node in each] + item

    def _comment(self, node: Node) -> None:
        text, (first, last) = text_of(node).rstrip("\n"), span(node)
        is_indented_code = self._indented_count and node.start_point[1] > 0
        key = text.strip() if self._comments_count or is_indented_code else self._shape.directive(text, first)
        if key:
            self._directives.append((key, first, min(last, first + text.count("\n"))))
        else:
            self._shape.comments.append((first, text))


def _import_order(item: list[Node]) -> list[str]:
    return sorted(text_of(item[-1]).translate(_NO_PUNCTUATION).split())
