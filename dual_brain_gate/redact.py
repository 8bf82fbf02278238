"""Finding secrets, and hiding them from models, logs and files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

PLACEHOLDER = "[REDACTED]"
ALLOW_COMMENTS = ("dual-brain: allow-secret", "pragma: allowlist secret", "gitleaks:allow")


class Secret(NamedTuple):
    kind: str
    value: str
    start: int
    certain: bool  # only these block a commit; all are hidden

    @property
    def end(self) -> int:
        return self.start + len(self.value)


class _Rule(NamedTuple):
    kind: str
    keywords: tuple[str, ...]  # a pattern is compiled and run only on text that holds one of these
    pattern: str  # group 1 is the secret
    distinctive: bool = True  # its shape alone marks it as a credential
    unquoted: bool = False  # in source code, what it finds may be a variable's name


def _token(kind: str, prefixes: str, rest: str) -> _Rule:
    choices = "|".join(map(re.escape, prefixes.split()))
    return _Rule(kind, tuple(prefixes.lower().split()), rf"(?:(?<![\w-])|(?<=\\n))((?:{choices}){rest})")


_WORDS = ("passw", "_pass", "pwd", "secret", "token", "key", "credential")
_NAME = (
    r"(?i:pass(?:word|wd|phrase)|_pwd|_pass|secret|(?<!publickey)token|credentials?"
    r"|(?:api|access|secret|private|auth|signing|encryption|account|master|license)[_-]?key)"
)
_ASSIGNED = r"""['"]?\]?(?:(?::? ?\w{1,20}|: [\w\[\]|. ]{1,40})(?= =))?[ \t]*(?::=|=>|[:=])[ \t]*(?:\(\s*)?"""
_PASSWORD = r"(?i:pass(?:word|wd|phrase))"
_QUOTED = r"""[bru]?['"`]{1,3}([^\s'"`]{8,500})['"`]"""
# Whatever looks generated and follows such a name closely, in any syntax. Too loose to block on.
_NEARBY = rf"""(?:{_NAME}|\s-u \w+:)(?:[\s'"`,:=()>|\]-]|value){{0,40}}?(?<!\w)([\w+/-]{{16,500}}=*)"""
_RULES = (
    _Rule(
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"((?:(?!-----)[\s\S]){0,200}?[A-Za-z0-9+/]{40}"
        r"(?:(?:(?!-----)[\s\S]){0,20000}(?=-----END)|[A-Za-z0-9+/=\\\s]*))",
    ),
    _token("AWS access key", "AKIA ASIA", r"[A-Z0-9]{16}\b"),
    _token("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{30,}"),
    _token("GitHub token", "github_pat_", r"\w{40,}"),
    _token("GitLab token", "glpat-", r"[\w-]{20,}"),
    _token("model provider key", "sk- gsk_ xai- pplx-", r"(?=[\w-]*[A-Za-z0-9]{16})(?=[\w-]*\d)[\w-]{20,}"),
    _token("model provider key", "sk-ant- sk-proj- sk-svcacct- sk-or-", r"[\w-]{32,}"),
    _token("Google key", "AIza GOCSPX- ya29.", r"[\w-]{28,}"),
    _token("Slack token", "xoxb- xoxp- xoxa- xoxs- xapp-", r"\d[\w-]{18,}"),
    _token("Stripe key", "sk_live_ rk_live_ whsec_", r"[A-Za-z0-9]{20,}"),
    _token("package registry token", "npm_ hf_ dop_v1_ shpat_", r"[A-Za-z0-9]{32,}\b"),
    _token("package registry token", "pypi-AgE", r"[\w-]{50,}"),
    _token("SendGrid key", "SG.", r"[\w-]{22}\.[\w-]{43}"),
    _Rule("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})"),
    _Rule("signed token", ("eyj",), r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})", False),
    _Rule("password in a URL", ("@",), r"://[^\s:/@'\"]{0,100}:([^\s/@'\"]{3,200})@[\w\[]", False),
    _Rule("authorization header", ("bearer ", "basic "), r"(?:Bearer|Basic) ([\w.~+/=-]{20,})", False),
    _Rule(
        "credential",
        _WORDS,
        _NAME + _ASSIGNED + _QUOTED,
        False,
    ),
    _Rule(  # the default of a variable
        "credential",
        ("getenv", "environ"),
        rf"""(?:getenv|environ\.\w+)\(\s*['"]\w*{_NAME}['"],\s*{_QUOTED}""",
        False,
    ),
    _Rule(
        "credential",
        _WORDS,
        _NAME + r"(?:=|: | = )(?=\S{0,500}\d)([\w+/=@!%^&*~$#-]{8,500})(?=[ \t]+#|[ \t]*(?:[\r\n;]|\Z))",
        False,
        unquoted=True,
    ),
    # A password that a person chose need not have a digit, or keep to a token's characters.
    _Rule(
        "credential",
        ("passw",),
        _PASSWORD + r"(?:=|: | = )([^\s'\"`(\[]{8,200})[ \t]*(?:\r?\n|\Z)",
        False,
        unquoted=True,
    ),
    _Rule(
        "credential",
        ("pass",),
        _PASSWORD + _ASSIGNED + r"""['"]((?=[\w ]*\d)[a-z]+(?: \w+){1,4})['"]""",
        False,
    ),
    _Rule(
        "credential",
        ("password>", "password=", ";pwd=", "env ", "_auth="),
        r"(?im)(?:<password>|;(?:pwd|password)=|^ENV \w*password |(?<!\w)_auth=)([^\s;<'\"]{6,200})",
        False,
    ),
    _Rule("password in a URL", ("@tcp(",), r"\w:([^\s:/@'\"]{3,200})@tcp\(", False),
)
_STAND_IN = (
    r"(?i)example|sample|dummy|fake|placeholder|change.?me|your[_-]|redacted|xxxx|\*\*\*|\.\.\."
    r"|^[$%<^]|[{}]|\[a-z"
)
_WORD = r"(?:[A-Za-z]{1,12}\d{0,4}|[A-Za-z]?\d{1,4}[A-Za-z]?)"
_JOINED_WORDS = rf".* .*|{_WORD}(?:[-_./]{_WORD}){{2,}}"  # a phrase, or a name such as `X-Auth-Token-V2`
_SETTINGS_FILES = r"(?i)\.(ya?ml|ini|cfg|conf|toml|properties|sh|txt|md|rst)$|rc$|(^|/)(\.env|[^/.]+$)"
_CUT_SHORT = r"(?<![\w+/=-])([\w+/=-]*)(?:\.\.\.|\[\d+ chars\])([\w+/=-]*)"
_SECRET_FILES = r"(^|/)(\.env(\.(?!example|sample|template)[^/]+)?|[^/]+\.env|\.netrc|\.pgpass|\.pypirc)$"


def find_secrets(text: str, path: str = "") -> Iterator[Secret]:
    lowered = text.lower()
    for rule in _RULES:
        if any(keyword in lowered for keyword in rule.keywords):
            for match in re.finditer(rule.pattern, text):
                value = match[1]
                if rule.distinctive:
                    made_up = len(set(value)) < 8 or (len(value) < 200 and re.search(_STAND_IN, value))
                    yield Secret(rule.kind, value, match.start(1), not made_up)
                elif _could_be_secret(value, rule):
                    is_wording = re.search(_STAND_IN, value) or re.fullmatch(_JOINED_WORDS, value)
                    is_code = rule.unquoted and not re.search(_SETTINGS_FILES, path)
                    is_variable = is_code and path and re.fullmatch(r"[A-Za-z_][\w.]*", value)
                    certain = _looks_random(value) and not (is_wording or is_variable)
                    if certain or not is_code:
                        yield Secret(rule.kind, value, match.start(1), certain)
    if " -u " in text or any(word in lowered for word in _WORDS):
        for match in re.finditer(_NEARBY, text):
            if _looks_random(match[1]):
                yield Secret("credential", match[1], match.start(1), certain=False)


def _could_be_secret(value: str, rule: _Rule) -> bool:
    """A template, or a name such as `access_token`, is code that the reviewer needs to read."""
    if value.startswith(PLACEHOLDER) or re.fullmatch(r"\$[A-Za-z_]+|.*\{.*\}.*|<.*>|%\S*s", value):
        return False
    is_name = re.fullmatch(r"[A-Za-z_./:-]+", value) and re.search(_NAME + "|/", value)
    return rule.kind != "credential" or not is_name


def _looks_random(value: str) -> bool:
    """Generated text switches between digits, lower case and upper case far more often than words do."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    letters = sum(map(len, runs))
    mixed = any(map(str.isdigit, runs)) and not all(map(str.isdigit, runs))
    return mixed and letters >= 12 and len(set(value)) >= 10 and letters / len(runs) < 3.5


class Redactor:
    """Remembers what it has hidden: a password known by its variable's name may recur bare in test output."""

    def __init__(self, *known: str) -> None:
        self._known = {value for value in known if len(value) >= 8}

    def __call__(self, text: str, path: str = "") -> str:
        """The text without its secrets, and with as many lines as before."""
        spans = [(secret.start, secret.end) for secret in find_secrets(text, path)]
        if path and re.search(_SECRET_FILES, path):
            spans += [match.span(1) for match in re.finditer(r"(?m)^[^\s=:]*[ \t=:]+(\S[^\r\n]*)", text)]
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
        prefixes = tuple(keyword for rule in _RULES if rule.distinctive for keyword in rule.keywords)
        if head.lower().startswith(prefixes) and _looks_random(head + tail):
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
