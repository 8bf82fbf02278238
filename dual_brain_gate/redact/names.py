"""Values that are secret because of what they are called."""

import re
from collections.abc import Iterator

from dual_brain_gate.redact.values import Secret, is_live, is_template, looks_random

_WORDS = ("pass", "pwd", "secret", "token", "key", "cred", "auth", "_salt")
_NAME = (
    r"(?i:pass(?:word|wd|phrase)|pwd|[_.-]pass|(?-i:(?<=[a-z])Pass)|secret(?:[_-]?key)?|token|cred(?:ential)?s|credential"
    r"|(?:api|access|private|auth|signing|encryption|account|master|license|subscription|consumer)[_-]?key"
    r"|(?<![a-z])(?:auth|pass))|(?:(?i:[_-]key)|(?<=[a-z])Key)(?!_?(?i:token|secret|pass))|_SALT"
)
_VARIANT = (
    r"(?i:[_-]?(?:s|base(?:64)?|b64|prod(?:uction)?|live|dev|staging|value|str(?:ing)?|v?\d{1,3}))?"
    r"(_[A-Z]{2,12})?(?!\w)"
)
# Endings that name something about a secret.
_ABOUT = (
    r"_(?:ID|HASH|SHA|DIGEST|FINGERPRINT|ARN|NAME|VERSION|ADDRESS|CHARS|ALPHABET|ENC|PUB|RE|PATTERN|SIZE|LEN)"
)
_TELLING_KEY = (
    r"(?i)(?:api|app|secret|access|master|private|signing|account|license|consumer|service|auth"
    r"|(?:encryp|subscrip|applica)tion)[_-]?key$"
)
# A place in a list, a mark against repeats, and what is public or already hashed.
_HARMLESS_NAME = (
    r"(?i)(?:(?:page|paging|pagination|next|prev(?:ious)?|cursor|continuation|continue|resume|scroll|delta"
    r"|sync(?-i:(?!_TOKEN))|skip|forward|backward|sequence|idempotency|request"
    r"|public(?:key)?|[cx]srf(?:middleware)?|alt=media|authenticity).?token"
    r"|(?:pub|public|publishable|site|anon|gpg|pgp|host|cache|storage|idempotency|partition|sort|sheet"
    r"|socket(?=-))(?:.?api)?.?key"
    r"|(?-i:signingkey)|(?:pull|\w/)(?:auth|secret|token)"
    r"|(?:hashed|encrypted|sealed|existing|(?<![a-z])public_)\w*)$"
)
_LONGER_THAN_AN_ID = r"(?=.*[a-z])(?=.*[A-Z])[\w-]{28,}"
_ASSIGNED = (
    r"""['"]?[\])]?(?:\[\w*\])?(?:(?:[: ]\w{1,20}|: [\w\[\]|.&'? ]{1,40}| \{ get;[\w; ]*\})(?= =))?[ \t]*"""
    r"(?::{1,3}=|=>|[?.+|]{0,2}={1,3}|:|<-|\|\||\?[?:]|or )[ \t]*"
    r"(?:\(\s*|\r?\n[ \t]+|(?:!!str|&\w+) |(?:\[\]byte|Secret\w*|Buffer\.from|String::from|Some)\()?"
)
_QUOTED = r"""[bruLN@]?['"`]{1,3}([^\s'"`]{6,4000})['"`]"""
_LINES = r"([^\s'\"]{8,4000}+(?:\\?\r?\n[ \t]*[\w+/-]+=*(?=['\"]|\\?\r?\n|\Z)){0,200})"
# What stands between a name and its value, and how sure that makes it that the value is no code.
_FORMS = (
    ("literal", _ASSIGNED + _QUOTED),
    ("literal", rf"""['"]?[ \t]*(?:=[ \t]*['"]+\s*(?=\S+\r?\n)|: [|>][+-]?\s+){_LINES}(?=['"]|\r?\n|\Z)"""),
    ("literal", r"['\"]?(?: [^<>\n]{1,80})?>\s*(?:<!\[CDATA\[)?([^\s<]{6,4000}?)(?:\]\]>)?\s*</"),
    ("literal", r"""(?:['"]?[ \t]*[:=][ \t]*['"]?\$\{[\w.]+:[-=]?|:[-=])([^\s{}]{6,500})\}"""),
    (  # a pair of name and value: Kubernetes, ECS, .NET, Hadoop, property lists, Terraform
        "literal",
        r"""(?:['"]?,?(?:\s{1,80}#.*){0,3}\s{1,80}['"]?\w{0,9}[Vv]alue['"]?"""
        r"""|['"],['"]value['"]|" \{[^{}]{0,200}?default)"""
        r"""[ \t]*(?:=[ \t]*['"]|:[ \t]*(?:[|>]-?\s+|['"])?)"""
        r"""([^\s'"]{6,4000})(?<!\})(?=['"]|[ \t]*(?:[\r\n#}]|\Z))""",
    ),
    ("literal", r"</\w+>\s*<(?:value|string)>([^\s<]{6,4000})<"),
    ("ahead", r"""value"?[:=] ?['"]?([^\s'"]{6,})['"]?(?:,\s*|\s+)"?(?:name|key)"?[:=] ?['"]?[\w.-]*\Z"""),
    ("phrase", _ASSIGNED + r"""['"]((?=[\w ]*\d)[a-z]+(?: \w+){1,4})['"]"""),
    ("argument", r"""(?:['"]\s*,\s*(?:default=)?| +)""" + _QUOTED),
    ("argument", r"""(?<=[A-Z])['"],\s*['"]((?=[^'"]{0,200}\d)[^'"\n]{8,200})['"]\s*\)"""),
    # the first of a collection, or a block's or an initializer's only value
    ("first", r"""(?:['"]\))?(?: ?[:=])? ?[\[{] ?(?:['"]\w+['"]: )?""" + _QUOTED + r"(?= ?[,\]}])"),
    ("setter", rf"\({_QUOTED}\)"),
    ("parameter", r"""=([^\s'"`&;<]{6,2000}+)(?=[\s'"`&;<]|\Z)"""),
    (
        "bare",
        r"""['"]?(?:[ \t]*[:?]?=[ \t]*|:[ \t]*(?:(?:!!str|&\w+) )?| )"""
        r"""(?![^\s'"`]{2000})([^\s'"`]{6,2000})(?<![;,)}])(?=[;,)}]?(?:[\s'"`]|\Z))""",
    ),
    ("nearby", r"""(?:[\s'"`,:=()>|\]-]|value){0,40}?(?<!\w)([\w+/-]{16,500}+=*)(?![(\[])"""),
)
_SETTINGS_FILES = r"(?i)\.(ya?ml|ini|cfg|co?nf|toml|properties|env|sh|txt|md|rst)$|rc$|(^|/)(\.env|[^/.]+$)"
_ONE_SECRET = r"(?i)(\.key|(pass(word|wd)|secret|token|api.?key)(\.txt)?)$"  # a file that is its value
_INDENTED = r"(?m)^([ \t]*){}.*\n((?:\1[ \t]+.*\n?|\r?\n)+)"
_SEALED = _INDENTED.format(r'"?(?:encrypted_?[dD]ata|encrypted)"?:') + r'|"encryptedData": ?\{[^}]*'


def by_name(text: str, path: str) -> Iterator[Secret]:
    is_one_word = path and len(text.split(maxsplit=1)) == 1
    if (
        is_one_word
        and re.search(_ONE_SECRET, path)
        and (whole := re.fullmatch(r"\s*([^\s=]{6,4000}=*)\s*", text))
    ):
        yield Secret("credential", whole[1], whole.start(1), is_live(whole[1]))
    lowered = text.lower()
    if not any(word in lowered for word in _WORDS):
        return
    sealed = [match.span() for match in re.finditer(_SEALED, text)] if "encrypted" in text else []
    for name in re.finditer(f"(?=[_.PpSsTtCcAaEeMmLlK-])({_NAME}){_VARIANT}", text):
        while sealed and sealed[0][1] <= name.start():
            del sealed[0]
        if secret := _value_of(name, path):
            yield secret._replace(certain=False) if sealed and sealed[0][0] <= name.start() else secret
    if "Secret" in text and "kind" in text:
        yield from _kubernetes_data(text)


def _kubernetes_data(text: str) -> Iterator[Secret]:
    """All that a Secret holds is secret, whatever it is called."""
    values = re.compile(r"""(?m)(?::[ \t]|^)[ \t]*+['"]?([^\s'":]{6,}+)['"]?(?=[,}]|[ \t]+#|\r?$)""")
    data = re.compile(_INDENTED.format("(?:data|stringData):") + r'|"(?:data|stringData)": ?(\{[^}]*\})')
    for document in re.finditer(r"(?ms).+?(?:^---|\Z)", text):
        if re.search(r"""(?m)^ *kind: ['"]?Secret\b|"kind": ?"Secret\"""", document[0]):
            for block in data.finditer(text, *document.span()):
                for match in values.finditer(text, *block.span(2 if block[2] else 3)):
                    if not is_template(match[1]):
                        is_whole = match[0][0] == ":"  # and not one line of a certificate
                        yield Secret("credential", match[1], match.start(1), is_whole and is_live(match[1]))


def _value_of(name: re.Match[str], path: str) -> Secret | None:
    text = name.string
    before = text[max(0, name.start() - 60) : name.end(1)].rpartition("\n")[2]
    is_plural = name[0][len(name[1]) :].lower() == "s"  # as often a table's name
    # A program's own `cache_key` or `rowKey` holds a hash or an id as often as a secret.
    is_index = re.fullmatch(r"[_-]key|Key", name[1]) and not re.search(_TELLING_KEY, before)
    is_in_url = re.search(r"\S[?&][\w.-]+$", before)
    for form, pattern in (each for each in _FORMS if each[0] == "first" or not is_plural):
        if (form == "bare" and is_in_url) or (is_index and form not in ("literal", "bare", "parameter")):
            continue
        if form == "ahead":
            match = re.compile(pattern).search(text, max(0, name.start() - 300), name.start())
        else:
            match = re.compile(pattern).match(text, name.end())
        if match and _is_hidden(match, form, before, path) and (not name[2] or looks_random(match[1])):
            is_id = is_index and not re.fullmatch(_LONGER_THAN_AN_ID, match[1])
            is_harmless = is_id or re.search(_HARMLESS_NAME, before) or re.match(_ABOUT, name[2] or "")
            is_sure = form != "nearby" and not is_harmless
            return Secret(
                "credential", match[1], match.start(1), is_sure and is_live("".join(match[1].split("\n")))
            )
    return None


def _is_hidden(match: re.Match[str], form: str, name: str, path: str) -> bool:
    """A template, a keyword, a variable or a name such as `access_token` is code that the reviewer needs."""
    value = match[1]
    has_digit, is_password = bool(re.search(r"\d", value)), bool(re.search(r"(?i)(pass[a-z]*|pwd)$", name))
    is_name = re.fullmatch(r"[A-Za-z_./:-]+", value) and re.search(_NAME + "|/|^[A-Z]+(_[A-Z]+)+$", value)
    if is_template(value) or (is_name and not looks_random(value)) or (len(value) < 8 and not has_digit):
        return False
    is_vague = re.search(r"(?i)(?:auth|_salt|key|(?<![\w.-])pass)$", name) and not re.search(
        _TELLING_KEY, name
    )
    if form in ("bare", "nearby"):
        is_setting = re.match(r"\s*ENV ", name) or (
            re.search(_SETTINGS_FILES, path) and match[0][:2] != " " + value[0]
        )
        is_code = re.match(r"[\w.:!$>-]+[(\[]|[(\[{]", value)  # a call, a subscript or a collection
        if is_code and not (is_setting and len(re.findall(r"[@#%^&]", value)) > 1):
            return False
        ends_line = re.compile(r"[ \t]*(?:[\r\n;#]|\Z)").match(match.string, match.end())
        if form == "bare" and is_setting and ends_line and not is_vague:
            return has_digit or is_password or looks_random(value)
        is_variable = re.fullmatch(r"[A-Za-z_$][\w$]{0,14}|[A-Za-z_$][\w$]{0,20}\.[\w.$]{1,24}", value)
        is_operand = is_variable or not re.fullmatch(r"[\w+/=.~@!%^&*$#-]+", value)
        return looks_random(value) and not is_operand
    if is_vague or form == "first":
        return looks_random(value) and not re.fullmatch(r"\d+L?", value)
    if form == "argument":
        return has_digit or looks_random(value) or bool(re.search(r"""\(\s*['"][A-Z_]+$""", name))
    if form == "parameter":
        is_exported = has_digit and name[-4:].isupper() and not match.string.startswith("&", match.end())
        in_string = is_exported or re.search(r"(?:\S[?&;]|; |=[^\s,]+ | --)[\w.-]+$", name)
        return bool(in_string) and (has_digit or is_password) and not re.search(r"[(\[]", value)
    if form == "setter":
        is_value = looks_random(value) or (is_password and has_digit)
        return is_value and bool(re.search(r"(?i)\.(set|with)\w+$", name))
    if form == "phrase":
        return is_password
    is_keyword = re.fullmatch(r"[A-Za-z_.-]{1,30}", value) and not looks_random(value)
    return not (is_keyword and re.search(r"(?i)(token|credentials?)$", name))
