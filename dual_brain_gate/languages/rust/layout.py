"""How Rust tests are laid out: in a file under `tests/`, or in a module of the file that they test."""

import re
import textwrap
from collections.abc import Iterable
from itertools import count

from tree_sitter import Node

from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.joining import Layout, Outline
from dual_brain_gate.languages.rust.style import use_paths
from dual_brain_gate.languages.syntax.trees import name_of, text_of

REVIEW_MODULE = "review_tests"


class RustLayout(Layout):
    imports = r"(use|extern crate)\b"

    def bindings(self, statement: str) -> dict[str, str]:
        if not statement.startswith("use"):
            return super().bindings(statement)
        tree = self.parse(statement).children[0].child_by_field_name("argument")
        paths = [path.removesuffix("::self") for path in use_paths(tree)]
        return {p if p.endswith(("*", " _")) else re.split(r"\W", p)[-1]: f"use {p};" for p in paths}

    def declared(self, node: Node) -> Iterable[str]:
        return [text_of(name)] if (name := node.child_by_field_name("name")) else []


class ModuleLayout(RustLayout):
    """Tests that stand in a source file."""

    def alone(self, test: str, path: str, neighbour: str) -> str:
        """What to append to the file: a module of its own."""
        names = (REVIEW_MODULE if n == 1 else f"{REVIEW_MODULE}_{n}" for n in count(1))
        return self._as_module(test, next(name for name in names if name not in neighbour))

    def outline(self, text: str) -> Outline:
        body = self._test_module(text)
        assert body
        return self.outline_of(text, body.named_children, body.start_point[0] + 1)

    def insertions(self, home: str, test: str) -> list[tuple[int, str]]:
        module = self._as_module(test, "tests")
        if self._test_module(home):
            return super().insertions(home, module)
        return [(len(home.removesuffix("\n").split("\n")), module)]

    def _as_module(self, test: str, name: str) -> str:
        if body := self._test_module(test):
            outside = test.partition(text_of(body.parent))
            rest = re.sub(r"#\[cfg\(test\)\]", "", outside[0]) + outside[2]
            test = f"{rest.strip()}\n{textwrap.dedent(text_of(body)[1:-1]).strip()}"
        test = test.strip() if "use super::*;" in test else f"use super::*;\n\n{test.strip()}"
        return f"\n#[cfg(test)]\nmod {name} {{\n{textwrap.indent(test, '    ')}\n}}\n"

    def _test_module(self, text: str) -> Node | None:
        """The body of the last one."""
        for node in reversed(self.parse(text).named_children):
            is_marked = "cfg(test)" in text_of(node.prev_named_sibling) or name_of(node) == "tests"
            if node.type == "mod_item" and is_marked and (body := node.child_by_field_name("body")):
                return body
        return None


def layout_for(path: str) -> Layout:
    return RustLayout(path) if is_test(path) else ModuleLayout(path)
