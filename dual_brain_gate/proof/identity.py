"""Telling defects apart, and knowing one again: which id a claim gets, and whether it was rejected."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import count

from dual_brain_gate.domain.change import split_lines
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, digest, finding_id
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.languages import syntax
from dual_brain_gate.proof import anchor
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace

Known = Claim | Verdict  # a defect that has its id already, being still open or rejected

# What format 1 masked. Its ids hashed masked text, so these find their rejections again. Never edit them.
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


def assign_ids(workspace: Workspace, claims: Sequence[Claim], known: Sequence[Known]) -> list[Claim]:
    """A known defect keeps its id. Another on the same code gets a suffix, and a repeated one is dropped."""
    distinct: list[Claim] = []
    for claim in claims:
        if not any(_is_repeat(claim, other) for other in distinct):
            distinct.append(claim)
    pairs = []
    for position, claim in enumerate(distinct if known else ()):
        bases = {claim.id, *_in_release_1(workspace, claim)[0]}
        alike = (each for each in known if each.id.partition("-")[0] in bases)
        pairs += [(score, position, each.id) for each in alike if (score := _likeness(claim, each))]
    ids: dict[int, str] = {}
    for _, position, known_id in sorted(pairs, key=lambda pair: -pair[0]):
        if known_id not in ids.values():
            ids.setdefault(position, known_id)
    taken = {each.id for each in known}
    for position, claim in enumerate(distinct):
        names = (claim.id if number == 1 else f"{claim.id}-{number}" for number in count(1))
        taken.add(ids.setdefault(position, next(name for name in names if name not in taken)))
    return [claim._replace(id=ids[position]) for position, claim in enumerate(distinct)]


def is_rejected(workspace: Workspace, claim: Claim, rejections: Sequence[Verdict]) -> bool:
    """A rejection holds while the definition around the code is unchanged."""
    nearby = [each for each in rejections if each.id == claim.id or each.path == claim.place.path]
    ids = {claim.id, claim.repeats}
    if nearby and claim.origin != FROM_MODEL:
        ids |= _in_release_1(workspace, claim)[0]
    return any(v.id in ids and v.definition_digest in ("", *digests(workspace, claim)) for v in nearby)


def digests(workspace: Workspace, claim: Claim) -> tuple[str, ...]:
    """Of the definition around it: today's, and then what an earlier format made of the same code."""
    return claim.place.definition_digest, *filter(None, [_in_release_1(workspace, claim)[1]])


def _is_repeat(claim: Claim, other: Claim) -> bool:
    is_same_proof = bool(claim.test) and (claim.test, claim.edits) == (other.test, other.edits)
    is_same_words = claim.title == other.title and not (claim.test and other.test)
    return claim.id == other.id and (is_same_proof or is_same_words)


def _likeness(claim: Claim, known: Known) -> float:
    """0 for another defect. Only a model can tell two of them by the same quote."""
    if claim.repeats == known.id or claim.origin != FROM_MODEL or not known.title:
        return 3
    words, other = (set(re.findall(r"\w{3,}", title.lower())) for title in (claim.title, known.title))
    shared = len(words & other) / max(len(words | other), 1)
    is_same_pattern = bool(claim.pattern) and claim.pattern == known.pattern
    return shared + is_same_pattern if is_same_pattern or shared >= 0.5 or claim.title == known.title else 0


def _in_release_1(workspace: Workspace, claim: Claim) -> tuple[set[str], str]:
    """The ids and the digest that format 1 gave this claim: it made them of masked text."""
    place, text = claim.place, workspace.text_of(claim.place.path)
    masked, hidden = mask_as_release_1(text, place.path)
    if not (place.line and hidden):
        return set(), ""
    lines, last = split_lines(masked), place.line + place.source.count("\n")
    around = syntax.enclosing(place.path, text, place.line)
    masked_quote = place.quote
    for value in sorted(hidden, key=len, reverse=True):
        masked_quote = masked_quote.replace(value, PLACEHOLDER)
    quotes = (anchor.excerpt(lines, place.line, last), place.quote, masked_quote)
    ids = {finding_id(claim.kind, place.path, place.definition, quote) for quote in quotes}
    ids |= {digest(each, claim.title)[:8] for each in ids}  # the reference check's
    return ids, anchor.scope_digest(lines, around, place.line, last)


@lru_cache(maxsize=32)
def mask_as_release_1(text: str, path: str) -> tuple[str, list[str]]:
    """The text as it was masked, and the values that were hidden."""
    named = _NAMED + (_IN_SETTINGS if re.search(_SETTINGS_FILES, path) else ())
    shapes = (*_SHAPES, r"(?m)^[^\s=:]*[ \t=:]+(\S[^\r\n]*)") if re.search(_SECRET_FILES, path) else _SHAPES
    found = [match for pattern in shapes for match in re.finditer(pattern, text)]
    assigned = (match for pattern in named for match in re.finditer(pattern, text))
    found += [match for match in assigned if not re.fullmatch(_NO_SECRET, match[1])]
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
