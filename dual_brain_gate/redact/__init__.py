"""Finding secrets, and hiding them from models, logs and files."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator

from dual_brain_gate.redact.names import by_name
from dual_brain_gate.redact.shapes import PREFIXES, by_shape, long_words
from dual_brain_gate.redact.values import PLACEHOLDER, Secret, from_base64, looks_random

__all__ = ["PLACEHOLDER", "Redactor", "Secret", "find_secrets", "is_secret_file", "recurring_secrets"]

_CUT_SHORT = r"(?<![\w+/=-])([\w+/=-]*)(?:\.\.\.|\[\d+ chars\])([\w+/=-]*)"
_SECRET_FILES = (
    r"(^|/)(\.env(rc)?([._ -](?!example|sample|template)[^/]+)?|[^/]+\.env|\.flaskenv|\.Renviron|\.dev\.vars"
    r"|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.aws/credentials)$"
)
# All of a line but its name, and all of the lines that a quoted value goes on to.
_SETTING = (
    r"(?m)^[ \t#]*+(?>export |)(?>[A-Z_][A-Z\d_]*=\r?$|[\w.-]+[ \t]*[=:][ \t]*(?=[^\s=])|[a-z]+ +|)"
    r"""((?:"(?>(?:\\[\s\S]|[^"\\]++)*)"|'[^']*'|`[^`]*`|\S)(?:\\\r?\n|[^\r\n])*)"""
)
_MAX_DEPTH = 3
# The end of a notebook's line; a string's, a URL's and XML's escapes; the padding of UTF-16 and UTF-32.
_ESCAPE = (
    r"""\\n",\r?\n *"|\\(?:[nrt"'/\\:=]|u0000|(?:u00|x)[2-7][0-9a-fA-F])|%[2-7][0-9A-Fa-f]"""
    r"|&(?:quot|apos|amp|lt|gt|#34|#39);|\0+"
)
_MEANING = {"n": "\n", "r": "\r", "t": "\t", "quot": '"', "apos": "'", "amp": "&", "lt": "<", "gt": ">"}
_BASE64 = r"[A-Za-z0-9+/]{24,}+(?>(?:(?<=[^\s:=]{56})\r?\n[ \t]*[A-Za-z0-9+/]++(?==*['\"]?(?:\r?\n|\Z)))*)=*"


class Redactor:
    """`known` values are hidden wherever they stand, and so is what this very text gives away.

    Where they are incomplete, so is every word that could be one of the others.
    """

    def __init__(self, *known: str, is_incomplete: bool = False) -> None:
        self._is_incomplete = is_incomplete
        self._known = {value for value in known if len(value) >= 8}

    def __call__(self, text: str, path: str = "") -> str:
        """The text without its secrets, and with as many lines as before."""
        spans = _spans(text, path)
        known = self._known | _recurring(text, [(0, len(text))] if self._is_incomplete else spans)
        for value in known:
            at = text.find(value)
            while at >= 0:
                spans.append((at, at + len(value)))
                at = text.find(value, at + len(value))
        for match in re.finditer(_BASE64, text) if known and long_words(text) else ():
            if (plain := from_base64(match[0])) and any(value in plain for value in known):
                spans.append(match.span())
        if "..." in text or " chars]" in text:
            spans += [match.span() for match in re.finditer(_CUT_SHORT, text) if _is_cut(match, known)]
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], re.sub(r"[^\r\n]+", PLACEHOLDER, text[start:end])]
            elif end > done:
                pieces.append("\n" * text.count("\n", done, end))
            done = max(done, end)
        return "".join(pieces) + text[done:]


def is_secret_file(path: str) -> bool:
    return re.search(_SECRET_FILES, path) is not None


def recurring_secrets(text: str, path: str) -> set[str]:
    """Those that could be told elsewhere too, without their names."""
    return _recurring(text, _spans(text, path))


def _spans(text: str, path: str) -> list[tuple[int, int]]:
    settings = re.finditer(_SETTING, text) if path and is_secret_file(path) else ()
    return [
        *((each.start, each.end) for each in find_secrets(text, path)),
        *(each.span(1) for each in settings),
    ]


def _recurring(text: str, spans: list[tuple[int, int]]) -> set[str]:
    # Plain words are left out: hiding every `password` or `localhost` would garble the code.
    pieces = (piece for start, end in spans for piece in re.split(r"""\\n|[\s'"]+""", text[start:end]))
    return {
        each for each in pieces if len(each) >= 8 and re.search(r"\d", each) and re.search("[A-Za-z]", each)
    }


def _is_cut(match: re.Match[str], known: set[str]) -> bool:
    """Test runners shorten long values in the middle, which leaves both ends of a key."""
    head, tail = match[1], match[2]
    if head.startswith(PREFIXES) and looks_random(head + tail):
        return True
    return any(
        (len(head) >= 6 and v.startswith(head)) or (len(tail) >= 6 and v.endswith(tail)) for v in known
    )


def find_secrets(text: str, path: str = "", named: bool = True, depth: int = _MAX_DEPTH) -> Iterator[Secret]:
    """Each value is as it stands in the text, and they may overlap. Without `named`, only shapes count."""
    yield from by_shape(text)
    if named:
        yield from by_name(text, path)
    if not depth:
        return
    for match in re.finditer(_BASE64, text) if long_words(text) else ():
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
