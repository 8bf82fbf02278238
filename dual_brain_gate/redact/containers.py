"""Finding secrets in a text, and in what it holds once its escapes or its base64 are undone."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator

from dual_brain_gate.redact.names import by_name
from dual_brain_gate.redact.shapes import by_shape
from dual_brain_gate.redact.values import Secret, from_base64

_MAX_DEPTH = 3
# The end of a notebook's line; a string's, a URL's and XML's escapes; the padding of UTF-16 and UTF-32.
_ESCAPE = (
    r"""\\n",\r?\n *"|\\(?:[nrt"'/\\:=]|u0000|(?:u00|x)[2-7][0-9a-fA-F])|%[2-7][0-9A-Fa-f]"""
    r"|&(?:quot|apos|amp|lt|gt|#34|#39);|\0+"
)
_MEANING = {"n": "\n", "r": "\r", "t": "\t", "quot": '"', "apos": "'", "amp": "&", "lt": "<", "gt": ">"}
_BASE64 = r"[A-Za-z0-9+/]{24,}+(?>(?:(?<=[^\s:=]{56})\r?\n[ \t]*[A-Za-z0-9+/]++(?==*['\"]?(?:\r?\n|\Z)))*)=*"


def find_secrets(text: str, path: str = "", named: bool = True, depth: int = _MAX_DEPTH) -> Iterator[Secret]:
    """Each value is as it stands in the text, and they may overlap. Without `named`, only shapes count."""
    yield from by_shape(text)
    if named:
        yield from by_name(text, path)
    if not depth:
        return
    for match in re.finditer(_BASE64, text):
        if (plain := from_base64(match[0])) and (inner := list(find_secrets(plain, path, named, depth - 1))):
            surest = max(inner, key=lambda secret: secret.certain)
            yield surest._replace(value=match[0], start=match.start())
    if any(mark in text for mark in "\\%&\0"):
        plain, escapes = re.subn(_ESCAPE, _undo, text)
        inner = list(find_secrets(plain, path, named, depth - 1)) if escapes else []
        yield from _in_original(text, inner) if inner else ()


def _undo(match: re.Match[str]) -> str:
    mark, code = match[0][0], match[0][1:].removesuffix(";")
    if mark == "\0" or code == "u0000":
        return ""
    if mark == "&":
        return _MEANING.get(code) or chr(int(code[1:]))
    return chr(int(code[-2:], 16)) if mark == "%" or code[0] in "ux" else _MEANING.get(code[0], code)


def _in_original(text: str, secrets: list[Secret]) -> Iterator[Secret]:
    ends, shifts = array("q", [0]), array("q", [0])  # after each escape: the plain offset, and what it lacks
    for match in re.finditer(_ESCAPE, text):
        shifts.append(shifts[-1] + len(match[0]) - len(_undo(match)))
        ends.append(match.end() - shifts[-1])
    for secret in secrets:
        start, end = (at + shifts[bisect_right(ends, at) - 1] for at in (secret.start, secret.end))
        yield secret._replace(value=text[start:end], start=start)
