"""Adding a reviewer's test file to one that exists. Lines are only inserted, and no name is taken twice."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from tree_sitter import Node

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.languages import language_of
from dual_brain_gate.languages.syntax.trees import encode, parse, text_of


class Part(NamedTuple):
    """One statement, with the comments and attributes above it."""

    text: str
    names: tuple[str, ...]  # those that it declares


class Outline(NamedTuple):
    imports: list[str]
    parts: list[Part]
    imports_end: int  # how many lines stand before an added import
    parts_end: int


class Layout:
    """How one language lays out a file of tests."""

    imports = ""  # a regular expression for the start of an import
    header = r"#!"  # one for what may stand before the imports, and is not copied
    affects_all = r"(?!)"  # one for a statement that would change the file's other tests too
    gap = "\n"  # between two statements
    import_line = "{margin}{statement}\n"

    def __init__(self, path: str) -> None:
        self._path = path

    def parse(self, text: str) -> Node:
        language = language_of(self._path)
        assert language
        return parse(language.grammar_for(self._path), text)

    def bindings(self, statement: str) -> dict[str, str]:
        """Each name that an import gives, with an import of that name alone."""
        return {_essence(statement): statement}

    def declared(self, node: Node) -> Iterable[str]:
        named = (each.child_by_field_name("name") for each in (node, *node.named_children))
        return [text_of(name) for name in named if name]

    def is_set_up(self, part: Part) -> bool:
        """Whether a test of its file can count on it without naming it, and cannot in a file of its own."""
        return False

    def alone(self, test: str, path: str, neighbour: str) -> str:
        """The test as it must read at `path`, beside the file that it was meant for."""
        return test

    def outline(self, text: str) -> Outline:
        return self.outline_of(text, self.parse(text).named_children, 0)

    def outline_of(self, text: str, nodes: Sequence[Node], start: int) -> Outline:
        """`start` lines stand before the nodes."""
        lines, imports_end = text.split("\n"), start
        imports: list[str] = []
        parts: list[Part] = []
        for node in nodes:
            end = node.end_point[0] + bool(node.end_point[1])
            if node.type.endswith("comment") or node.type == "attribute_item" or end <= start:
                continue
            if not parts and re.match(self.imports, text_of(node)):
                imports, imports_end = [*imports, text_of(node)], end
            elif not parts and re.match(self.header, text_of(node)):
                imports_end = end
            else:
                parts.append(Part("\n".join(lines[start:end]).strip("\n"), tuple(self.declared(node))))
            start = end
        return Outline(imports, parts, imports_end, start)

    def renamed(self, text: str, old: str, new: str) -> str:
        root, source = self.parse(text), encode(text)

        def replacement(found: re.Match[bytes]) -> bytes:
            token = root.descendant_for_byte_range(*found.span())
            is_name = token and token.type in ("identifier", "type_identifier", "constant")
            return encode(new) if is_name else found[0]

        return re.sub(rb"(?<![\w.])%s\b" % re.escape(encode(old)), replacement, source).decode()

    def insertions(self, home: str, test: str) -> list[tuple[int, str]]:
        """What to insert after how many lines; nothing if the test is there. Raises EditError."""
        theirs = self.outline(home)
        present = {_essence(part.text) for part in theirs.parts}
        ours = self.outline(self._with_free_names(test, home, present))
        added = [part.text for part in ours.parts if _essence(part.text) not in present]
        if any(re.search(self.affects_all, text) for text in added):
            raise EditError("The test's set-up would reach the other tests of its file.")
        if not added:
            return []
        # Where a name means something else already, running the joined file shows whether that will do.
        bound = {name for each in theirs.imports for name in self.bindings(each)}
        bound |= {name for part in theirs.parts for name in part.names}
        imports = []
        for statement in ours.imports:
            missing = [one for name, one in self.bindings(statement).items() if name not in bound]
            imports += [statement] if len(missing) == len(self.bindings(statement)) else missing
        margin = _margin(theirs.parts[-1].text if theirs.parts else added[0])
        code = "".join(f"{self.gap}{_indented(text, margin)}\n" for text in added)
        heading = "".join(self.import_line.format(margin=margin, statement=each) for each in imports)
        return [(theirs.imports_end, heading), (theirs.parts_end, code)]

    def _with_free_names(self, test: str, home: str, present: set[str]) -> str:
        words = set(re.findall(r"\w+", home))
        for position, part in enumerate(self.outline(test).parts):
            for name in words.intersection(part.names):
                for other in (name if n == 1 else numbered(name, n) for n in count(1)):
                    attempt = self.renamed(test, name, other)
                    if other not in words or _essence(self.outline(attempt).parts[position].text) in present:
                        test = attempt
                        break
        return test


def edits_to_join(layout: Layout, path: str, home: str, test: str) -> list[Edit]:
    return inserting(path, home, layout.insertions(_plain(home), _plain(test)))


def inserting(path: str, text: str, insertions: Sequence[tuple[int, str]]) -> list[Edit]:
    """Each edit holds just enough of its neighbourhood to name one place."""
    text, edits = _plain(text), []
    for line, addition in reversed(insertions):
        at = sum(len(each) + 1 for each in text.split("\n")[:line])
        if at > len(text):  # the last line has no ending
            at, addition = len(text), f"\n{addition}"
        first, end, step = at, at, 16
        while (first or end < len(text)) and text.find(old := text[first:end]) != text.rfind(old):
            first, end, step = max(0, at - step), end if first else min(len(text), at + step), step * 2
        if addition:
            edits.append(Edit(path, text[first:end], text[first:at] + addition + text[at:end]))
            text = text[:at] + addition + text[at:]
    return edits


def numbered(name: str, number: int) -> str:
    return f"{name}{'_' * ('_' in name)}{number}"


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").removeprefix("\ufeff")


def _essence(code: str) -> str:
    return "".join(code.replace("'", '"').split()).removesuffix(";")


def _margin(code: str) -> str:
    return code[: len(code) - len(code.lstrip(" \t"))]


def _indented(code: str, margin: str) -> str:
    return code if _margin(code) == margin else textwrap.indent(textwrap.dedent(code), margin)
