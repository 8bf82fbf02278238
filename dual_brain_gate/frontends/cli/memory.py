"""List, search and edit what the project remembers, in .dual-brain/."""

import argparse
import json
from typing import Any

from dual_brain_gate.api.findings import share_verdicts
from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import editing, relevance, sync, tracked, verdicts
from dual_brain_gate.memory.items import TIERS, TYPES, Item, one_line
from dual_brain_gate.memory.privacy import scrub
from dual_brain_gate.memory.store import Store
from dual_brain_gate.render.wording import PROGRAM


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="list", tier=None, silenced=False, format="text")
    actions = parser.add_subparsers(title="actions", dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="the items, the rules and the silenced patterns (default)")
    only = listing.add_mutually_exclusive_group()
    only.add_argument("--tier", choices=TIERS, type=str.lower, help="only this tier's items")
    only.add_argument("--silenced", action="store_true", help="silenced patterns and rejected findings")
    add = actions.add_parser("add", help="remember something")
    add.add_argument("text", nargs="+", metavar="TEXT")
    add.add_argument("--type", choices=TYPES, type=str.lower, default="decision", help="default: decision")
    add.add_argument("--tier", choices=TIERS, type=str.lower, help="default: warm")
    add.add_argument("--pin", action="store_true", help="compaction never moves it")
    search = actions.add_parser("search", help="find items of any tier")
    search.add_argument("words", nargs="+", metavar="WORD")
    forget = actions.add_parser("forget", help="remove an item")
    forget.add_argument("ids", nargs="+", metavar="ID", help="or words that only this item has")
    forget.add_argument("--archive", action="store_true", help="keep it, as superseded")
    restore = actions.add_parser("restore", help="end a pattern's silence, or withdraw a rejection")
    restore.add_argument("name", metavar="PATTERN|ID")
    actions.add_parser("sync", help="fold in what runs have learned, and compact")
    for reader in (listing, search):
        reader.add_argument("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    if args.action == "add":
        _output.say(editing.add(repo, " ".join(args.text), args.type, args.tier, args.pin))
    elif args.action == "forget":
        _output.say(editing.forget(repo, args.ids, args.archive))
    elif args.action == "restore":
        _output.say([editing.restore(repo, args.name)])
        _output.say(share_verdicts(repo))
    elif args.action == "sync":
        _output.say(sync.update(repo, archive_stale=True) or ["The memory is up to date."])
    else:
        listed, lines = _search(repo, " ".join(args.words)) if args.action == "search" else _list(repo, args)
        _output.say([json.dumps({"schema": SCHEMA, **listed}, indent=2)] if args.format == "json" else lines)
    return 0


def _search(repo: Repository, query: str) -> tuple[dict[str, Any], list[str]]:
    if not query.strip():
        raise UsageError("There is nothing to search for.", f"`{PROGRAM} memory list` shows everything.")
    found = relevance.matching(tracked.all_items(repo), query)
    lines = [f"{item.tier:<8}{_line(item)}" for item in found]
    return {"items": list(map(_object, found))}, lines or ["No item fits."]


def _list(repo: Repository, args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    store = Store(repo)
    known = verdicts.known(repo, store)
    silenced = {} if args.tier else verdicts.silenced(known)
    rejected = [v for v in verdicts.latest(known).values() if v.verdict == "reject" and args.silenced]
    items = [] if args.silenced else tracked.read(repo, tracked.MEMORY).items
    items = [item for item in items if args.tier in (None, item.tier)]
    rules = [] if args.silenced or args.tier else tracked.read(repo, tracked.RULES).items
    rules = [rule for rule in rules if rule.tier != "archived"]

    sections = {tier.title(): [_line(item) for item in items if item.tier == tier] for tier in TIERS}
    sections[f"Rules ({tracked.RULES})"] = list(map(_line, rules))
    sections[f"Silenced patterns (to undo: {PROGRAM} memory restore PATTERN)"] = [
        f"  {one_line(pattern)}: rejected {len(cases)} times" for pattern, cases in silenced.items()
    ]
    sections[f"Rejected findings (to undo: {PROGRAM} memory restore ID)"] = list(map(_rejection, rejected))
    lines = [line for title, rows in sections.items() if rows for line in (title, *rows)]
    if not lines:
        empty = f'Nothing is remembered here. Start with `{PROGRAM} memory add "A decision."`'
        lines = ["Nothing is silenced or rejected." if args.silenced else empty]
    if waiting := len(sync.due(store)) + len(store.verdicts(unshared=True)):
        store.notes.append(f"`{PROGRAM} memory sync` has {counted(waiting, 'update')} to fold in.")
    listed = {
        "items": list(map(_object, items)),
        "rules": list(map(_object, rules)),
        "silenced": [{"pattern": name, "rejections": [v.id for v in by]} for name, by in silenced.items()],
        **({"rejected": schema.encode(rejected)} if args.silenced else {}),
        "notes": store.notes,
    }
    return listed, [*lines, *store.notes]


def _line(item: Item) -> str:
    facts = [item.type, *([f"refs {item.refs}"] if item.refs else []), *(["pinned"] if item.pinned else [])]
    return f"  {item.id}  [{', '.join(facts)}] {scrub(item.text)[0]}"


def _rejection(verdict: Verdict) -> str:
    finding, reason = f"{verdict.title} ({verdict.pattern or verdict.kind})", f"{verdict.who}: {verdict.why}"
    return f"  {one_line(verdict.id)}  {one_line(finding)}\n            {one_line(reason)}"


def _object(item: Item) -> dict[str, Any]:
    days = {name: item.day(name) for name in ("last_referenced", "last_verified")}
    return {
        "id": item.id,
        "tier": item.tier,
        "type": item.type,
        "text": scrub(item.text)[0],
        "refs": item.refs,
        **{name: day and day.isoformat() for name, day in days.items()},
        "pinned": item.pinned,
    }
