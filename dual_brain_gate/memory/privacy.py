"""Keeping secrets and personal data out of what is remembered. Only their categories are ever reported."""

import re
from collections.abc import Callable, Iterator

from dual_brain_gate.redact import find_secrets

# These say how a secret is kept, not what it is: `argon2id-hashed`, `bcrypt(12)`, `12-character`, `HttpOnly`.
_SAYS_HOW = (
    r"(?i:-[a-z]+ed$|^(argon2|pbkdf2|sha-?\d|base64$)|^\d+-[a-z]+$)"
    r"|^\w+\(.*\)$|^(X-|Http|SameSite)[A-Za-z-]*$"
)
# Sizes, ports and order numbers can be grouped as a phone or card number is. The words beside them tell.
_SAYS_PHONE = r"(?i)\b((tele)?phone|tel|fax|call|dial)(\W+(number|is|at|on|me|us))*\W*$"
_SAYS_OTHER = (
    r"(?i)\b(size|width|dimension|port|version|build|order|invoice|ticket|sku|part|range|step|timeout"
    r"|limit|bucket|layer)s?(\W+(numbers?|no|ids?|is|are|of))*[\s:=#`]*$"
)
_UNIT = r"(?i)`? ?(px|[mn]?s|[kmg]i?b|bytes|bits|pixels|seconds|tokens|units|rows|wide|high)\b"


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(re.findall(r"\d", number))]
    return sum(sum(divmod(digit * (1 + at % 2), 10)) for at, digit in enumerate(digits)) % 10 == 0


def _is_iban(number: str) -> bool:
    compact = number.replace(" ", "")
    return int("".join(str(int(sign, 36)) for sign in compact[4:] + compact[:4])) % 97 == 1


def _is_a_value(word: str) -> bool:
    return not re.search(_SAYS_HOW, word)


def _is_no_unit(address: str) -> bool:
    return not address.endswith((".service", ".socket", ".timer", ".png", ".jpg", ".svg", ".webp"))


# The category, a pattern whose group 1 is the data, and a further test of that.
_PERSONAL: tuple[tuple[str, str, Callable[[str], bool]], ...] = (
    (
        "email address",
        r"(?<![\w.+-])(?<!ssh )(?!git@)([\w.+-]+@(?!\dx\.)(?:[\w-]+\.)+[^\W\d_]{2,})",
        _is_no_unit,
    ),
    ("phone number", r"(?<![\w+])(\+\d{1,3}(?:[ .()-]{0,2}\d){7,12})(?!\d)", bool),
    ("phone number", r"(?<![\w.-])((?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4})(?![\w-])", bool),
    (
        "phone number",
        r"(?i)\b(?:(?:tele)?phone|tel|fax|mobile|call \w+ (?:on|at))(?: number)?(?: is|:)? "
        r"(\d(?:[ .-]?\d){8,11})\b",
        bool,
    ),
    ("password", r"(?i)\bpass(?:word|phrase) is ['\"]([^\s'\"]{5,})['\"]", _is_a_value),
    ("social security number", r"(?<![\w-])(\d{3}-\d\d-\d{4})(?![\w-])", bool),
    ("bank account", r"\b([A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?)\b", _is_iban),
    ("card number", r"(?<![\w.-])([3-6]\d{3}(?:[ -]?\d){10,12})(?![\w-])", _passes_luhn),
    (
        "password",
        r"(?i)\bpass(?:word|phrase)(?: (?:for|of) [\w -]{1,40}?)?(?: is:?|:| =) "
        r"[`'\"]?([^\s`'\"]{5,}[^\s`'\".,;])",
        lambda word: bool(re.search(r"\d", word)) and _is_a_value(word),
    ),
)


def scrub(text: str) -> tuple[str, list[str]]:
    """The text with each such value replaced, and the categories that were found."""
    pieces, categories, done = [], [], 0
    for start, end, category in sorted(_spans(text), key=lambda span: span[0]):
        if start >= done:
            pieces += [text[done:start], f"(removed: {category})"]
            categories.append(category)
        done = max(done, end)
    return "".join(pieces) + text[done:], list(dict.fromkeys(categories))


def removal_notice(categories: list[str], place: str) -> list[str]:
    return [f"Removed from {place}: {', '.join(categories)}."] if categories else []


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    for secret in find_secrets(text):
        if secret.certain or _is_a_value(secret.value):
            yield secret.start, secret.end, secret.kind
    for category, pattern, is_real in _PERSONAL:
        for match in re.finditer(pattern, text):
            if is_real(match[1]) and not (category.endswith("number") and _is_no_ones_number(match)):
                yield *match.span(1), category


def _is_no_ones_number(match: re.Match[str]) -> bool:
    before = match.string[max(0, match.start() - 40) : match.start()]
    groups = [int(group) for group in re.findall(r"\d+", match[1])]
    is_round = len(groups) > 2 and all(n % 10 == 0 or n % 16 == 0 or n % 25 == 0 for n in groups)
    is_named = re.search(_SAYS_OTHER, before) or re.compile(_UNIT).match(match.string, match.end())
    return bool(is_round or (is_named and match[1][0].isdigit())) and not re.search(_SAYS_PHONE, before)
