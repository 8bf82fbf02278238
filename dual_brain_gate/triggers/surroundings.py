"""A changed line: its tokens, and the function and the neighbours around it."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.syntax import Definition, bare, values
from dual_brain_gate.triggers.reading import Reading

_COMMENT_STARTS = ("# ", "// ", "/* ", "/** ", "* ", "/// ", "<!-- ")
_COMMENT_LINE = r"\s*(?:(?:#|//+) .*|(?:/\*+|\*) [@\w]+ +[\w$](?:(?!\*/).)*(?:\*/)?\s*)"
_IMPORT_STARTS = ("import ", "from ", "#include ")
_C_SUFFIXES = (".c", ".h", ".cc", ".cpp", ".hpp", ".m")
_HEAD = (
    r"\b(?:def|class|function|func|fun|fn|sub|module|struct)\s+(?:self\.)?(\w+)"
    r"|^[\w\s*&:<>,\[\]]*?\b(\w+)\s*\([^;]*$"
)
_KEYWORDS = {"if", "elif", "for", "foreach", "while", "switch", "catch", "with", "return", "except", "using"}
Tokens = tuple[str, ...]
MAX_WIDTH = 1000  # patterns take too long on a minified line
_MARKUP = (".html", ".erb", ".twig", ".tpl", ".phtml", ".jinja", ".j2", ".vue", ".hbs", ".ejs")
_COMMENT = (
    r"^\s*(--|#+|[<=>|]{7})(\s.*)?$|^\s*(//|\* +[\w@]+[,:]? [\w$]).*"
    r"|\s(#|//) [^\"']*$|/\*\*?\s.*?(\*/|$)|<!--.*?(-->|$)"
)
_TEXT = r"""(^|>)[^<>{}()=%$@]+(?=<|$)|\b(class|style)="[^"<{]*\""""
_TOKEN = (
    r"""'[\w ./:*!?-]*'|'\$|<%[=-]*|\{\{+|\{!!|[#$]\{|%#?[a-z]\b|!r\b"""
    r"|[=!]==?|[<>]=|[=!]~|&&|\|\|| [<>?] |\w+|\S"
)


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

    @property
    def is_comment(self) -> bool:
        """In a language with no parser. Elsewhere, comments have been taken out."""
        return not syntax.language_of(self.path) and re.fullmatch(_COMMENT_LINE, self.code) is not None

    def definitions(self) -> list[Definition]:
        return _definitions(self.path, self.source, self.number)

    def names(self) -> list[str]:
        """Of the definitions around it, both dotted and alone."""
        return [name for d in self.definitions() for name in (d.name, bare(d.name))]

    def is_item(self) -> bool:
        """Whether it is an entry of a list, or an argument, on a line of its own."""
        rows, code = _rows(self.source), self.code.strip()
        head = "".join(rows[number - 1].rstrip() for number in _outer_lines(rows, self.number)[-1:])
        return code.startswith("- ") or code.endswith(",") or head.endswith(("(", "[", ","))

    def place(self) -> tuple[int, int]:
        return self.number, len(_outer_lines(_rows(self.source), self.number))

    def nearby(self, reach: int) -> str:
        """The code within reach in its function or, outside one, above it."""
        rows, functions = _rows(self.source), [d for d in self.definitions() if d.kind == "function"]
        first, last = (
            (functions[-1].first, functions[-1].last or len(rows)) if functions else (1, self.number)
        )
        near = rows[max(first, self.number - reach) - 1 : min(last, self.number + reach)]
        return "\n".join(row[:MAX_WIDTH] for row in near if not row.lstrip().startswith(_COMMENT_STARTS))


def changed_lines(reading: Reading) -> list[Line]:
    file, found = reading.file, []
    for path, text, lines, is_added in (
        (file.path, file.new_text, reading.added, True),
        (file.old_path, file.old_text, reading.removed, False),
    ):
        keys = _keys(path, text) if reading.shapes and not syntax.language_of(path) else None
        if path.endswith(_C_SUFFIXES):  # `# define` is no comment
            lines = {number: re.sub(r"^\s*#\s+", "#", code) for number, code in lines.items()}
        found += [
            Line(path, text, number, code, is_added, "" if keys is None else keys.get(number) or " ")
            for number, code in lines.items()
            if code.strip()
        ]
    return found


def _keys(path: str, text: str) -> dict[int, str]:
    return {entry.line: " ".join(entry.key) for entry in values.entries(path, text) or () if entry.key}


def words_of(text: str) -> set[str]:
    """Each word in lower case, and each pair of neighbours joined by an underscore."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\n", text)]
    return {*words, *map("_".join, pairwise(words))}


def is_import(row: str) -> bool:
    is_use = re.match(r"use .*[;{]\s*$", row)  # not Ruby's middleware, nor a trait in a PHP class
    row = row.strip()
    is_go_path = row[:1] == row[-1:] == '"' and " " not in row
    return row.startswith(_IMPORT_STARTS) or "= require(" in row or is_go_path or bool(is_use)


@lru_cache(maxsize=8)
def _rows(text: str) -> list[str]:
    return text.split("\n")


@lru_cache(maxsize=256)
def _definitions(path: str, text: str, line: int) -> list[Definition]:
    if syntax.language_of(path) and not syntax.syntax_error(path, text):
        return syntax.definitions_at(path, text, line)
    rows, names, found = _rows(text), [], []
    for first in _outer_lines(rows, line):  # without a parser, indentation tells where one starts
        head = re.search(_HEAD, rows[first - 1][:200])
        if head and (name := head[1] or head[2]) not in _KEYWORDS:
            names.append(name)
            found.append(Definition(".".join(names), "type" if "class " in head[0] else "function", first, 0))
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


def tokens(path: str, code: str) -> Tokens:
    code = re.sub(_COMMENT, "", code)
    code = re.sub(_TEXT, r"\1", code) if path.endswith(_MARKUP) else code
    return tuple(re.findall(_TOKEN, without_sentences(code).replace('"', "'")))


def without_sentences(code: str) -> str:
    """A message may speak of passwords without handling one. Only its placeholders are code."""

    def kept(string: re.Match[str]) -> str:
        is_sentence = re.search(r"[A-Za-z]{2} [a-z]+ [A-Za-z]", string[0]) and "=" not in string[0]
        return " ".join(["''", *re.findall(r"\{.*?\}|%#?\w", string[0])]) if is_sentence else string[0]

    return re.sub(r"""(["'`])(\\.|[^\\])*?\1""", kept, code) if len(code) <= MAX_WIDTH else code


def is_name(token: str) -> bool:
    """Or a mark that says how a value is escaped or anchored: `%q`, `<%=`, `{{`, `^`, a shell's `"$`."""
    is_mark = len(token) > 1 and token.startswith(("%", "<%", "{", "'$", "#{", "!r"))
    return token.isidentifier() or is_mark or token in ("\\", "^")


def is_value(token: str) -> bool:
    return token[0].isdigit() or (len(token) > 1 and token[0] == token[-1] == "'")
