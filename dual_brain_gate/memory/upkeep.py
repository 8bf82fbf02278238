"""Folding the journal into the tracked files. Only explicit commands do this; a run never does."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date

from dual_brain_gate.core.memory import Verdict
from dual_brain_gate.core.phrases import counted
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import learning, tracked, verdicts
from dual_brain_gate.memory.compaction import compact, label
from dual_brain_gate.memory.document import Document, parse
from dual_brain_gate.memory.items import Item, as_body, new_item
from dual_brain_gate.memory.locking import locked
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.store import Signal, Store
from dual_brain_gate.state import journal

# Changes the items in place, and says what it did.
Revision = Callable[[list[Item]], list[str]]
_RECENT_CLAIMS = 500
_DOUBTS = ("stale", "disputed")


def update(repo: Repository, change: Revision | None = None, archive_stale: bool = False) -> list[str]:
    """Make a change to the memory, if any, and all that is due. Returns what was done."""
    store = Store(repo)
    with locked(repo, "tracked"):
        known = verdicts.known(repo, store)
        said = []
        if count := verdicts.share(repo, store):
            said.append(f"Wrote {counted(count, 'verdict')} to {verdicts.FOLDER}/.")
        said += _update_memory(repo, store, verdicts.latest(known), change, archive_stale)
        try:
            said += _update_rules(repo, learning.prevention_rules(known), store.confirmed(_RECENT_CLAIMS))
        except UsageError as error:
            said.append(f"The rules were not updated: {error}")
    return [*store.notes, *said]


def write_rules(repo: Repository, rules: Mapping[str, str]) -> list[str]:
    with locked(repo, "tracked"):
        return _update_rules(repo, rules, ())


def change_rules(repo: Repository, change: Revision) -> list[str]:
    with locked(repo, "tracked"):
        document = tracked.read(repo, tracked.RULES)
        items = document.items
        said = change(items)
        return said + _save_rules(repo, document, items)


def _update_memory(
    repo: Repository,
    store: Store,
    standing: Mapping[str, Verdict],
    change: Revision | None,
    archive_stale: bool,
) -> list[str]:
    before, today = tracked.read(repo, tracked.MEMORY), date.today()
    signals = [s for s in store.pending() if s.kind not in _DOUBTS or archive_stale or s.source in standing]
    items = before.items
    said = _fold(items, signals, standing, today)
    said += change(items) if change else []
    text, removed = scrub(before.with_items(items).render())
    document = parse(text)
    items, compacted = compact(document.items, today)
    document = document.with_items(items)
    if document.render() != before.render():
        tracked.write(repo, tracked.MEMORY, document)
    if signals:
        journal.append(repo, "folded", keys=[signal.key for signal in signals])
    return [*said, *removal_notice(removed, tracked.MEMORY), *compacted]


def _fold(
    items: list[Item], signals: Sequence[Signal], standing: Mapping[str, Verdict], today: date
) -> list[str]:
    if not signals:
        return []
    ids = {item.id for item in items}
    # Of items with one id, a reviewer was shown the live one.
    by_liveness = sorted(enumerate(items), key=lambda pair: pair[1].tier != "archived")
    places = {item.id: at for at, item in by_liveness if not item.is_prose}
    verified = {signal.subject: signal.time for signal in signals if signal.kind == "verified"}
    said, touched = [], set()
    for signal in signals:
        day = date.fromtimestamp(signal.time)
        if signal.kind == "decision":
            text, removed = scrub(signal.subject)
            if (item := new_item(text, "decision", "warm", day)).id not in ids and item.text:
                ids.add(item.id)
                items.append(item)
                said += [f"Recorded a decision: {label(item)}", *removal_notice(removed, "it")]
        elif (at := places.get(signal.subject)) is not None:
            item = items[at]
            if signal.kind == "used":
                if signal.source in standing and standing[signal.source].verdict == "reject":
                    continue  # the finding that it shaped was not kept
                items[at] = item.tagged(refs=item.refs + 1, last_referenced=day)
            elif signal.kind == "verified":
                items[at] = item.tagged(last_verified=day)
            elif item.tier != "archived" and _is_contradicted(item, signal, standing, verified):
                items[at] = item.archived(today)
                said.append(f"Archived (the code contradicts it): {label(item)}")
            elif signal.kind == "disputed" and signal.source not in standing:
                said.append(f"Kept (only a change under review contradicts it): {label(item)}")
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


def _update_rules(repo: Repository, rules: Mapping[str, str], confirmed: Sequence[Signal]) -> list[str]:
    document = tracked.read(repo, tracked.RULES)
    items, said = document.items, []
    written = {item.tag("pattern") for item in items}
    due = {pattern: text for pattern, text in rules.items() if pattern not in written}
    for pattern, text in due.items():
        items.append(Item("- ", f"[rule][pattern:{pattern}] ", as_body(text), "hot"))
        said.append(f"Wrote a prevention rule for `{pattern}` to {tracked.RULES}: {text}")
    groups = learning.strengths(confirmed)
    for text in (scrub(claims[0].subject)[0] for claims in groups):
        if not any(learning.is_same_claim(item.text, text) for item in items):
            items.append(Item("- ", "[strength] ", as_body(text), "warm"))
            said.append(f"Kept in {tracked.RULES} what reviews keep confirming: {text}")
    said += _save_rules(repo, document, items)
    for pattern, text in due.items():
        journal.append(repo, "rule", pattern=pattern, text=text)
    if groups:
        journal.append(repo, "folded", keys=[claim.key for claims in groups for claim in claims])
    return said


def _save_rules(repo: Repository, before: Document, items: Sequence[Item]) -> list[str]:
    text, removed = scrub(before.with_items(items, tracked.RULE_TITLES).render())
    if text != before.render():
        tracked.write(repo, tracked.RULES, parse(text))
    return removal_notice(removed, tracked.RULES)
