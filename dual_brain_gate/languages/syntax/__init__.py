"""What source code means, as far as its syntax tells."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages import family_of, language_of
from dual_brain_gate.languages.base import Call, Construct, Definition, Export, Occurrence, Problem, Syntax
from dual_brain_gate.languages.syntax.shape import Shape

__all__ = ["Definition", "Problem", "Shape", "family_of", "language_of"]


def syntax_of(path: str) -> Syntax | None:
    language = language_of(path)
    return language.syntax(path) if language else None


def syntax_error(path: str, text: str) -> Problem | None:
    return syntax.syntax_error(text) if (syntax := syntax_of(path)) else None


@lru_cache(maxsize=4096)
def definitions(path: str, text: str) -> tuple[Definition, ...]:
    """Functions and types, outer before inner. Empty for a language that the gate cannot parse."""
    return tuple(syntax.definitions(text)) if (syntax := syntax_of(path)) else ()


def definitions_at(path: str, text: str, line: int) -> list[Definition]:
    """All those around a line, outer before inner."""
    return list(syntax.definitions(text, line)) if (syntax := syntax_of(path)) else []


def constants(path: str, text: str, name: str) -> list[Definition]:
    """The statements outside any function that give this name a value."""
    return list(dict.fromkeys(syntax.constants(text, name))) if (syntax := syntax_of(path)) else []


def calls(path: str, text: str, name: str) -> list[Call]:
    """Of anything by this name, in code: none in a comment or a string."""
    return sorted(syntax.calls(text, name)) if (syntax := syntax_of(path)) else []


def changed_definitions(file: FileChange) -> list[Definition]:
    return [each for each in definitions(file.path, file.new_text) if file.touches(each.first, each.last)]


def enclosing(path: str, text: str, line: int) -> Definition | None:
    """The innermost definition around a line."""
    return next((d for d in reversed(definitions(path, text)) if d.first <= line <= d.last), None)


def inline_tests(path: str, text: str) -> list[tuple[int, int]]:
    """The first and last line of each test, or group of tests, that stands in a source file."""
    return list(syntax.inline_tests(text)) if (syntax := syntax_of(path)) else []


def exports(path: str, text: str) -> list[Export]:
    """The public functions and types."""
    return list(syntax.exports(text)) if (syntax := syntax_of(path)) else []


def names_on(path: str, text: str, lines: Iterable[int]) -> list[Occurrence]:
    if not (wanted := set(lines)) or not (syntax := syntax_of(path)):
        return []
    return [found for found in syntax.occurrences(text, sorted(wanted)) if found.line in wanted]


def occurrences(path: str, text: str, names: Collection[str]) -> list[Occurrence]:
    rows = ((n, row) for n, row in enumerate(text.split("\n"), 1) if any(name in row for name in names))
    lines = (n for n, row in rows if any(word in names for word in re.findall(r"[\w$]+", row)))
    return [found for found in names_on(path, text, lines) if found.name in names] if names else []


def construct_of(path: str, text: str) -> Construct | None:
    try:
        return syntax.construct(text) if (syntax := syntax_of(path)) else None
    except RecursionError:
        return None


def shapes(path: str, old: str, new: str) -> tuple[Shape, Shape] | None:
    """Two versions of a file, to compare with each other. None unless both parse."""
    try:
        if syntax := syntax_of(path):
            return syntax.shapes(old, new)
        from dual_brain_gate.languages.syntax import values

        before, after = values.shape_of(path, old), values.shape_of(path, new)
        return (before, after) if before and after else None
    except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
        return None


def bare(name: str) -> str:
    """`total`, of `Cart.total`."""
    return name.rpartition(".")[2]
