"""Whether the author calls the change a bug fix."""

import re

from dual_brain_gate.domain.report import Request

_FIX = r"(?i)\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es)?)\b"
_COSMETIC = r"(?i)\b(typos?|spelling|grammar|lint\w*|formatting|whitespace|docs?|docstrings?|comments?)\b"


def says_fix(request: Request) -> str:
    """Where and in what word, or "". Of a commit's body, only lines such as `Fixes #12` count."""
    said = [("request", request.text)]
    for message in request.messages:
        subject, *body = message.split("\n")
        closing = (line for line in body if line.lower().startswith("fix"))
        said += [("commit message", line) for line in (subject, *closing)]
    for source, text in said:
        if text and not re.match(r"(docs|style)[:(]", text):
            for match in re.finditer(_FIX, text):
                if not re.search(_COSMETIC, " ".join(text[match.end() :].split()[:3])):
                    return f"the {source} says `{match[0]}`"
    return ""
