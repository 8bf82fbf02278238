"""What the user had to correct, and what those corrections have in common."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from dual_brain_gate.core.memory import MemoryItem
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import relevance, tracked, upkeep
from dual_brain_gate.memory.items import Item, new_item
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.words import stems

_MAX_RELATED, _MAX_EARLIER = 4, 30


class Correction(NamedTuple):
    item: MemoryItem
    times: int  # how often it has been made in these words
    related: tuple[MemoryItem, ...]  # corrections, rules and decisions with enough of its words
    earlier: tuple[MemoryItem, ...]  # those, and the latest other corrections, for a model to compare
    changes: tuple[str, ...]


def record(repo: Repository, text: str) -> Correction:
    text, removed = scrub(text)
    new = new_item(text, "correction", "warm", date.today())
    if not new.text:
        raise UsageError("The correction is empty.", 'For example: correct "Use cents, not floats."')
    before = [item for name in (tracked.MEMORY, tracked.RULES) for item in tracked.read(repo, name).items]
    times = 1

    def change(items: list[Item]) -> list[str]:
        nonlocal times
        at = next((at for at, item in enumerate(items) if _is_repeat(item, new)), None)
        if at is None:
            items.append(new)
        else:
            count = items[at].tag("times") or ""
            times = (int(count) if count.isdecimal() else 1) + 1
            items[at] = items[at].tagged(times=times, last_referenced=date.today())
        return []

    changes = (*removal_notice(removed, "the text"), *upkeep.update(repo, change))
    others = [item for item in before if item.tier != "archived" and not _is_repeat(item, new)]
    words = stems(text)
    related = [item for item in relevance.ranked(others, words) if _is_related(words, stems(item.text))]
    latest = [item for item in reversed(others) if item.type == "correction"]
    earlier = list(dict.fromkeys([*related[:_MAX_RELATED], *latest]))[:_MAX_EARLIER]
    return Correction(_shown([new])[0], times, _shown(related[:_MAX_RELATED]), _shown(earlier), changes)


def plain_rule(correction: Correction) -> str:
    """Without a model, the rule is the user's own words under the subject that they share."""
    own = correction.item.text
    others = [item.text for item in correction.related if item.type == "correction"]
    shared = stems(own) & stems(" ".join(others))
    subject = dict.fromkeys(word.strip(".,;:!?()").lower() for word in own.split() if stems(word) & shared)
    points = " ".join(text if text.endswith((".", "!", "?")) else f"{text}." for text in (own, *others))
    work = f" work that concerns {', '.join(list(subject)[:3])}" if subject else ""
    return f"Before you commit{work}, check it against this: {points}"


def _is_repeat(item: Item, new: Item) -> bool:
    return item.id == new.id and item.type == "correction" and item.tier != "archived"


def _is_related(first: set[str], second: set[str]) -> bool:
    return len(first & second) >= min(2, min(len(first), len(second)) / 4)


def _shown(items: Sequence[Item]) -> tuple[MemoryItem, ...]:
    return tuple(MemoryItem(item.id, item.type, scrub(item.text)[0]) for item in items)
