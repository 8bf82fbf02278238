"""A changed line, with the function, the neighbours and the imports around it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from dual_brain_gate import syntax
from dual_brain_gate.syntax import Definition, bare
from dual_brain_gate.triage.reading import Reading

_MAX_WIDTH = 2000
_COMMENT_STARTS = ("# ", "// ", "/* ", "/** ", "* ", "/// ", "<!-- ")
_IMPORT_STARTS = ("import ", "from ", "use ")
_IMPORT_WORDS = {"import", "from", "as", "use", "const", "var", "let", "require", "node", "type", "os", "std"}
_HEAD = (
    r"\b(?:def|class|function|func|fun|fn|sub|module|struct)\s+(?:self\.)?(\w+)"
    r"|^[\w\s*&:<>,\[\]]*?\b(\w+)\s*\([^;]*$"
)
_KEYWORDS = {"if", "elif", "for", "foreach", "while", "switch", "catch", "with", "return", "except", "using"}


class Line(NamedTuple):
    path: str
    source: str  # the whole file, on this line's side of the change
    number: int
    code: str
    is_added: bool
    key: str = ""  # in a config file, the keys above the value

    @property
    def text(self) -> str:
        return f"{self.key} {self.code}"

    @property
    def where(self) -> str:
        return f"{self.path}:{self.number}" + ("" if self.is_added else " (removed)")

    def definitions(self) -> list[Definition]:
        return _definitions(self.path, self.source, self.number)

    def names(self) -> list[str]:
        """Of the definitions around it, both dotted and alone."""
        return [name for d in self.definitions() for name in (d.name, bare(d.name))]

    def statement(self) -> str:
        """The lines that open the lists and calls that it is wrapped in, and the conditions it is under."""
        rows = _rows(self.source)
        heads = [rows[number - 1].strip() for number in reversed(_outer_lines(rows, self.number))]
        opening = takewhile(lambda row: row.endswith(("(", "[", "= {", ": {", "({", "=")), heads)
        conditions = (row for row in heads if row.startswith(("if ", "elif ", "} else if ")))
        return "\n".join(row[:400] for row in (*opening, *conditions))

    def nearby(self, reach: int) -> str:
        """The code within reach in its function or, outside one, in its own indented statement."""
        rows, around = _rows(self.source), self.definitions()
        if around and around[-1].kind == "function":
            first, last = around[-1].first, around[-1].last
        else:
            heads = _outer_lines(rows, self.number)
            first, last = heads[0] if heads and not around else self.number, self.number
        near = rows[max(first, self.number - reach) - 1 : min(last, self.number + reach)]
        return "\n".join(row[:_MAX_WIDTH] for row in near if not row.lstrip().startswith(_COMMENT_STARTS))


def changed_lines(reading: Reading) -> list[Line]:
    file, found = reading.file, []
    for path, text, lines, is_added in (
        (file.path, file.new_text, reading.added, True),
        (file.old_path, file.old_text, reading.removed, False),
    ):
        keys = _keys(path, text) if reading.shapes and not syntax.language_of(path) else None
        found += [
            Line(path, text, number, code, is_added, "" if keys is None else keys.get(number) or " ")
            for number, code in lines.items()
            if code.strip()
        ]
    return found


def _keys(path: str, text: str) -> dict[int, str]:
    from dual_brain_gate.syntax import values

    return {entry.line: " ".join(entry.key) for entry in values.entries(path, text) or () if entry.key}


def words_of(text: str) -> set[str]:
    """Each word in lower case, and each pair of neighbours joined by an underscore."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\n", text)]
    return {*words, *map("_".join, pairwise(words))}


def is_import(row: str) -> bool:
    row = row.strip()
    is_go_path = row[:1] == row[-1:] == '"' and " " not in row
    return row.startswith(_IMPORT_STARTS) or "= require(" in row or is_go_path


def imported_names(text: str, modules: Sequence[str]) -> dict[str, str]:
    """The names that the file takes from these modules, each with its module."""
    present = [module for module in modules if module in text]
    names: dict[str, str] = {}
    for row in _rows(text) if present else ():
        row = row.strip()
        words = re.findall(r"\w+", row) if is_import(row) else []
        if module := next((module for module in present if module in words), ""):
            names |= dict.fromkeys((set(words[-1:]) if row[0] == '"' else set(words)) - _IMPORT_WORDS, module)
    return names


@lru_cache(maxsize=8)
def _rows(text: str) -> list[str]:
    return text.split("\n")


@lru_cache(maxsize=256)
def _definitions(path: str, text: str, line: int) -> list[Definition]:
    if syntax.language_of(path) and not syntax.syntax_error(path, text):
        return syntax.definitions_at(path, text, line)
    rows, found, prefix = _rows(text), [], ""
    for first in _outer_lines(rows, line):  # without a parser, indentation tells
        head = re.search(_HEAD, rows[first - 1][:200])
        if head and (name := head[1] or head[2]) not in _KEYWORDS:
            ends = (
                n for n in range(line + 1, len(rows)) if 0 <= _indent(rows[n - 1]) <= _indent(rows[first - 1])
            )
            found.append(
                Definition(
                    prefix + name, "type" if "class " in head[0] else "function", first, next(ends, len(rows))
                )
            )
            prefix += f"{name}."
    return found


def _outer_lines(rows: list[str], line: int) -> list[int]:
    """The lines above that it is indented under, outermost first."""
    found, indent = [], _indent(rows[line - 1])
    for number in range(line - 1, 0, -1):
        if indent <= 0:
            break
        if 0 <= _indent(rows[number - 1]) < indent:
            found.append(number)
            indent = _indent(rows[number - 1])
    return found[::-1]


def _indent(row: str) -> int:
    """-1 for a line that says nothing about nesting."""
    code = row.lstrip()
    return len(row) - len(code) if code.strip() and code[0] not in "#{)" else -1
