"""Whether a small edit takes something away or lets more through, told from its tokens in any language."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from dual_brain_gate.languages import is_test
from dual_brain_gate.triggers import kinds, signals
from dual_brain_gate.triggers.reading import Reading
from dual_brain_gate.triggers.surroundings import (
    MAX_WIDTH,
    Line,
    Tokens,
    changed_lines,
    is_import,
    is_name,
    is_value,
    tokens,
    words_of,
)

_BRANCHES = {"if", "elif", "elsif", "elseif", "else"}
_JOINS = {"and", "or", "AND", "OR", "&&", "||"}
_TESTS = {
    *("if", "elif", "elsif", "elseif", "unless", "while", "until", "assert", "WHERE"),
    *("==", "!=", "===", "!==", "<=", ">=", " < ", " > ", "=~", "!~", " ? ", "!", "not"),
}
_EXITS = {"return", "raise", "throw", "break", "continue", "goto"}
_SWITCHES = {"true", "false", "True", "False"}
_PRINTS = {"print", "println", "puts", "console", "debugger", "breakpoint", "dbg"}
# No check is lost with one of these: they declare, loop or collect.
_PLAIN = {
    *("var", "let", "const", "def", "function", "new", "self", "this", "pass", "end", "do", "for", "in"),
    *("range", "yield", "append", "extend", "push", "map", "list", "format"),
}


class Loosening(NamedTuple):
    reason: str
    is_plain: bool = False  # nothing took the place of what went; otherwise it may be a rewrite


class _Side:
    def __init__(self, lines: list[Line]) -> None:
        self.lines = {line: words for line in lines if (words := tokens(line.path, line.code))}
        self.tokens = [token for words in self.lines.values() for token in words]
        self.count = Counter(self.tokens)
        self.only: Counter[str] = Counter()  # the tokens that the other side lacks
        heads = (re.match(r"\s*(?:\w+ )?\$?(\w+)(?: :?= | in )", line.code) for line in lines)
        self.variables = {head[1] for head in heads if head}


def found(reading: Reading, only_values: bool) -> Loosening | None:
    """With `only_values`, the edit is known to change values in a config file and nothing else."""
    file, lines = reading.file, changed_lines(reading)
    if file.status == "added" or is_test(file.path) or kinds.holds_no_check(file.path):
        return None
    if wide := [line for line in lines if len(line.code) > MAX_WIDTH]:
        return Loosening(f"{wide[0].where} is too long to judge")
    lines = [line for line in lines if not is_import(line.code) and not _comes_or_goes_whole(line, lines)]
    old, new = (_Side([line for line in lines if line.is_added == side]) for side in (False, True))
    is_rewrapped = old.tokens == new.tokens and len(old.lines) != len(new.lines)
    is_debris = not new.lines and all(words[0] in _PRINTS for words in old.lines.values())
    if is_rewrapped or is_debris or _is_rename(old, new):
        return None
    old.only, new.only = old.count - new.count, new.count - old.count
    if reading.shapes:  # of a statement that is also wrapped anew, only some lines count
        before, after = (Counter(shape.code()) for shape in reading.shapes)
        gone, come = (_count(file.path, rows) for rows in (before - after, after - before))
        old.only, new.only = gone - come, come - gone
    rules = (_lists,) if only_values else (_lists, _conditions, _losses, _gains, _moves)
    shapes = (shape for rule in rules for shape in rule(old, new))
    return max(shapes, key=lambda shape: shape.is_plain, default=None)


def _count(path: str, rows: Counter[str]) -> Counter[str]:
    return Counter(token for row in rows.elements() for token in tokens(path, row[:MAX_WIDTH]))


def _items(count: Counter[str]) -> int:
    return sum(is_name(token) or is_value(token) for token in count.elements())


def _comes_or_goes_whole(line: Line, lines: list[Line]) -> bool:
    """A function brings its own checks and takes them along. But a method may override another."""
    changed = {other.number for other in lines if other.is_added == line.is_added}
    others = {name for other in lines if other.is_added != line.is_added for name in other.names()}
    return any(
        {d.first, d.last or d.first} <= changed and d.name not in others for d in line.definitions()[:1]
    )


def _is_rename(old: _Side, new: _Side) -> bool:
    """One variable gets another name wherever it stands, in a language with no parser to tell."""
    swaps = Counter((was, now) for was, now in zip(old.tokens, new.tokens, strict=False) if was != now)
    if len(old.tokens) != len(new.tokens) or len(swaps) != 1 or swaps.total() == 1:
        return False
    was, now = min(swaps)
    return was in old.variables and was not in new.count and now not in old.count


def _lists(old: _Side, new: _Side) -> Iterator[Loosening]:
    lost, gained = old.only, new.only
    for line, words in new.lines.items():
        if old.lines and any(is_value(t) and ("*" in t or "__all__" in t) and t in gained for t in words):
            yield Loosening(f"a wildcard lets more through at {line.where}", True)
        elif "[" in lost and any(map(is_value, lost)):
            yield Loosening(f"a list is replaced at {line.where}", True)
        elif _items(gained) <= _items(lost):
            continue
        elif ("," in gained and "(" not in gained) or (len(new.lines) > len(old.lines) and line.is_item()):
            yield Loosening(f"a list grows at {line.where}")
    for line in old.lines:
        if line.key and ("," in lost or len(new.lines) < len(old.lines)):
            yield Loosening(f"a list shrinks at {line.where}")


def _terms(side: _Side) -> dict[Tokens, Line]:
    """The parts of each condition, and the `and` or `or` between them."""
    terms: dict[Tokens, Line] = {}
    for line, words in side.lines.items():
        if not (_JOINS | _TESTS).isdisjoint(words):
            term: list[str] = []
            for word in (*words, "and"):
                if word in _JOINS:
                    terms[tuple(term)], term = line, []
                elif word not in {*_BRANCHES, *"(){}:;"}:
                    term.append(word)
            terms |= {(word,): line for word in _JOINS.intersection(words)}
    return {term: line for term, line in terms.items() if term}


def _conditions(old: _Side, new: _Side) -> Iterator[Loosening]:
    before, after = _terms(old), _terms(new)
    gone = [line for term, line in before.items() if term not in after]
    come = [line for term, line in after.items() if term not in before]
    if gone:
        yield Loosening(f"a check is {'changed' if come else 'dropped'} at {gone[0].where}", not come)
    elif come:
        yield Loosening(f"a check is added or extended at {come[0].where}")


def _losses(old: _Side, new: _Side) -> Iterator[Loosening]:
    lost, gained = old.only, new.only
    gone = set(filter(is_name, lost)) - _PLAIN - _PRINTS - _BRANCHES - old.variables
    if sum(map(is_value, lost.elements())) > sum(map(is_value, gained.elements())):
        gone.update(filter(is_value, lost))
    is_replaced = any(is_name(token) or is_value(token) for token in gained.keys() - _PLAIN)
    for line, words in old.lines.items():
        if not gone.isdisjoint(words):
            what = "replaced" if is_replaced else "dropped"
            is_plain = not is_replaced and any(map(is_name, gone))
            yield Loosening(f"a call, an argument or a value is {what} at {line.where}", is_plain)


def _gains(old: _Side, new: _Side) -> Iterator[Loosening]:
    """What can get around the checks that stay."""
    gained = new.only
    for line, words in new.lines.items():
        if (_EXITS | _SWITCHES | {"@"}).intersection(words, gained):
            yield Loosening(f"an exit, a switch or a decorator is added at {line.where}")
        elif gained and (topics := words_of(" ".join(words)).intersection(signals.TOPICS.split())):
            yield Loosening(f"an edit about `{min(topics)}` at {line.where}")


def _moves(old: _Side, new: _Side) -> Iterator[Loosening]:
    """A check that runs later, or outside its block, may no longer hold."""
    for was, words in old.lines.items():
        for now in (line for line in new.lines if new.lines[line] == words and any(map(is_name, words))):
            if was.place() != now.place():
                yield Loosening(f"a statement is moved to {now.where}")
