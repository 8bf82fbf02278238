"""Folding the journal into the tracked files, and keeping their tiers true. A run never does this."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import cache

from dual_brain_gate.domain.errors import GitError, UsageError
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.git import trees
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import tracked, verdicts
from dual_brain_gate.memory.items import TIERS, Item, Tier, new_item, new_rule, one_line
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.relevance import HOT_CHARACTERS, overlap, rejecting, size, stems
from dual_brain_gate.memory.store import Signal, Store
from dual_brain_gate.store import journal

# Changes the items in place, and says what it did.
Revision = Callable[[list[Item]], list[str]]
_DOUBTS = ("stale", "disputed")
_SAME_CLAIM = 0.6
_HOT_REFS = 3
_RECENT_DAYS, _HOT_DAYS, _WARM_DAYS = 30, 90, 365
_DATES = ("last_referenced", "last_verified")


def update(repo: Repository, change: Revision = lambda items: [], archive_stale: bool = False) -> list[str]:
    """Make a change to the memory, if any, and all that is due. Returns what was done."""
    store, said = Store(repo), []
    with tracked.lock(repo):
        tracked.remove_drafts(repo)
        known = verdicts.known(repo, store)
        standing = verdicts.latest(known)
        if count := verdicts.share(store):
            said.append(f"Wrote {counted(count, 'verdict')} to {tracked.VERDICTS}/.")
        signals = [s for s in due(store) if s.kind not in _DOUBTS or archive_stale or s.source in standing]
        said += revise(repo, tracked.MEMORY, lambda items: _fold(items, signals, standing) + change(items))
        if signals:
            journal.append(repo, "folded", keys=[signal.key for signal in signals])
        try:
            said += write_rules(repo, verdicts.prevention_rules(known), store.confirmed())
        except UsageError as error:
            said.append(f"The rules were not updated: {error}")
    return [*store.notes, *said]


def revise(repo: Repository, name: str, change: Revision) -> list[str]:
    with tracked.lock(repo):
        before = tracked.read(repo, name)
        said = change(items := before.items)
        text, removed = scrub(before.with_items(items, tracked.TIER_TITLES[name]).render())
        said += removal_notice(removed, name)
        if name == tracked.MEMORY:
            document = tracked.parse(text)
            items, moves = compact(document.items, date.today())
            text, said = document.with_items(items).render(), said + moves
        if text != before.render():
            tracked.write(repo, name, text)
    return said


def due(store: Store) -> list[Signal]:
    """A decision counts only while most of the change that it came from stands in the working tree."""

    def changed_lines(command: str, *sides: str) -> set[bytes]:
        patch = store.repo.run(command, "-p", "-U0", "-M", *sides, "--")
        return set(re.findall(rb"(?m)^(?!--- |\+\+\+ )(?:[-+].*\w|rename to .*)", patch))

    @cache
    def stands(base: str, tree: str) -> bool:
        try:
            base = base or trees.empty_tree(store.repo)
            reviewed = changed_lines("diff-tree", base, tree)
            return len(reviewed & changed_lines("diff-index", base)) >= len(reviewed) * 2 / 3
        except GitError:  # git has collected a tree that was never committed
            return False

    return [s for s in store.pending() if s.kind != "decision" or not s.tree or stands(s.source, s.tree)]


def write_rules(repo: Repository, rules: Mapping[str, str], confirmed: Sequence[Signal] = ()) -> list[str]:
    groups = _strengths(confirmed)
    added: dict[str, str] = {}

    def change(items: list[Item]) -> list[str]:
        said, written = [], {item.tag("pattern") for item in items}
        added.update((pattern, text) for pattern, text in rules.items() if pattern not in written)
        for pattern, text in added.items():
            items.append(new_rule(text, "rule").tagged(pattern=pattern))
            said.append(f"Wrote a prevention rule for `{pattern}` to {tracked.RULES}: {one_line(text)}")
        for text in (scrub(one_line(claims[0].subject))[0] for claims in groups):
            if not any(overlap(stems(item.text), stems(text)) >= _SAME_CLAIM for item in items):
                items.append(new_rule(text, "strength"))
                said.append(f"Kept in {tracked.RULES} what reviews keep confirming: {text}")
        return said

    said = revise(repo, tracked.RULES, change)
    for pattern, text in added.items():
        journal.append(repo, "rule", pattern=pattern, text=text)
    if groups:
        journal.append(repo, "folded", keys=[claim.key for claims in groups for claim in claims])
    return said


def not_recorded(decision: str, against: Item) -> str:
    return f"Not recorded: {decision} It seems to go against {against.label} If it stands, use `memory add`."


def _strengths(confirmed: Sequence[Signal]) -> list[list[Signal]]:
    """Groups of claims that say much the same, each from enough different commits."""
    groups: list[tuple[set[str], list[Signal]]] = []
    for claim in confirmed:
        words = stems(claim.subject)
        group = next((claims for first, claims in groups if overlap(first, words) >= _SAME_CLAIM), None)
        if group is None:
            groups.append((words, [claim]))
        else:
            group.append(claim)
    return [group for _, group in groups if len({claim.source for claim in group}) >= verdicts.THRESHOLD]


def _fold(items: list[Item], signals: Sequence[Signal], standing: Mapping[str, Verdict]) -> list[str]:
    ids = {item.id for item in items}
    # Of items with one id, a reviewer was shown the live one.
    by_liveness = sorted(enumerate(items), key=lambda pair: pair[1].tier != "archived")
    places = {item.id: at for at, item in by_liveness if not item.is_prose}
    verified = {signal.subject: signal.time for signal in signals if signal.kind == "verified"}
    said, touched = [], set()
    for signal in signals:
        day = date.fromtimestamp(signal.time)
        if signal.kind == "decision":
            text, removed = scrub(one_line(signal.subject))
            if not text or (item := new_item(text, "decision", "warm", day)).id in ids:
                continue
            if against := rejecting(items, text):
                said.append(not_recorded(text, against[0]))
            else:
                ids.add(item.id)
                items.append(item)
                said += [f"Recorded a decision: {item.label}", *removal_notice(removed, "it")]
        elif (at := places.get(signal.subject)) is not None:
            item = items[at]
            if signal.kind == "used":
                if signal.source in standing and standing[signal.source].verdict == "reject":
                    continue  # the finding that it shaped was not kept
                items[at] = item.tagged(refs=item.refs + 1, last_referenced=day)
            elif signal.kind == "verified":
                items[at] = item.tagged(last_verified=day)
            elif item.tier != "archived" and _is_contradicted(item, signal, standing, verified):
                items[at] = item.archived(date.today())
                said.append(f"Archived (the code contradicts it): {item.label}")
            elif signal.kind == "disputed" and signal.source not in standing:
                said.append(f"Kept (only a change under review contradicts it): {item.label}")
            touched |= {at} if signal.kind not in _DOUBTS else set()
    if touched:
        said.insert(0, f"Updated the refs and dates of {counted(len(touched), 'item')}.")
    return said


def _is_contradicted(
    item: Item, stale: Signal, standing: Mapping[str, Verdict], verified: Mapping[str, float]
) -> bool:
    """A person's verdict on the finding settles it. Without one, only older code does, and not for a pin."""
    if verdict := standing.get(stale.source):
        return verdict.verdict == "accept"
    day = item.day("last_verified")
    is_outdated = verified.get(item.id, 0) > stale.time or (day and day > date.fromtimestamp(stale.time))
    return stale.kind == "stale" and not (item.pinned or is_outdated)


def compact(items: Sequence[Item], today: date) -> tuple[list[Item], list[str]]:
    """The items moved, merged or archived, and a sentence for each change. A second pass changes nothing."""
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
            changes.append(f"{done} ({why}): {item.label}")
            item = item.archived(today) if tier == "archived" else item.moved(tier)
        result.append(item)
    return result, changes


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
            changes.append(f"Merged a duplicate of {twin.label}")
        kept[key] = _merged(twin, item) if twin else item
    return sorted(kept.values(), key=lambda item: item.line or float("inf")), changes


def _merged(item: Item, twin: Item) -> Item:
    if item.type == "note" and twin.type != "note":
        item = item.retyped(twin.type)
    tags: dict[str, object] = {k: v for k, v in twin.tag_values().items() if k and item.tag(k) is None}
    for name in _DATES:
        tags.pop(name.replace("_", "-"), None)
        if days := [day for day in (item.day(name), twin.day(name)) if day]:
            tags[name] = max(days)
    # Not the sum: after a merge of branches, both lines hold the count that they started from.
    return item.tagged(**tags | ({"refs": twin.refs} if twin.refs > item.refs else {}))
