"""What a person adds to the memory, corrects, takes out of it, or restores."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from textwrap import dedent
from typing import NamedTuple
from unicodedata import normalize

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.memory import MemoryItem, Verdict
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import relevance, sync, tracked, verdicts
from dual_brain_gate.memory.items import Item, Tier, new_item, new_rule, one_line
from dual_brain_gate.memory.privacy import removal_notice, scrub
from dual_brain_gate.memory.relevance import stems
from dual_brain_gate.memory.store import Store

_MAX_RELATED, _MAX_EARLIER = 4, 30


class Correction(NamedTuple):
    item: MemoryItem
    times: int  # how often it has been made in these words
    related: tuple[MemoryItem, ...]  # corrections, rules and decisions with enough of its words
    earlier: tuple[MemoryItem, ...]  # those, and the latest other corrections, for a model to compare
    changes: tuple[str, ...]


def add(repo: Repository, text: str, kind: str, tier: Tier | None = None, pin: bool = False) -> list[str]:
    """Adding what is there already moves it to the tier that is asked for, or out of the archive."""
    text, notice = _typed(text, "There is nothing to remember.", "memory add")
    is_rule = kind in ("rule", "strength")
    if is_rule:
        new = new_rule(text, kind)
    else:
        new = new_item(text, kind, tier or ("archived" if kind == "superseded" else "warm"), date.today())
    new = new.tagged(pinned="") if pin else new

    def change(items: list[Item]) -> list[str]:
        where = tracked.RULES if is_rule else f"{new.tier.title()} in {tracked.MEMORY}"
        twin = next((item for item in items if item.id == new.id and not item.is_prose), None)
        if twin is None:
            items.append(new)
            return [f"Added to {where}: {new.label}"]
        is_live = twin.tier != "archived" and (twin.type == "rejected") == (kind == "rejected")
        if is_live and tier in (None, twin.tier) and (twin.pinned or not pin):
            return [f"Already remembered: {twin.label}"]
        moved = twin.moved(tier or (twin.tier if is_live else new.tier))
        moved = moved if is_live else moved.tagged(archived=None).retyped(kind)
        moved = moved.tagged(pinned="") if pin else moved
        # Without today's date, compaction would send an old item straight back.
        items[items.index(twin)] = moved if is_rule else moved.tagged(last_referenced=date.today())
        return [f"Updated, in {moved.tier.title()}: {twin.label}"]

    return notice + (sync.revise(repo, tracked.RULES, change) if is_rule else sync.update(repo, change))


def record_decisions(repo: Repository, decisions: Sequence[str], conflicts: Mapping[str, str]) -> list[str]:
    """Those of a plan. `conflicts` has the ids of items that the plan goes against, and the words that do."""
    items, said = tracked.read(repo, tracked.MEMORY).items, []
    for text in (scrub(one_line(decision))[0] for decision in decisions):
        cited = (i for i in items if i.id in conflicts and stems(text) & stems(f"{i.text} {conflicts[i.id]}"))
        against = [*relevance.rejecting(items, text), *cited]
        said += [sync.not_recorded(text, against[0])] if against else add(repo, text, "decision")
    return said


def correct(repo: Repository, text: str) -> Correction:
    text, notice = _typed(text, "The correction is empty.", "correct")
    new, before = new_item(text, "correction", "warm", date.today()), tracked.all_items(repo)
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

    changes = (*notice, *sync.update(repo, change))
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


def forget(repo: Repository, names: Sequence[str], archive: bool = False) -> list[str]:
    remembered, rules = (tracked.read(repo, name).items for name in (tracked.MEMORY, tracked.RULES))
    wanted: dict[str, list[str]] = {}
    phrase = _folded(" ".join(names))  # as typed without quotes
    is_phrase = any(phrase in item.text.casefold() for item in (*remembered, *rules))
    for name in [phrase] if is_phrase else names:
        item = _identify([*remembered, *rules], name)
        wanted.setdefault(item.id, []).append(name)
        _split(item, wanted[item.id])  # it refuses before anything is changed

    def change(items: list[Item]) -> list[str]:
        said, kept = [], []
        for item in items:
            gone, rest = _split(item, wanted[item.id]) if item.id in wanted else ([], item)
            kept += [rest] if rest else []
            for part in gone:
                if archive or part.tag("pattern"):  # a learned rule that was deleted would be written again
                    kept.append(part if part.tier == "archived" else part.archived(date.today()))
                    said.append(f"Archived: {part.id} {scrub(part.text)[0]}")
                else:
                    said.append(f"Forgot: {part.id} [{part.type}] {scrub(part.text)[0]}")
        items[:] = kept
        return said

    said = sync.revise(repo, tracked.RULES, change) if any(rule.id in wanted for rule in rules) else []
    return said + sync.update(repo, change)


def restore(repo: Repository, name: str) -> str:
    """End a pattern's silence, or withdraw the rejection of one finding."""
    known = verdicts.known(repo, Store(repo))
    if name in verdicts.silenced(known):
        verdicts.record(repo, Verdict("restore", 0, pattern=name), known)
        return f"Restored `{name}`: it is reported again. The findings that were rejected stay so."
    fitting = [each.id for each in verdicts.rejections(known) if name and each.id.startswith(name)]
    fitting = [name] if name in fitting else fitting
    if len(fitting) != 1:
        hint = "`dual-brain-gate memory list --silenced` shows both."
        raise UsageError(f"{name!r} is neither a silenced pattern nor the id of one rejected finding.", hint)
    verdicts.record(repo, Verdict("restore", 0, id=fitting[0]), known)
    return f"Restored {fitting[0]}: it is no longer rejected."


def _typed(text: str, if_empty: str, command: str) -> tuple[str, list[str]]:
    """The text as it is to be stored, and a notice of what was taken out."""
    if re.search("[\ud800-\udfff]", text):
        raise UsageError("The text is not UTF-8.", "Save it as UTF-8, or set the terminal to that.")
    text, removed = scrub(one_line(text))
    if not text:
        raise UsageError(if_empty, f'For example: {command} "Prices are whole cents."')
    return text, removal_notice(removed, "the text")


def _identify(items: Sequence[Item], name: str) -> Item:
    """By the start of its id, or by words that only it has."""
    wanted = _folded(name)
    fitting = {item.id: item for item in items if len(wanted) > 3 and item.id.startswith(wanted)}
    fitting = fitting or {item.id: item for item in items if wanted and wanted in item.text.casefold()}
    if len(fitting) != 1:
        problem = f"{len(fitting)} items fit" if fitting else "no item fits"
        hint = "`dual-brain-gate memory list` and `memory search WORDS` show the ids."
        hint += " For a silenced pattern or a rejection, use `memory restore`."
        raise UsageError(f"Nothing was forgotten: {problem} {name!r}.", hint)
    return next(iter(fitting.values()))


def _split(item: Item, names: Sequence[str]) -> tuple[list[Item], Item | None]:
    """What goes and what stays. Words name the table row or nested bullet that holds them."""
    lines, rows, table = _parts(item)
    own_lines = range(min((row.start for row in rows), default=len(lines)) if table is None else table)

    def holds(span: range, name: str) -> bool:
        return _folded(name) in _folded("".join(lines[span.start : span.stop]))

    spans = set()
    for name in names:
        fitting = [row for row in rows if holds(row, name)]
        is_itself = item.id.startswith(_folded(name)) or holds(own_lines, name)
        if table is None and (is_itself or not fitting):
            return [item], None
        if table and is_itself:
            rest = lines[table - 1].removeprefix(lines[table - 1].rstrip("\r\n")) + "".join(lines[table:])
            return [item._replace(body="".join(lines[:table]), line=0)], Item("", "", rest, *item[3:])
        if not fitting or any(fitting[-1].start not in row for row in fitting):
            problem = f"Nothing was forgotten: {name!r} does not name one row of the table or list."
            hint = f"Give words that only one has, or edit the file from line {item.line}."
            raise UsageError(problem, hint)
        spans.add(fitting[-1])
    gone = ["".join(lines[span.start : span.stop]).strip("-*+> \t") for span in sorted(spans, key=min)]
    body = "".join(line for at, line in enumerate(lines) if not any(at in span for span in spans))
    return [Item("- ", "", f"{one_line(text)}\n") for text in gone], item._replace(body=body)


def _parts(item: Item) -> tuple[list[str], list[range], int | None]:
    """The lines of an item, those of each table row and nested bullet in it, and where a table starts."""
    from markdown_it import MarkdownIt  # slow to import, and no review needs it

    lines = tracked.LINE.findall(item.body)
    tokens = MarkdownIt().enable("table").parse(lines[0].lstrip() + dedent("".join(lines[1:])))
    spans = [(token.type, range(*token.map)) for token in tokens if token.map]
    tables = [span.start for kind, span in spans if kind == "table_open"]
    rows = [at for kind, at in spans if kind in ("tr_open", "list_item_open") and at.start not in tables]
    if not tables:  # one that lacks its ruler, or is written in HTML
        tables = [at for at, line in enumerate(lines) if re.match(r"\s*(\|.*\||<table|<tr)", line)]
        rows += [range(at, at + 1) for at in tables if "<table" not in lines[at]]
    if not item.is_prose:  # its first line bears its bullet and tags
        rows = [row for row in rows if row.start]
    return lines, rows, min(tables) if tables and (rows or len(lines) > 1) else None


def _folded(text: str) -> str:
    return normalize("NFC", " ".join(text.casefold().split()))


def _is_repeat(item: Item, new: Item) -> bool:
    return item.id == new.id and item.type == "correction" and item.tier != "archived"


def _is_related(first: set[str], second: set[str]) -> bool:
    return len(first & second) >= min(2, min(len(first), len(second)) / 4)


def _shown(items: Sequence[Item]) -> tuple[MemoryItem, ...]:
    return tuple(MemoryItem(item.id, item.type, scrub(item.text)[0]) for item in items)
