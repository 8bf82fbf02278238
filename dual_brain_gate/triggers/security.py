"""Whether a file's change is security-sensitive, by what the changed code does and where it sits."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.settings import SecurityRule
from dual_brain_gate.languages import is_test
from dual_brain_gate.triggers import aside, kinds, signals
from dual_brain_gate.triggers.reading import Reading, by_lines
from dual_brain_gate.triggers.signals import Signal
from dual_brain_gate.triggers.surroundings import Line, changed_lines, is_import, without_sentences, words_of

_NEARBY = 6  # lines around a change that are searched for a dangerous call
_MAX_PLACED = 60  # changed lines whose surroundings are examined; a longer change is reviewed for its size
_MAX_WIDTH = 400  # patterns take too long on a minified line
_ACTION = r"""([ -]*uses: ['"]?[\w./-]+)@(?:[0-9a-f]{40}|v?(\d{1,4}(?:\.\d{1,4})*))['"]?\s*(?:#.*)?"""


def reason(reading: Reading, own_rules: Sequence[SecurityRule]) -> str:
    """The signal and its line, or nothing."""
    lines = changed_lines(reading)
    if _bumps_actions(reading):
        return next(_own(reading, lines, own_rules), "")
    found = _by_file(reading, lines, own_rules)
    return found if found or reading.file.content == "symlink" else next(_built_in(reading, lines), "")


def is_telling(file: FileChange, own_rules: Sequence[SecurityRule]) -> bool:
    """Whether a file is security-sensitive by more than a stray word."""
    reading = by_lines(file)
    lines = changed_lines(reading)
    texts = [file.path, *(without_sentences(line.code[:_MAX_WIDTH]) for line in lines)]
    texts += (name for line in lines[:_MAX_PLACED] for name in line.names()[-1:])
    nearby = "\n".join(line.nearby(_NEARBY) for line in lines[:_MAX_PLACED])
    found = _by_file(reading, lines, own_rules) or _find(signals.TELLING, "\n".join(texts))
    return bool(found or _find(signals.TELLING_SINKS, nearby))


def _by_file(reading: Reading, lines: list[Line], own_rules: Sequence[SecurityRule]) -> str:
    file = reading.file
    where = lines[0].where if lines else file.path
    if place := kinds.sensitive_place(file.path) or kinds.sensitive_place(file.old_path):
        return f"{where} is in {place}" if lines else f"{where} is {place}"
    if file.content == "symlink" and file.status != "deleted":
        target = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), file.new_text))
        return "" if target == "." or paths.is_inside(target) else f"{where} links outside the working tree"
    if aside.is_marked(file.new_text) and not aside.is_marked(file.old_text):
        return f"{where} marks the file as generated, which exempts later changes"
    return next(_own(reading, lines, own_rules), "")


def _bumps_actions(reading: Reading) -> bool:
    """A workflow's actions move from hash to hash, or to a later tag."""
    old, new = ([_action(row) for row in side.values()] for side in (reading.removed, reading.added))
    is_bump = reading.file.path == reading.file.old_path and 0 < len(old) == len(new)
    return is_bump and all(
        name and name == new_name and bool(tag) == bool(new_tag) and tag <= new_tag
        for (name, tag), (new_name, new_tag) in zip(old, new, strict=True)
    )


def _action(row: str) -> tuple[str, list[int]]:
    used = re.fullmatch(_ACTION, row)
    return (used[1], [*map(int, re.findall(r"\d+", used[2] or ""))]) if used else ("", [])


def _own(reading: Reading, lines: list[Line], rules: Sequence[SecurityRule]) -> Iterator[str]:
    file = reading.file
    for rule in rules:
        if rule.paths and not any(paths.matches(path, rule.paths) for path in (file.path, file.old_path)):
            continue
        if not (lines or rule.code or rule.definition):
            yield f"{rule.name} at {file.path}"
        for line in lines:
            fits_code = not rule.code or re.search(rule.code, line.code)
            fits_name = not rule.definition or any(re.search(rule.definition, n) for n in line.names())
            if fits_code and fits_name:
                yield f"{rule.name} at {line.where}"


def _built_in(reading: Reading, lines: list[Line]) -> Iterator[str]:
    path = reading.file.path
    if not lines or kinds.is_decision_record(path):
        return
    lines = [line for line in lines if line.is_added or not is_import(line.code)]
    yield from _in_lines(signals.ALWAYS, lines)
    if not lines or is_test(path) or kinds.is_prose(path):
        return
    if kinds.is_inert(path):  # a package or a style may be called anything
        yield from _in_lines(signals.SWITCHES, lines)
        return
    if not (lines := [line for line in lines if not line.is_comment]):
        return
    yield from _in_lines(signals.SINKS, lines)
    lines = [line._replace(code=without_sentences(line.code)) for line in lines]
    yield from _in_lines(signals.SUBJECTS + signals.OPERATIONS, lines)
    if found := _find(signals.SUBJECTS + signals.SINKS, path.rpartition(".")[0] or path):
        yield f"{found} in the path of {lines[0].where}"
    if not lines[0].key:
        yield from _around(lines[:_MAX_PLACED])


def _in_lines(table: tuple[Signal, ...], lines: list[Line]) -> Iterator[str]:
    if _find(table, "\n".join(line.text for line in lines)):  # one pass settles most files
        for line in lines:
            if found := _find(table, line.text):
                yield f"{found} at {line.where}"


def _around(lines: list[Line]) -> Iterator[str]:
    for line in lines:
        name = "".join(definition.name for definition in line.definitions()[-1:])
        if found := _find(signals.SUBJECTS + signals.SINKS, name):
            yield f"{found} in the name of {name}, around {line.where}"
        if found := _find(signals.SINKS, line.nearby(_NEARBY)):
            yield f"{found} next to {line.where}"


@lru_cache(maxsize=256)  # the lines of one function share its name and much of their surroundings
def _find(table: tuple[Signal, ...], text: str) -> str:
    """The first signal in the text, as `name (what fitted)`."""
    lowered = text.lower()
    for signal in table:
        if not (piece := next((piece for piece in signal.texts if piece in lowered), "")):
            continue
        if not signal.pattern:
            return f"{signal.name} (`{piece.strip() if piece.isascii() else ascii(piece)[1:-1]}`)"
        if any(re.search(signal.pattern, row[:_MAX_WIDTH]) for row in lowered.split("\n")):
            return signal.name
    words = words_of(text)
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
    return set(listed), tuple(word[:-1] for word in listed if word[-1] == "*")
