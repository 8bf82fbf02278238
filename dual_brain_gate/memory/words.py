"""Comparing prose with code and with other prose, by the stems of their words."""

import re
from collections.abc import Set
from functools import cache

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
    return {stem for token in text.split() for stem in _stems_of(token)}


def overlap(first: Set[str], second: Set[str]) -> float:
    """The share of all their words that both have."""
    return len(first & second) / (len(first | second) or 1)


@cache
def _stems_of(token: str) -> tuple[str, ...]:
    pairs = [run[at : at + 2] for run in _UNSPACED.findall(token) for at in range(len(run) - 1)]
    pieces = (_stem(piece.lower()) for piece in _PIECE.findall(_UNSPACED.sub(" ", token)) if len(piece) > 1)
    return (*pairs, *(stem for stem in pieces if stem not in _common_stems()))


@cache
def _common_stems() -> frozenset[str]:
    return frozenset(map(_stem, _COMMON.split()))


def _stem(word: str) -> str:
    """Enough for `prices`, `priced` and `pricing` to meet `price`."""
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w\w[^su])s$", "", word)
    word = re.sub(r"(?<=\w{3})(ing|ed|e)$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word)
