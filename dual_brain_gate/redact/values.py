"""What a value is by itself: generated, wording, a template, or a harmless stand-in for a secret."""

import binascii
import re
from typing import NamedTuple

PLACEHOLDER = "[REDACTED]"
STAND_IN = (
    r"(?i)example|sample|dummy|fake|placeholder|change.?me|your[_-]|redacted|xxxx|\*\*\*|\.\.\."
    r"|^[$%<^]|[{}]|\[a-z"
)
_SAMPLE = 120  # enough characters to judge a value by
_WORD = r"(?:[A-Za-z]{1,12}\d{0,4}|[A-Za-z]?\d{1,4}[A-Za-z]?)"
# A phrase, a pattern, a walk along the keyboard, or a name such as `X-Auth-Token-V2`.
_TYPED = rf"\s|\(\?:|\\[xwd]|abcdefgh|12345678|^{_WORD}(?:[-_./]{_WORD}){{2,}}$"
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
    r"|AQAAAA|![A-Za-z\d]{40}$"
    # Public keys and addresses.
    r"|(?:[a-z]+_)?(?:pk_(?:test|live)|pk(?!_)|pub|public|publishable)[_.-]|phc_|age1|MIIBIjAN|MIICIjAN|MIGfMA0|MFkwEwYH"
    r"|AAAA(?:B3Nz|C3Nz|E2Vj)|0x[a-fA-F0-9]{40}$"
    # Where the secret is kept.
    r"|[\w+]+://|arn:|projects/|~?/[a-z]+/"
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
    return looks_random(value) and not (re.search(STAND_IN, value) or re.search(_TYPED, value))


def is_template(value: str) -> bool:
    return value.startswith(PLACEHOLDER) or bool(re.fullmatch(_TEMPLATE, value))


def looks_random(value: str) -> bool:
    """Generated text switches between digits, lower case and upper case far more often than words do."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value[:_SAMPLE])
    letters = sum(map(len, runs))
    mixed = any(map(str.isdigit, runs)) and not all(map(str.isdigit, runs))
    if letters < 12 or len(set(value)) < 10:
        return False
    if letters < 20:
        return mixed and letters / len(runs) < 3.5
    is_one_run = mixed and re.search(r"[A-Za-z\d]{20}", value) is not None  # often of one case
    return letters / len(runs) < (3.5 if mixed else 2.6) or (is_one_run and not is_wordy(value))


def is_wordy(value: str, share: float = 0.6) -> bool:
    """Whether most of it can be pronounced, as with `loadV2ApiKey` or `S3_KEY_V2`."""
    value = value[:_SAMPLE]
    letters = re.findall("[a-z]", value.lower())
    is_odd = sum(map("fjqwxz".__contains__, letters)) > max(2, len(letters) / 7)  # rare in words
    if is_odd or re.fullmatch(r"[a-fA-F\d-]+", value):
        return False
    runs = re.findall(r"[A-Z]?[a-z]{3,14}(?![a-z])|(?<![A-Za-z\d])[A-Z]{3,14}(?![A-Za-z])", value)
    words = (run for run in runs if 5 * len(re.findall("(?i)[aeiouy]", run)) >= len(run))
    return sum(map(len, words)) >= share * sum(map(str.isalnum, value))


def from_base64(value: str) -> str:
    """The text that the value encodes, or "" if it encodes none."""
    try:
        digits = "".join(value.split()).rstrip("=")
        plain = binascii.a2b_base64(digits + "=" * (-len(digits) % 4), strict_mode=True).decode()
    except ValueError:
        return ""
    return "" if re.search(r"[\x01-\x08\x0e-\x1f\x7f]", plain) else plain
