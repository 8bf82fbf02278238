"""What a person adds to the memory, takes out of it, or restores."""

from collections.abc import Sequence
from datetime import date

from dual_brain_gate.core.memory import Verdict
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import learning, tracked, upkeep, verdicts
from dual_brain_gate.memory.compaction import label
from dual_brain_gate.memory.items import Item, Tier, as_body, new_item
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.store import Store

_RULE_TIERS: dict[str, Tier] = {"rule": "hot", "strength": "warm"}


def add(repo: Repository, text: str, kind: str, tier: Tier | None = None, pin: bool = False) -> list[str]:
    """Adding what is there already moves it to the tier that is asked for, or out of the archive."""
    text, removed = scrub(text)
    if not text.strip():
        raise UsageError("There is nothing to remember.", 'For example: memory add "Prices are whole cents."')
    name = tracked.RULES if kind in _RULE_TIERS else tracked.MEMORY
    if kind in _RULE_TIERS:
        new = Item("- ", f"[{kind}] ", as_body(text), _RULE_TIERS[kind])
    else:
        new = new_item(text, kind, tier or ("archived" if kind == "superseded" else "warm"), date.today())
    new = new.tagged(pinned="") if pin else new

    def change(items: list[Item]) -> list[str]:
        where = name if kind in _RULE_TIERS else f"{new.tier.title()} in {name}"
        twin = next((item for item in items if item.id == new.id and not item.is_prose), None)
        if twin is None:
            items.append(new)
            return [f"Added to {where}: {label(new)}"]
        is_live = twin.tier != "archived" and (twin.type == "rejected") == (kind == "rejected")
        if is_live and tier in (None, twin.tier) and (twin.pinned or not pin):
            return [f"Already remembered: {label(twin)}"]
        moved = twin.moved(tier or (twin.tier if is_live else new.tier))
        if not is_live:
            moved = moved._replace(tags=f"[{kind}]" + moved.tagged(archived=None, **{twin.type: None}).tags)
        moved = moved.tagged(pinned="") if pin else moved
        # Without today's date, compaction would send an old item straight back.
        items[items.index(twin)] = (
            moved if kind in _RULE_TIERS else moved.tagged(last_referenced=date.today())
        )
        return [f"Updated, in {moved.tier.title()}: {label(twin)}"]

    said = upkeep.change_rules(repo, change) if kind in _RULE_TIERS else upkeep.update(repo, change)
    return [*removal_notice(removed, "the text"), *said]


def forget(repo: Repository, names: Sequence[str], archive: bool = False) -> list[str]:
    remembered, rules = (tracked.read(repo, name).items for name in (tracked.MEMORY, tracked.RULES))
    ids = {_identify([*remembered, *rules], name) for name in names}

    def change(items: list[Item]) -> list[str]:
        said, kept = [], []
        for item in items:
            if item.id not in ids:
                kept.append(item)
            elif archive or item.tag("pattern"):  # a learned rule that was deleted would be written again
                kept.append(item if item.tier == "archived" else item.archived(date.today()))
                said.append(f"Archived: {item.id} {scrub(item.text)[0]}")
            else:
                said.append(f"Forgot: {item.id} [{item.type}] {scrub(item.text)[0]}")
        items[:] = kept
        return said

    said = upkeep.change_rules(repo, change) if any(rule.id in ids for rule in rules) else []
    return said + upkeep.update(repo, change)


def restore(repo: Repository, name: str) -> str:
    """End a pattern's silence, or withdraw the rejection of one finding."""
    known = verdicts.known(repo, Store(repo))
    if name in learning.silenced(known):
        verdicts.record(repo, Verdict("restore", 0, pattern=name), known)
        return f"Restored `{name}`: it is reported again. The findings that were rejected stay so."
    fitting = [key for key in learning.lessons(known).rejected if name and key.startswith(name)]
    if len(fitting) != 1:
        hint = "`dual-brain-gate memory list --silenced` shows both."
        raise UsageError(f"{name!r} is neither a silenced pattern nor the id of one rejected finding.", hint)
    verdicts.record(repo, Verdict("restore", 0, id=fitting[0]), known)
    return f"Restored {fitting[0]}: it is no longer rejected."


def _identify(items: Sequence[Item], name: str) -> str:
    """By the start of its id, or by words that only it has."""
    wanted = " ".join(name.casefold().split())
    fitting = {item.id: item for item in items if len(wanted) > 3 and item.id.startswith(wanted)}
    fitting = fitting or {item.id: item for item in items if wanted and wanted in item.text.casefold()}
    if len(fitting) != 1:
        problem = f"{len(fitting)} items fit" if fitting else "no item fits"
        hint = "`dual-brain-gate memory list` and `memory search WORDS` show the ids."
        hint += " For a silenced pattern or a rejection, use `memory restore`."
        raise UsageError(f"Nothing was forgotten: {problem} {name!r}.", hint)
    return next(iter(fitting))
