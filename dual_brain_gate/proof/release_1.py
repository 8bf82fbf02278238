"""What format 1 masked. Its ids hashed masked text, so this finds their rejections again. Never edit it."""

import re
from functools import lru_cache

from dual_brain_gate.redact import PLACEHOLDER

_NAME = (
    r"(?i:pass(?:word|wd|phrase)|_pwd|_pass|secret|(?<!publickey)token|credentials?"
    r"|(?:api|access|secret|private|auth|signing|encryption|account|master|license)[_-]?key)"
)
_PASSWORD = r"(?i:pass(?:word|wd|phrase))"
_ASSIGNED = r"""['"]?\]?(?:(?::? ?\w{1,20}|: [\w\[\]|. ]{1,40})(?= =))?[ \t]*(?::=|=>|[:=])[ \t]*(?:\(\s*)?"""
_QUOTED = r"""[bru]?['"`]{1,3}([^\s'"`]{8,500})['"`]"""
_SHAPES = (
    r"(?<![\w-])((?:A[KS]IA|gh[pousr]_|github_pat_|glpat-|sk-|gsk_|xai-|pplx-|AIza|GOCSPX-|ya29\.|xox[bpas]-"
    r"|xapp-|[sr]k_live_|whsec_|npm_|hf_|dop_v1_|shpat_|pypi-AgE)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{16,})",
    r"\b(eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,})",
    r"://[^\s:/@'\"]{0,100}:([^\s/@'\"{$<%]{3,200})@[\w\[]",
    r"\w:([^\s:/@'\"{$<%]{3,200})@tcp\(",
    r"(?:Bearer|Basic) ([\w.~+/=-]{20,})",
)
_NAMED = (
    _NAME + _ASSIGNED + _QUOTED,
    rf"""(?:getenv|environ\.\w+)\(\s*['"]\w*{_NAME}['"],\s*{_QUOTED}""",
    _PASSWORD + _ASSIGNED + r"""['"]((?=[\w ]*\d)[a-z]+(?: \w+){1,4})['"]""",
    r"(?im)(?:<password>|;(?:pwd|password)=|^ENV \w*password |(?<!\w)_auth=)([^\s;<'\"]{6,200})",
)
_IN_SETTINGS = (
    _NAME + r"(?:=|: | = )(?=\S{0,500}\d)([\w+/=@!%^&*~$#-]{8,500})(?=[ \t]+#|[ \t]*(?:[\r\n;]|\Z))",
    _PASSWORD + r"(?:=|: | = )([^\s'\"`(\[]{8,200})[ \t]*(?:\r?\n|\Z)",
)
_SETTINGS_FILES = r"(?i)\.(ya?ml|ini|cfg|conf|toml|properties|sh|txt|md|rst)$|rc$|(^|/)(\.env|[^/.]+$)"
_SECRET_FILES = r"(^|/)(\.env(\.(?!example|sample|template)[^/]+)?|[^/]+\.env|\.netrc|\.pgpass|\.pypirc)$"
_NEARBY = rf"""(?:{_NAME}|\s-u \w+:)(?:[\s'"`,:=()>|\]-]|value){{0,40}}?(?<!\w)([\w+/-]{{16,500}}=*)"""
_NO_SECRET = rf"\$[A-Za-z_]+|.*\{{.*\}}.*|<.*>|%\S*s|(?=.*(?:{_NAME}|/))[A-Za-z_./:-]+"


@lru_cache(maxsize=32)
def mask(text: str, path: str) -> tuple[str, list[str]]:
    """The text as it was masked, and the values that were hidden."""
    named = _NAMED + (_IN_SETTINGS if re.search(_SETTINGS_FILES, path) else ())
    shapes = (*_SHAPES, r"(?m)^[^\s=:]*[ \t=:]+(\S[^\r\n]*)") if re.search(_SECRET_FILES, path) else _SHAPES
    found = [match for pattern in shapes for match in re.finditer(pattern, text)]
    found += [
        m for pattern in named for m in re.finditer(pattern, text) if not re.fullmatch(_NO_SECRET, m[1])
    ]
    found += [match for match in re.finditer(_NEARBY, text) if _looks_random(match[1])]
    spans = {match.span(1) for match in found}
    for piece in {piece for match in found for piece in re.split(r"""\\n|[\s'"]+""", match[1])}:
        if len(piece) >= 8 and re.search(r"\d", piece) and re.search(r"[A-Za-z]", piece):
            spans |= {match.span() for match in re.finditer(re.escape(piece), text)}
    masked, done = [], 0
    for start, end in sorted(spans):
        masked += [text[done:start], PLACEHOLDER] if start >= done else []
        done = max(done, end)
    return "".join(masked) + text[done:], [match[1] for match in found]


def _looks_random(value: str) -> bool:
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    letters = sum(map(len, runs))
    mixed = any(map(str.isdigit, runs)) and not all(map(str.isdigit, runs))
    return mixed and letters >= 12 and len(set(value)) >= 10 and letters / len(runs) < 3.5
