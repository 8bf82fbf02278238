"""How a file of Java tests is laid out: imports, then one class that is named after the file."""

import posixpath
from collections.abc import Iterable, Sequence

from tree_sitter import Node

from dual_brain_gate.domain.errors import EditError
from dual_brain_gate.languages.joining import Layout, Outline
from dual_brain_gate.languages.syntax.trees import name_of, parse


class JavaLayout(Layout):
    imports = r"import\b"
    header = r"package\b"
    affects_all = r"(?m)^ {0,4}\t?@(Before|After|Rule|ClassRule|RegisterExtension)"

    def bindings(self, statement: str) -> dict[str, str]:
        name = statement.rstrip("; ").rpartition(".")[2]
        return {statement if name == "*" else name: statement}

    def declared(self, node: Node) -> Iterable[str]:
        return super().declared(node) if node.type == "field_declaration" else [name_of(node)]

    def import_lines(self, imports: Sequence[str], margin: str) -> str:
        return super().import_lines(imports, "")

    def outline(self, text: str) -> Outline:
        found = self._test_class(text)
        if not (body := found and found.child_by_field_name("body")):
            raise EditError("The file of tests has no class.")
        members = self.outline_of(text, body.named_children, body.start_point[0] + 1)
        return super().outline(text)._replace(parts=members.parts, parts_end=members.parts_end)

    def alone(self, test: str, path: str, neighbour: str) -> str:
        found = self._test_class(test)
        stem = posixpath.basename(path).removesuffix(".java")
        return self.renamed(test, name_of(found), stem) if found else test

    def _test_class(self, text: str) -> Node | None:
        classes = [node for node in parse(self._grammar, text).children if node.type == "class_declaration"]
        return next((node for node in classes if "Test" in name_of(node)), classes[0] if classes else None)
