"""What a value is by itself: generated, wording, a template, or a harmless stand-in for a secret."""

import binascii
import re
from itertools import pairwise
from typing import NamedTuple

PLACEHOLDER = "[REDACTED]"
STAND_IN = r"(?i)example|sample|dummy|fake|placeholder|change.?me|your[_-]|redacted|xxxx|\*\*\*|\.\.\.|\[a-z"
_LEET = str.maketrans("0134567", "oieasgt")  # `ch4ng3m3`
_SAMPLE = 120  # enough characters to judge a value by
# Each letter, and those that commonly follow it in English.
_PAIRS = (
    "abcdgiklmnprstuvy baeilorsuy cacehiklorstu dadeilorsu eabcdefgilmnopqrstvwx faefilorstu gaehilnrsu"
    " haeiort iabcdefglmnoprstvxz jaeosu keis ladeilopstuy mabeimopsu nacdefgiklnostuv oabcdfgiklmnoprstuvw"
    " paeiloprstuy qu racdefgiklmnoprstuvy sacefhilmopstuy tacehilmoprstuy uabcdefgilmnprst vaeio waehiors"
    " xeipt ynpst ze"
)
_FOLLOWERS = {each[0]: each[1:] for each in _PAIRS.split()}
_WORD = r"(?:[A-Za-z]{1,12}\d{0,4}|[A-Za-z]?\d{1,4}[A-Za-z]?)"
# A phrase, a pattern, escaped text, a name such as `X-Auth-Token-V2`, or a spelling such as `P@ssw0rd`.
_TYPED = (
    rf"\s|\(\?:|^\^.*\$$|\\[xwd]|\\u[\da-fA-F]{{4}}|^{_WORD}(?:[-_./]{_WORD}){{2,}}$"
    r"|^(?!.{24}).*(?i:p[a@4]ssw[o0]rd|s[e3]cr[e3]t)"
)
_TEMPLATE = (
    r"\$[A-Za-z_]+|\$[A-Z_][A-Z\d_]*|\$\(.*|.*\$\{.*|.*\{[\w.:!()\[\]-]*\}.*|.*\{[{%].*|<.*>|%\S*s|%\w+%"
    r"|[.+](?:\$|[\w:.>-]+\().*|[.+]?[A-Za-z_.]+[+,;})]+"  # the code between two strings
    r"|[~^>=]*\d+\.\d+\.\d+"  # the version of a package such as `jsonwebtoken`
    r"|required|optional|undefined|sha\d+|[HRE]S\d{3}"
)
_HARMLESS = (
    # Ciphertext: sops, Jasypt, Vault, dotenvx, Puppet and their kin; AWS KMS, Fernet, OpenSSL, age.
    r"(?i:(?:enc|encrypted|cipher|sealed|vault|kms|secure|aes\w*)[\[(:])|AQI[CD]AH|gAAAAA|U2FsdGVk|YWdlLWVu"
    r"|EJ\[|Ag[A-D][\w+/]{600}"  # ejson, a SealedSecret
    # Password hashes and digests: `scheme$salt$hash`, `sha256:`, PostgreSQL, MySQL, ASP.NET, Django's "none".
    r"|(?i:pbkdf2|argon2|[bs]crypt|scram|sha-?\d|md5|crypt)[\w:-]*[$:]|sha\d+-|md5[a-f0-9]{32}|\*[A-F0-9]{40}"
    r"|\$[\w-]{1,16}\$|\{[\w-]{3,16}\}|AQAAAA|![A-Za-z\d]{40}$"
    # Public keys and addresses.
    r"|(?:[a-z]+_)?(?:pk_(?:test|live)|pk(?!_)|pub|public|publishable)[_.-]|phc_|age1|MIIBIjAN|MIICIjAN|MIGfMA0|MFkwEwYH"
    r"|AAAA(?:B3Nz|C3Nz|E2Vj)|0x[a-fA-F0-9]{40}$"
    # Where the secret is kept.
    r"|[\w+]+://|[au]rn:|projects/|~?/[a-z]+/"
)


class Secret(NamedTuple):
    kind: str
    value: str
    start: int
    certain: bool  # only these block a commit; all are hidden

    @property
    def end(self) -> int:
        return self.start + len(self.value)


def is_live(value: str) -> bool:
    """Whether a value that stands where a secret would is a real one. Base64 makes any text look random."""
    if re.match(_HARMLESS, value):
        return False
    if signed := re.fullmatch(r"eyJ[\w-]+\.(eyJ[\w-]+)\.[\w-]+", value):
        claims = from_base64(signed[1].replace("-", "+").replace("_", "/"))
        if re.search(r'"sub": ?"12345|(?:John|Jane) Doe', claims):  # the token of every tutorial
            return False
    if plain := from_base64(value).strip():
        user, _, password = plain.partition(":")
        return is_live(password if password and re.fullmatch(r"[\w.@-]*", user) else plain)
    is_typed = re.search(STAND_IN, value.translate(_LEET)) or re.search(_TYPED, value) or _is_walk(value)
    return looks_random(value) and not is_typed


def _is_walk(value: str) -> bool:
    """Along the alphabet or the digits, as in `abc123def456`."""
    steps = [ord(b) - ord(a) for a, b in pairwise(value[:_SAMPLE].lower())]
    return steps.count(1) > len(steps) / 2


def is_template(value: str) -> bool:
    return value.startswith(PLACEHOLDER) or bool(re.fullmatch(_TEMPLATE, value))


def looks_random(value: str) -> bool:
    if len(value) - len(value.encode("ascii", "ignore")) > (2 if re.search(r"\d", value) else 0):  # wording
        return False
    if value.isdigit():  # longer than a timestamp, and more varied than a test card's number
        return len(value) > 15 and len(set(value)) > 5
    if re.fullmatch(r"[a-f\d:-]{16,}|[A-F\d-]{16,}", value) and re.search("(?i)[a-f]", value):
        return len(set(value)) > 6
    limit = 0.55 if value.isalpha() and value[1:].islower() else 0.4  # it may be a word of another language
    if sum(map(str.isalnum, value[:_SAMPLE])) < 12:  # a short one must leave less doubt
        is_mixed = all(re.search(kind, value) for kind in ("[a-z]", ".[A-Z]", r"\d.*[A-Za-z]"))
        return len(set(value)) > 8 and len(value) > 9 and is_mixed and not is_wordy(value, 0.75)
    return len(set(value)) > 8 and not is_wordy(value, limit)


def is_wordy(value: str, limit: float) -> bool:
    """Whether its characters follow each other as they do in words and numbers."""
    pairs = [(a, b) for a, b in pairwise(value[:_SAMPLE]) if (a + b).isalnum() and not (a + b).isdigit()]
    odd = sum(
        b.lower() not in _FOLLOWERS.get(a.lower(), "") or (a.islower() and b.isupper()) for a, b in pairs
    )
    return odd < limit * len(pairs) or odd < 4


def from_base64(value: str) -> str:
    """The text that the value encodes, or "" if it encodes none."""
    try:
        digits = "".join(value.split()).rstrip("=")
        plain = binascii.a2b_base64(digits + "=" * (-len(digits) % 4), strict_mode=True).decode()
    except ValueError:
        return ""
    return "" if re.search(r"[\x01-\x08\x0e-\x1f\x7f]", plain) else plain
