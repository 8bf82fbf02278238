"""Finding secrets, and hiding them from models, logs and files."""

import re

from dual_brain_gate.redact.containers import find_secrets
from dual_brain_gate.redact.shapes import PREFIXES
from dual_brain_gate.redact.values import PLACEHOLDER, Secret, looks_random

__all__ = ["PLACEHOLDER", "Redactor", "Secret", "find_secrets"]

_CUT_SHORT = r"(?<![\w+/=-])([\w+/=-]*)(?:\.\.\.|\[\d+ chars\])([\w+/=-]*)"
_SECRET_FILES = (
    r"(^|/)(\.env(rc)?([._-](?!example|sample|template)[^/]+)?|[^/]+\.env|\.flaskenv|\.dev\.vars"
    r"|[._]netrc|\.pgpass|\.pypirc|\.git-credentials|\.aws/credentials)$"
)
# All of a line but its name, and all of the lines that a quoted value goes on to.
_SETTING = (
    r"(?m)^[ \t#]*+(?:export )?+(?:[A-Z_][A-Z\d_]*=\r?$|[\w.-]+[ \t]*[=:][ \t]*(?=[^\s=])|[a-z]+ +)?+"
    r"""((?:"(?:\\[\s\S]|[^"\\])*+"|'[^']*'|`[^`]*`|\S)(?:\\\r?\n|[^\r\n])*)"""
)


class Redactor:
    """Remembers what it has hidden: a password known by its variable's name may recur bare in test output."""

    def __init__(self, *known: str) -> None:
        self._known = {value for value in known if len(value) >= 8}

    def __call__(self, text: str, path: str = "") -> str:
        """The text without its secrets, and with as many lines as before."""
        spans = [(secret.start, secret.end) for secret in find_secrets(text, path)]
        if path and re.search(_SECRET_FILES, path):
            spans += [match.span(1) for match in re.finditer(_SETTING, text)]
        for start, end in spans:
            self._remember(text[start:end])
        for value in tuple(self._known):
            at = text.find(value)
            while at >= 0:
                spans.append((at, at + len(value)))
                at = text.find(value, at + len(value))
        if "..." in text or " chars]" in text:
            spans += [match.span() for match in re.finditer(_CUT_SHORT, text) if self._is_cut_secret(match)]
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], re.sub(r"[^\r\n]+", PLACEHOLDER, text[start:end])]
            elif end > done:
                pieces.append("\n" * text.count("\n", done, end))
            done = max(done, end)
        return "".join(pieces) + text[done:]

    def _is_cut_secret(self, match: re.Match[str]) -> bool:
        """Test runners shorten long values in the middle, which leaves both ends of a key."""
        head, tail = match[1], match[2]
        if head.startswith(PREFIXES) and looks_random(head + tail):
            return True
        return any(
            (len(head) >= 6 and value.startswith(head)) or (len(tail) >= 6 and value.endswith(tail))
            for value in tuple(self._known)
        )

    def _remember(self, secret: str) -> None:
        # Plain words are left out: hiding every `password` or `localhost` would garble the code.
        for piece in re.split(r"""\\n|[\s'"]+""", secret):
            if len(piece) >= 8 and re.search(r"\d", piece) and re.search(r"[A-Za-z]", piece):
                self._known.add(piece)
