"""Keeping the tiers true. Items are moved, merged or archived, and never dropped."""

from collections.abc import Sequence
from datetime import date

from dual_brain_gate.memory.items import TIERS, Item, Tier
from dual_brain_gate.memory.relevance import HOT_CHARACTERS, size

_HOT_REFS = 3
_RECENT_DAYS, _HOT_DAYS, _WARM_DAYS = 30, 90, 365
_DATES = ("last_referenced", "last_verified")


def compact(items: Sequence[Item], today: date) -> tuple[list[Item], list[str]]:
    """The items as they should be, and a sentence for each change. A second pass changes nothing."""
    merged, changes = _merge_duplicates(items)
    targets = {item: _target(item, today) for item in merged}
    room = HOT_CHARACTERS
    for item in sorted((item for item in merged if targets[item][0] == "hot"), key=_claim_to_hot):
        room -= size(item)
        if room < 0 and not (item.pinned or item.is_prose):
            targets[item] = "warm", "Hot is full"
    result = []
    for item in merged:
        tier, why = targets[item]
        if tier != item.tier:
            verb = "Promoted" if TIERS.index(tier) < TIERS.index(item.tier) else "Demoted"
            done = "Archived" if tier == "archived" else f"{verb} to {tier.title()}"
            changes.append(f"{done} ({why}): {label(item)}")
            item = item.archived(today) if tier == "archived" else item.moved(tier)
        result.append(item)
    return result, changes


def label(item: Item) -> str:
    return f"{item.id} {item.text if len(item.text) <= 70 else item.text[:67] + '...'}"


def _target(item: Item, today: date) -> tuple[Tier, str]:
    if item.pinned or item.is_prose or item.tier == "archived":
        return item.tier, ""
    if item.type == "superseded":
        return "archived", "it is superseded"
    referenced = item.day("last_referenced")
    if referenced and (today - referenced).days <= _RECENT_DAYS and item.refs:
        if item.refs >= _HOT_REFS:
            return "hot", f"used {item.refs} times"
        return "hot" if item.tier == "hot" else "warm", "used again"
    last = max(filter(None, map(item.day, _DATES)), default=today)
    idle = (today - last).days
    if idle > _WARM_DAYS:
        return "cold", f"unused since {last}"
    return "warm" if idle > _HOT_DAYS and item.tier == "hot" else item.tier, f"unused since {last}"


def _claim_to_hot(item: Item) -> tuple[bool, int, str]:
    return not (item.pinned or item.is_prose), -item.refs, item.text


def _merge_duplicates(items: Sequence[Item]) -> tuple[list[Item], list[str]]:
    """Only the same words count as the same: one `not` makes the opposite decision."""
    kept: dict[object, Item] = {}
    changes = []
    for item in sorted(items, key=lambda item: TIERS.index(item.tier)):
        is_dead = item.tier == "archived" or item.type == "superseded"
        exact = (*item.text.split("`")[1::2], "[x]" in item.tags.lower())  # case matters in code
        key = item.line if item.is_prose else (item.id, item.topic, item.type == "rejected", is_dead, exact)
        if twin := kept.get(key):
            changes.append(f"Merged a duplicate of {label(twin)}")
        kept[key] = _merged(twin, item) if twin else item
    return sorted(kept.values(), key=lambda item: item.line or float("inf")), changes


def _merged(item: Item, twin: Item) -> Item:
    if item.type == "note" and twin.type != "note":
        item = item._replace(tags=f"[{twin.type}]" + item.tagged(note=None).tags)
    tags: dict[str, object] = {
        name: value for name, value in twin.tag_values().items() if name and item.tag(name) is None
    }
    for name in _DATES:
        tags.pop(name.replace("_", "-"), None)
        if days := [day for day in (item.day(name), twin.day(name)) if day]:
            tags[name] = max(days)
    # Not the sum: after a merge of branches, both lines hold the count that they started from.
    return item.tagged(**tags | ({"refs": twin.refs} if twin.refs > item.refs else {}))
