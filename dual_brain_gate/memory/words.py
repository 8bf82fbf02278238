"""Comparing prose with code and with other prose, by the stems of their words."""

import re
from collections.abc import Set
from functools import cache
from unicodedata import normalize

_PIECE = re.compile(r"[A-Z]{2,}s\b|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{2,}")  # Chinese and Japanese
# Words of English, of programming languages and of any memory file, which tell nothing about a subject.
_COMMON = """
a about add after again all also always an and any are as at be because been before being both but by can
cannot could did do does don done each else every for from get had has have how if in instead into is isn it
its just keep like make may me means more most must my need never new no none nor not now of off old on once
one only or other our out over per please same set shall should so some still stop such than that the their
them then there these they this those through to too two under until up us use used uses using very via want
was we were what when where which while who why will with without won would yet you your
args assert async await bool break case class const continue def elif except export false final fn func
function import int kwargs len let lib nil null pass private pub public raise return self src static str
string test this true try type var void go js md py rs ts
change code constraint decision file project rejected removed superseded value
"""


def stems(text: str) -> set[str]:
    return set().union(*map(_stems_of, text.split()))


def overlap(first: Set[str], second: Set[str]) -> float:
    """The share of all their words that both have."""
    return len(first & second) / (len(first | second) or 1)


@cache
def _stems_of(token: str) -> frozenset[str]:
    if not token.isascii():
        token = normalize("NFC", token)
        pairs = [run[at : at + 2] for run in _UNSPACED.findall(token) for at in range(len(run) - 1)]
        pieces = pairs + _PIECE.findall(_UNSPACED.sub(" ", token))
    else:
        pieces = _PIECE.findall(token)
    return frozenset([_stem(piece.lower()) for piece in pieces if len(piece) > 1]) - _COMMON_STEMS


def _stem(word: str) -> str:
    """Enough for `prices`, `priced` and `pricing` to meet `price`."""
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word[-1] == "s" and word[-2] not in "su":
        word = word[:-1]
    for ending in ("ing", "ed", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word[: -len(ending)]
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


_COMMON_STEMS = frozenset(map(_stem, _COMMON.split()))
