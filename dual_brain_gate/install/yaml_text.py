"""Editing YAML as text, so that its comments and layout stay. An edit that does not fit raises ValueError."""

from collections.abc import Sequence
from typing import Any

import yaml


def append(text: str, keys: Sequence[str], lines: Sequence[str]) -> str:
    """Adds to the end of the list or mapping under these keys, which are made if they are missing."""
    before, node, missing, indent = load(text), yaml.compose(text), list(keys), 0
    expected = _merged(before, load("\n".join([*_nested(keys, lines), ""])))
    while missing and (pair := _pair(node, missing[0])):
        node, indent, missing = pair[1], pair[0].start_mark.column + 2, missing[1:]
    if node is None:
        position = len(text)
    elif node.value:
        indent, position = node.start_mark.column, _line_end(text, end_of(node))
    else:  # `key:` or `key: []`
        head = text[: node.start_mark.index].rstrip(" ")
        text = head + text[node.end_mark.index :]
        position = _line_end(text, len(head))
    newline = "\r\n" if "\r\n" in text else "\n"
    added = "".join(" " * indent + line + newline for line in _nested(missing, lines))
    unended = newline * (text[:position][-1:] not in ("", "\n"))
    return _checked(text[:position] + unended + added + text[position:], expected)


def remove(text: str, path: Sequence[str | int]) -> str:
    """Takes out one entry, and each level above it that would be left empty."""
    expected = load(text)
    data, node = expected, yaml.compose(text)
    cut = None
    for step in path:
        if node is None:
            raise ValueError("the file is empty")
        first, value = (node.value[step],) * 2 if isinstance(step, int) else _pair(node, step) or (None, None)
        if first is None or value is None:
            raise ValueError(f"{step} is not written out")
        if cut is None or len(data) > 1:
            cut = data, step, first, value
        data, node = data[step], value
    assert cut
    data, step, first, value = cut
    del data[step]
    start = text.rfind("\n", 0, first.start_mark.index) + 1
    return _checked(text[:start] + text[_line_end(text, end_of(value)) :], expected)


def load(text: str) -> Any:
    try:
        return yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None


def end_of(node: yaml.Node) -> int:
    """A block's own end lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _pair(node: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.Node] | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((pair for pair in pairs if pair[0].value == key), None)


def _nested(keys: Sequence[str], lines: Sequence[str]) -> list[str]:
    heads = ["  " * depth + f"{key}:" for depth, key in enumerate(keys)]
    return heads + ["  " * len(keys) + line for line in lines]


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new


def _line_end(text: str, index: int) -> int:
    return text.find("\n", max(index - 1, 0)) + 1 or len(text)


def _checked(text: str, expected: Any) -> str:
    if load(text) != expected:
        raise ValueError("the edit would change something else")
    return text
