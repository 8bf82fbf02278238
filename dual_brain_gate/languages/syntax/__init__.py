"""What source code means, as far as its syntax tells."""

from collections.abc import Callable
from functools import lru_cache

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages.syntax.languages import Definition, Problem, bare, family_of, language_of
from dual_brain_gate.languages.syntax.shape import Shape

__all__ = [
    "Definition",
    "Problem",
    "Shape",
    "bare",
    "changed_definitions",
    "defer_to_python",
    "definitions",
    "definitions_at",
    "enclosing",
    "family_of",
    "inline_tests",
    "language_of",
    "shapes",
    "syntax_error",
]


@lru_cache(maxsize=4096)
def definitions(path: str, text: str) -> tuple[Definition, ...]:
    """Functions and types, outer before inner. Empty for a language that the gate cannot parse."""
    language = language_of(path)
    if language is None:
        return ()
    if language.name == "python":
        from dual_brain_gate.languages.syntax import python

        return python.definitions(text)
    from dual_brain_gate.languages.syntax import grammars

    return grammars.definitions(language, text)


def defer_to_python(find: Callable[[], str]) -> None:
    from dual_brain_gate.languages.syntax import python

    python.defer_to(find)
    definitions.cache_clear()


def changed_definitions(file: FileChange) -> list[Definition]:
    return [each for each in definitions(file.path, file.new_text) if file.touches(each.first, each.last)]


def enclosing(path: str, text: str, line: int) -> Definition | None:
    """The innermost definition around a line."""
    return next((d for d in reversed(definitions(path, text)) if d.first <= line <= d.last), None)


def definitions_at(path: str, text: str, line: int) -> list[Definition]:
    """All those around a line, outer before inner."""
    language = language_of(path)
    if language is None or language.name == "python":
        return [d for d in definitions(path, text) if d.first <= line <= d.last]
    from dual_brain_gate.languages.syntax import grammars

    return grammars.definitions_at(language, text, line)


def inline_tests(path: str, text: str) -> list[tuple[int, int]]:
    """The first and last line of each test, or group of tests, that stands in a source file."""
    language = language_of(path)
    if language is None or not language.test_mark:
        return []
    from dual_brain_gate.languages.syntax import grammars

    return list(grammars.inline_tests(language, text))


def shapes(path: str, old: str, new: str) -> tuple[Shape, Shape] | None:
    """Two versions of a file, to compare with each other. None unless both parse."""
    language = language_of(path)
    try:
        if language is None:
            from dual_brain_gate.languages.syntax import values

            before, after = values.shape_of(path, old), values.shape_of(path, new)
            return (before, after) if before and after else None
        if language.name == "python":
            from dual_brain_gate.languages.syntax import python_shape

            return python_shape.shapes(old, new)
        from dual_brain_gate.languages.syntax import grammar_shape

        return grammar_shape.shapes(language, old, new)
    except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
        return None


def syntax_error(path: str, text: str) -> Problem | None:
    language = language_of(path)
    if language is None:
        return None
    if language.name == "python":
        from dual_brain_gate.languages.syntax import python

        return python.syntax_error(text)
    from dual_brain_gate.languages.syntax import grammars

    return grammars.syntax_error(language, text)
