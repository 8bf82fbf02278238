"""Syntax trees of every language in one plain form, for finding code of the same shape."""

from collections.abc import Iterator
from typing import Literal

from dual_brain_gate.languages.syntax import syntax_of

# variable: stands for any expression. name: a function, attribute or type, which must be the same.
Role = Literal["", "variable", "name", "string", "block"]


class Construct:
    """Equal when the code is, wherever it stands."""

    def __init__(self, label: str, role: Role, children: list["Construct"], line: int) -> None:
        self.label, self.role, self.children, self.line = label, role, children, line
        self.key: int = hash((label, *(child.key for child in children)))

    def walk(self) -> Iterator["Construct"]:
        yield self
        for child in self.children:
            yield from child.walk()


def identifier(name: str, is_called: bool, line: int) -> Construct:
    return Construct(name, "name" if is_called or name[:1].isupper() else "variable", [], line)


def construct_of(path: str, text: str) -> Construct | None:
    try:
        return syntax.construct(text) if (syntax := syntax_of(path)) else None
    except RecursionError:
        return None
