"""Files that stop parsing, in the languages that tree-sitter reads."""

import re
from collections import Counter
from collections.abc import Iterator

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.finders.faults import Fault, syntax_doubt
from dual_brain_gate.languages import syntax
from dual_brain_gate.languages.syntax.languages import Language

_BRACKETS = ("()", "[]", "{}")
_DOUBT = "The gate's grammar rejects some valid code, so let the compiler decide."


def syntax_faults(codebase: Codebase) -> Iterator[Fault]:
    for file in codebase.change.files:
        language = syntax.language_of(file.path)
        if not language or language.name == "python" or file.content != "text" or not file.hunks:
            continue
        problem = syntax.syntax_error(file.path, file.new_text)
        if problem and not syntax.syntax_error(file.old_path, file.old_text):
            doubt = syntax_doubt(file.path) or ("" if _is_beyond_doubt(language, file) else _DOUBT)
            title = f"{file.path} does not parse: {problem.message}"
            yield Fault(file.path, problem.line, "syntax-error", title, doubt)


def _is_beyond_doubt(language: Language, file: FileChange) -> bool:
    """No new syntax explains a conflict marker, or brackets that pair up neither as tokens nor as text."""
    if re.search(r"(?m)^<{7} ", file.new_text) and not re.search(r"(?m)^<{7} ", file.old_text):
        return True
    tokens = _tokens(language, file.new_text)
    return any(
        tokens[left] != tokens[right]
        and file.new_text.count(left) - file.new_text.count(right)
        == tokens[left] - tokens[right] + file.old_text.count(left) - file.old_text.count(right)
        for left, right in map(tuple, _BRACKETS)
    )


def _tokens(language: Language, text: str) -> Counter[str]:
    from dual_brain_gate.languages.syntax import grammars

    counts, pending = Counter[str](), [grammars.parse(language, text)]
    while pending:
        node = pending.pop()
        pending += node.children
        if not (node.is_named or node.is_missing):
            counts.update(node.type)  # by character: `${` and `#[` open a bracket too
    return counts
