"""Which items bear on a text, by the stems of their words.

Counts, dates and order play no part, because what a reviewer is shown feeds cache keys.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache
from unicodedata import normalize

from Stemmer import Stemmer

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.memory import MemoryItem
from dual_brain_gate.languages import syntax
from dual_brain_gate.memory.items import Item
from dual_brain_gate.memory.privacy import scrub

HOT_CHARACTERS = 8000
_LONGEST_ITEM = 1000
_OVERHEAD = 30  # an item's id and type
_MAX_READ = 200_000
# The share of its words that the new code must have for a dead idea to count as brought back.
_REVIVED = {"rejected": 0.25, "superseded": 0.75}
_DEAD = re.compile(r"(?i)reject|supersede")
_PIECE = re.compile(r"[A-Z]{2,}(?=s\b)|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]{2,}")  # Chinese and Japanese
# Words of English, of programming languages and of any memory file, which tell nothing about a subject.
_COMMON_WORDS = """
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
_COMMON_STEMS = frozenset(Stemmer("english").stemWords(_COMMON_WORDS.split()))


def stems(text: str) -> set[str]:
    return set().union(*map(_stems_of, text.split()))


def overlap(first: Set[str], second: Set[str]) -> float:
    """The share of all their words that both have."""
    return len(first & second) / (len(first | second) or 1)


def for_change(
    items: Sequence[Item], files: Sequence[FileChange], request: str, budget: int
) -> tuple[tuple[MemoryItem, ...], int]:
    """Hot items, related Warm ones and dead ideas that it may revive; and how many Hot did not fit."""
    if not items:
        return (), 0
    added = "\n".join(line for file in files for hunk in file.hunks for line in hunk.added)[:_MAX_READ]
    new_words = stems(added) | stems(request)
    items = [item for item in items if item.tier in ("hot", "warm") or _is_dead_idea(item)]
    ranking = ranked(items, new_words | stems(" ".join(_surroundings(files))[:_MAX_READ]))
    hot = [item for item in ranking if item.tier == "hot"]
    hot += sorted({item for item in items if item.tier == "hot"} - set(hot), key=lambda item: item.text)
    chosen = _within(hot, budget * 2 // 3)
    left_out = len({item.id for item in hot}) - len(chosen)
    others = (item for item in ranking if item.tier != "hot")
    related = (item for item in others if item.tier == "warm" or _is_revived(item, added, new_words))
    chosen = _within(related, budget // 3) | chosen
    return tuple(sorted(chosen.values())), left_out


def for_lookup(items: Sequence[Item], query: str, budget: int) -> tuple[MemoryItem, ...]:
    return tuple(_within(matching(items, query), budget).values())


def matching(items: Sequence[Item], query: str) -> list[Item]:
    """By exact text or id first, then by words."""
    wanted = " ".join(query.casefold().split())
    is_id = re.fullmatch(r"m[0-9a-f]{8}", wanted)
    exact = [item for item in items if (item.id == wanted if is_id else wanted in item.text.casefold())]
    by_words = [] if is_id else ranked(items, stems(query))
    return list(dict.fromkeys([*sorted(exact, key=lambda item: item.text), *by_words]))


def ranked(items: Sequence[Item], words: Set[str]) -> list[Item]:
    """Those that share a word, best first. A word that few items have weighs more."""
    sharing = [(item, shared) for item in items if (shared := stems(f"{item.body} {item.topic}") & words)]
    spread = Counter(word for _, shared in sharing for word in shared)
    weights = {word: math.log(1 + len(sharing) / count) for word, count in spread.items()}
    sharing.sort(key=lambda pair: (-math.fsum(map(weights.__getitem__, pair[1])), pair[0].body))
    return [item for item, _ in sharing]


def rejecting(items: Sequence[Item], decision: str) -> list[Item]:
    """The dead ideas that a decision seems to bring back."""
    words = stems(decision)
    dead = (item for item in items if item.type in _REVIVED)
    return [item for item in dead if _is_revived(item, decision, words) or set() < stems(item.body) <= words]


def size(item: Item) -> int:
    return min(len(item.text), _LONGEST_ITEM) + _OVERHEAD


def _surroundings(files: Sequence[FileChange]) -> Iterator[str]:
    for file in files:
        yield file.path
        yield from (line for hunk in file.hunks for line in hunk.removed)
        if file.status != "added":
            yield from (each.name for each in syntax.changed_definitions(file))


def _is_dead_idea(item: Item) -> bool:
    """Quicker than reading the type of each of thousands of items."""
    return _DEAD.search(item.tags + item.heading) is not None


def _is_revived(item: Item, added: str, new_words: Set[str]) -> bool:
    """The conflict check, which is how a Cold or Archived item reaches a brief unasked."""
    names = re.findall(r"`(?:\w+\.)*(\w{4,})(?:\([^`]*)?`", item.body)
    if any(name in added and re.search(rf"\b{name}\b", added) for name in names):
        return True
    words = stems(item.body)
    shared = len(words & new_words)
    return shared >= 2 and shared >= len(words) * _REVIVED.get(item.type, math.inf)


def _within(items: Iterable[Item], budget: int) -> dict[str, MemoryItem]:
    chosen: dict[str, MemoryItem] = {}
    for item in items:
        if item.id not in chosen:
            budget -= size(item)
            if budget < 0:
                break
            is_dead = item.tier == "archived" and item.type not in _REVIVED
            text = scrub(item.text)[0]
            text = text if len(text) <= _LONGEST_ITEM else f"{text[:_LONGEST_ITEM]}..."
            chosen[item.id] = MemoryItem(item.id, "superseded" if is_dead else item.type, text)
    return chosen


@cache
def _stems_of(token: str) -> frozenset[str]:
    token = normalize("NFC", token)
    pairs = [run[at : at + 2] for run in _UNSPACED.findall(token) for at in range(len(run) - 1)]
    pieces = [piece.lower() for piece in _PIECE.findall(_UNSPACED.sub(" ", token)) if len(piece) > 1]
    stemmer = Stemmer("english", 0)  # threads cannot share one
    return frozenset(pairs + stemmer.stemWords(pieces)) - _COMMON_STEMS
