"""Names in any language that the gate parses."""

import re
from collections.abc import Collection, Iterable

from dual_brain_gate.languages.base import Export, Occurrence
from dual_brain_gate.languages.syntax import syntax_of


def on_lines(path: str, text: str, lines: Iterable[int]) -> list[Occurrence]:
    wanted = set(lines)
    syntax = syntax_of(path) if wanted else None
    return (
        [found for found in syntax.occurrences(text, sorted(wanted)) if found.line in wanted]
        if syntax
        else []
    )


def called(path: str, text: str, names: Collection[str]) -> list[Occurrence]:
    """Every occurrence of these names."""
    rows = enumerate(text.split("\n"), 1) if names else ()
    lines = (
        line
        for line, row in rows
        if any(name in row for name in names) and any(word in names for word in re.findall(r"[\w$]+", row))
    )
    return [found for found in on_lines(path, text, lines) if found.name in names]


def reaches(declaration: Occurrence, use: Occurrence) -> bool:
    """Scopes are whole functions: coarser than a compiler's, so this errs toward yes."""
    scope = declaration.scope
    return (
        declaration.role != "use"
        and (declaration.name, declaration.member) == (use.name, use.member)
        and (scope is None or scope[0] <= use.line <= scope[1])
    )


def exports(path: str, text: str) -> list[Export]:
    """The public functions and types."""
    return list(syntax.exports(text)) if (syntax := syntax_of(path)) else []
