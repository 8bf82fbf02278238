"""JSON, YAML, TOML and INI files, as the values that they hold."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from dual_brain_gate.languages.syntax.shape import Shape

ITEM = "[]"  # in a key, stands for any position in a list
_ORDERED = {"exports", "imports"}  # in package.json, the first key that fits wins
_MAX_ENTRIES = 200_000  # YAML's aliases can multiply a small file without end
_COMMENT = r"""(?:^|\s)(#[^"']*$|^#.*|^;.*|^//.*)"""
_JSON_EXTRAS = r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*[\s\S]*?\*/|,(?=\s*[\]}])'


class Entry(NamedTuple):
    key: tuple[str, ...]
    value: str  # with its type: a string is in quotes
    line: int
    last: int


def is_data(path: str) -> bool:
    return _reader(path) is not None


@lru_cache(maxsize=64)
def entries(path: str, text: str) -> tuple[Entry, ...] | None:
    """Every plain value, in an order that ignores the order of keys. None if the file does not parse."""
    if not (read := _reader(path)):
        return None
    try:
        found = tuple(islice(read(text.removeprefix("\ufeff")), _MAX_ENTRIES + 1))
    except (ValueError, RecursionError):
        return None
    return found if len(found) <= _MAX_ENTRIES else None


def shape_of(path: str, text: str) -> Shape | None:
    found = entries(path, text)
    if found is None:
        return None
    shape = Shape(text)
    for entry in found:
        shape.add(repr((entry.key, entry.value)), entry.line, entry.last)
        shape.cut()
    spans = {line for entry in found for line in range(entry.line + 1, entry.last)}
    for line, row in enumerate(text.split("\n"), 1):
        if line not in spans and (comment := re.search(_COMMENT, row.strip())):
            if key := shape.directive(comment[1], line):
                shape.add(key, line)
                shape.cut()
            else:
                shape.comments.append((line, comment[1]))
    return shape


def _reader(path: str) -> Callable[[str], Iterable[Entry]] | None:
    name = path.rpartition("/")[2]
    if name.endswith((".json", ".jsonc")):
        return lambda text: _Locator(text).flatten(_load_json(text, _unique), ())
    if name.endswith((".yaml", ".yml")):
        return _yaml
    if name.endswith(".toml") or name == "Pipfile":
        return lambda text: _Locator(text).flatten(_load_toml(text), ())
    is_ini = name.endswith((".ini", ".cfg", ".properties", ".editorconfig", ".flake8", ".coveragerc"))
    return _ini if is_ini else None


def settings_in(path: str, text: str) -> dict[str, Any]:
    """A manifest or config in JSON or TOML. Empty where it is malformed."""
    try:
        value = (_load_toml if path.endswith(".toml") else _load_json)(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _load_json(text: str, build: Callable[[list[tuple[str, Any]]], dict[str, Any]] = dict) -> Any:
    import json

    try:
        return json.loads(text, object_pairs_hook=build)
    except json.JSONDecodeError:
        # tsconfig.json and its kind allow comments and trailing commas, also a comma before a comment.
        plain = re.sub(_JSON_EXTRAS, r"\1", re.sub(_JSON_EXTRAS, r"\1", text))
        return json.loads(plain, object_pairs_hook=build)


def _load_toml(text: str) -> Any:
    import tomllib

    return tomllib.loads(text)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated, and parsers differ on which one wins")
    return dict(pairs)


class _Locator:
    """These parsers give no positions, so each key and value is looked for after the one before."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line = text, 0, 1

    def flatten(self, value: Any, key: tuple[str, ...]) -> list[Entry]:
        if isinstance(value, dict) and value:
            groups = {}
            for name, item in value.items():
                self._seek(name)
                groups[name] = self.flatten(item, (*key, name))
            names = groups if _ORDERED.intersection(key) else sorted(groups)
            return [entry for name in names for entry in groups[name]]
        if isinstance(value, list) and value:
            return [entry for item in value for entry in _item(self.flatten(item, (*key, ITEM)), item)]
        text = value if isinstance(value, str) else str(value).lower()
        self._seek(text.strip().split("\n")[0].split('"')[0].split("\\")[0])
        last = self._line + text.count("\n")
        return [Entry(key, f'"{text}"' if isinstance(value, str) else text, self._line, last)]

    def _seek(self, needle: str) -> None:
        at = self._text.find(needle, self._at, self._at + 20_000)
        while at >= 0 and self._text[max(0, at - 200) : at + 1].rpartition("\n")[2].lstrip()[:1] == "#":
            at = self._text.find(needle, at + 1, self._at + 20_000)
        if at >= 0:
            self._line += self._text.count("\n", self._at, at)
            self._at = at + len(needle)


def _item(found: list[Entry], item: object) -> list[Entry]:
    """An item that holds several values ends with a mark, or [[1], [2]] would equal [[1, 2]]."""
    if not isinstance(item, dict | list):
        return found
    line = max(entry.line for entry in found)
    return [*found, Entry((), f"end of {len(found)}", line, line)]


def _yaml(text: str) -> Iterator[Entry]:
    import yaml

    def flatten(node: Any, key: tuple[str, ...]) -> Iterator[Entry]:
        line = node.start_mark.line + 1
        if not node.tag.startswith("tag:yaml.org"):
            yield Entry(key, node.tag, line, line)
        if isinstance(node, yaml.ScalarNode):
            # Its spelling is kept: `3.10` is not `3.1`, nor `no` `false`, to every program that reads it.
            value = f'"{node.value}"' if node.tag.endswith(":str") else f"{node.value or 'null'}"
            yield Entry(key, value, line, node.end_mark.line + bool(node.end_mark.column))
        elif not node.value:
            yield Entry(key, node.id, line, line)
        elif isinstance(node, yaml.MappingNode):
            for name, item in sorted(node.value, key=lambda pair: str(pair[0].value)):
                yield from flatten(item, (*key, str(name.value)))
        else:
            for item in node.value:
                yield from flatten(item, (*key, ITEM))
                if not isinstance(item, yaml.ScalarNode):
                    yield Entry((), f"end of {len(key)}", item.start_mark.line + 1, 0)

    try:
        documents = list(yaml.compose_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
    for number, document in enumerate(documents):
        yield from [Entry((), "---", document.start_mark.line + 1, 0)] if number else []
        yield from flatten(document, ())


def _ini(text: str) -> Iterator[Entry]:
    """Line by line, since its dialects differ. An indented line is an item of the key above."""
    section: tuple[str, ...] = ()
    key = section
    for line, row in enumerate(text.split("\n"), 1):
        value = row.strip()
        if not value or value[0] in "#;":
            continue
        if row.startswith("["):
            key = section = (value.strip("[]"),)
            yield Entry(section, "section", line, line)
        elif row[0] not in " \t" and (pair := re.fullmatch(r"([^=:]+?)\s*[=:]\s*(.*)", value)):
            key = (*section, pair[1])
            yield Entry(key, f'"{pair[2]}"', line, line)
        else:
            yield Entry((*key, ITEM) if row[0] in " \t" else (*section, value), f'"{value}"', line, line)
