"""Whether a file's change is security-sensitive, by what the changed code does and where it sits."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from dual_brain_gate.config.settings import SecurityRule
from dual_brain_gate.core import paths
from dual_brain_gate.triage import aside, kinds, signals
from dual_brain_gate.triage.reading import Reading
from dual_brain_gate.triage.signals import Signal
from dual_brain_gate.triage.surroundings import Line, changed_lines, imported_names, is_import, words_of

_NEARBY = 6  # lines around a change that are searched for a dangerous call
_MAX_PLACED = 60  # changed lines whose surroundings are examined; a longer change is reviewed for its size
_MAX_WIDTH = 400  # patterns take too long on a minified line
_SENTENCE = r"""(["'`])[^"'`]*?[A-Za-z]{2} [a-z]+ [A-Za-z][^"'`]*\1"""


def reason(reading: Reading, own_rules: Sequence[SecurityRule], closely: bool) -> str:
    """The signal and its line, or "". The weakest signals count only when looking `closely`."""
    file = reading.file
    lines = changed_lines(reading)
    where = lines[0].where if lines else file.path
    if place := signals.place_of(file.path) or signals.place_of(file.old_path):
        return f"{where} is in {place}" if lines else f"{where} is {place}"
    if file.content == "symlink" and file.status != "deleted":
        target = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), file.new_text))
        return "" if target == "." or paths.is_inside(target) else f"{where} links outside the working tree"
    if aside.is_marked(file.new_text) and not aside.is_marked(file.old_text):
        return f"{where} marks the file as generated, which exempts later changes"
    return next(_own(reading, lines, own_rules), "") or next(_built_in(reading, lines, closely), "")


def _own(reading: Reading, lines: list[Line], rules: Sequence[SecurityRule]) -> Iterator[str]:
    file = reading.file
    for rule in rules:
        if rule.paths and not any(paths.matches(path, rule.paths) for path in (file.path, file.old_path)):
            continue
        if not (lines or rule.code or rule.definition):
            yield f"{rule.name} at {file.path}"
        for line in lines:
            fits_code = not rule.code or re.search(rule.code, line.code)
            if fits_code and (
                not rule.definition or any(re.search(rule.definition, n) for n in line.names())
            ):
                yield f"{rule.name} at {line.where}"


def _built_in(reading: Reading, lines: list[Line], closely: bool) -> Iterator[str]:
    path = reading.file.path
    if not lines or kinds.is_decision_record(path):
        return
    lines = [line for line in lines if line.is_added or not is_import(line.code)]
    yield from _in_lines(signals.ALWAYS, lines)
    if not lines or paths.is_test(path) or kinds.is_prose(path):
        return
    yield from _in_lines(signals.SINKS, lines)
    # A message may speak of passwords without handling one.
    lines = [
        line._replace(code=re.sub(_SENTENCE, '""', line.code)) if len(line.code) < _MAX_WIDTH else line
        for line in lines
    ]
    yield from _in_lines(signals.SUBJECTS + signals.OPERATIONS, lines)
    if found := _find(signals.SUBJECTS + signals.SINKS, path.rpartition(".")[0] or path):
        yield f"{found} in the path of {lines[0].where}"
    is_code = not lines[0].key
    if is_code:
        yield from _around(reading, lines[:_MAX_PLACED])
    if is_code and closely:
        yield from _guards(lines)
        yield from _topics(lines)


def _in_lines(table: tuple[Signal, ...], lines: list[Line]) -> Iterator[str]:
    if _find(table, "\n".join(line.text for line in lines)):  # one pass settles most files
        for line in lines:
            if found := _find(table, line.text):
                yield f"{found} at {line.where}"


def _around(reading: Reading, lines: list[Line]) -> Iterator[str]:
    # Of both sides: a change that stops using a module often drops its import too.
    file, modules = reading.file, signals.MODULES.split()
    imported = imported_names(file.old_text, modules) | imported_names(file.new_text, modules)
    for line in lines:
        around = line.definitions()
        name = around[-1].name if around else ""
        if found := _find(signals.SUBJECTS + signals.SINKS + signals.CHECKERS, name):
            yield f"{found} in the name of {name}, around {line.where}"
        if found := _find(signals.SUBJECTS + signals.OPERATIONS, re.sub(_SENTENCE, '""', line.statement())):
            yield f"{found} in the statement around {line.where}"
        near = line.nearby(_NEARBY)
        if found := _find(signals.SINKS, near):
            yield f"{found} next to {line.where}"
        if imported and (used := imported.keys() & re.findall(r"(?<![\w.])\w+", line.nearby(40))):
            yield f"a use of {imported[min(used)]} around {line.where}"
        if "unsafe {" in near:
            yield f"an unsafe block next to {line.where}"


def _guards(lines: list[Line]) -> Iterator[str]:
    for what, marks in (("a guard", signals.REFUSALS), ("quoting", signals.QUOTING)):
        marked = [line for line in lines if any(mark in line.code.lower() for mark in marks)]
        added = [line for line in marked if line.is_added]
        removed = [line for line in marked if not line.is_added]
        if len(added) != len(removed) and len(lines) <= _MAX_PLACED:
            for line in max(added, removed, key=len):
                if _edits_a_function(line, lines):
                    yield f"{what} {'added' if line.is_added else 'removed'} at {line.where}"


def _edits_a_function(line: Line, lines: list[Line]) -> bool:
    """A new function brings its own checks, and one that is deleted takes them along."""
    around = line.definitions()
    heads = {(other.number, other.is_added) for other in lines}
    if not around:  # an indented line may be in a function that has no name
        return line.code[0].isspace()
    return (around[-1].first, line.is_added) not in heads


def _topics(lines: list[Line]) -> Iterator[str]:
    lines = [line for line in lines[:_MAX_PLACED] if _edits_a_function(line, lines) or not line.definitions()]
    added = words_of("\n".join(line.code for line in lines if line.is_added))
    removed = words_of("\n".join(line.code for line in lines if not line.is_added))
    for line in lines:
        words = set() if is_import(line.code) else words_of(line.code)
        is_check = not words.isdisjoint(signals.CHECKS.split()) or "&&" in line.code or "||" in line.code
        if found := _find_words(signals.TOPICS, words if is_check else words & (added ^ removed)):
            yield f"{'a check on ' * is_check}{found} at {line.where}"


@lru_cache(maxsize=256)  # the lines of one function share its name and much of their surroundings
def _find(table: tuple[Signal, ...], text: str) -> str:
    """The first signal in the text, as `name (what fitted)`."""
    lowered = text.lower()
    for signal in table:
        piece = next((piece for piece in signal.texts if piece in lowered), "")
        if (
            piece
            and signal.pattern
            and any(re.search(signal.pattern, row[:_MAX_WIDTH]) for row in lowered.split("\n"))
        ):
            return signal.name
        if piece and not signal.pattern:
            return f"{signal.name} (`{piece.strip() if piece.isascii() else ascii(piece)[1:-1]}`)"
    return _find_words(table, words_of(text))


def _find_words(table: Iterable[Signal], words: set[str]) -> str:
    for signal in table:
        exact, stems = _vocabulary(signal.words)
        if found := words & exact or {word for word in words if word.startswith(stems)}:
            word = min(found, key=lambda word: (len(word), word))
            stem = word if word in exact else next(stem for stem in stems if word.startswith(stem))
            # A long ending might be the rest of a password.
            return f"{signal.name} (`{word if len(word) <= len(stem) + 3 else stem + '...'}`)"
    return ""


@cache
def _vocabulary(words: str) -> tuple[set[str], tuple[str, ...]]:
    listed = words.split()
    return {word for word in listed if word[-1] != "*"}, tuple(
        word[:-1] for word in listed if word[-1] == "*"
    )
