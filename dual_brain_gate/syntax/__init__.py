"""What source code means, as far as its syntax tells."""

from functools import lru_cache

from dual_brain_gate.syntax.languages import Definition, Problem, language_of

__all__ = ["Definition", "Problem", "definitions", "enclosing", "language_of", "syntax_error"]


@lru_cache(maxsize=256)
def definitions(path: str, text: str) -> tuple[Definition, ...]:
    """Functions and types, outer before inner. Empty for a language that the gate cannot parse."""
    language = language_of(path)
    if language is None:
        return ()
    if language.name == "python":
        from dual_brain_gate.syntax import python

        return python.definitions(text)
    from dual_brain_gate.syntax import grammars

    return grammars.definitions(language, text)


def enclosing(path: str, text: str, line: int) -> Definition | None:
    """The innermost definition around a line."""
    return next((d for d in reversed(definitions(path, text)) if d.first <= line <= d.last), None)


def syntax_error(path: str, text: str) -> Problem | None:
    language = language_of(path)
    if language is None:
        return None
    if language.name == "python":
        from dual_brain_gate.syntax import python

        return python.syntax_error(text)
    from dual_brain_gate.syntax import grammars

    return grammars.syntax_error(language, text)
