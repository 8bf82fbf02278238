"""Verdicts: the user's own in the journal, the team's in tracked files, and what their repeats teach.

Each shared verdict is a file of its own that never changes, so no merge of two branches can conflict.
"""

import json
import math
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import FROM_SECRET_SCAN, digest
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import tracked
from dual_brain_gate.memory.store import Store
from dual_brain_gate.store import journal

FORMAT = 1
THRESHOLD = 3
# Under these origins, a pattern names one of the gate's own features and not a kind of mistake.
_FEATURES = ("subtask", "stale-memory", "question")


def known(repo: Repository, store: Store, tree: str = "") -> list[Verdict]:
    """The user's own and the team's, oldest first."""
    return _in_order([*store.verdicts(), *shared(repo, tree, store.notes)])


def shared(repo: Repository, tree: str, notes: list[str]) -> list[Verdict]:
    decoded: dict[str, Verdict | None] = {}
    try:
        decoded = {name: _decode(data) for name, data in _files(repo, tree)}
    except (UsageError, OSError) as error:
        notes.append(f"The team's verdicts were not read: {error}")
    if unreadable := [name for name, verdict in decoded.items() if not verdict]:
        problem = "damaged, or written by a newer dual-brain-gate"
        hint = "Restore it with git, or upgrade."
        notes.append(f"Ignored {tracked.VERDICTS}/{some(unreadable, 1)}: {problem}. {hint}")
    return _in_order(filter(None, decoded.values()))


def latest(verdicts: Iterable[Verdict]) -> dict[str, Verdict]:
    """The verdict that stands on each finding."""
    last = {verdict.id: verdict for verdict in verdicts if verdict.id}
    return {key: verdict for key, verdict in last.items() if verdict.verdict != "restore"}


def rejections(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Those that stand."""
    return [verdict for verdict in latest(verdicts).values() if verdict.verdict == "reject"]


def record(repo: Repository, verdict: Verdict, earlier: Iterable[Verdict], by_agent: bool = False) -> Verdict:
    """Into the journal, where it counts at once and no hook's stash can hide it."""
    # It must be the last word on its subject even if a teammate's clock runs ahead.
    rivals = (v.time for v in earlier if v.id == verdict.id or v.pattern == verdict.pattern)
    user = repo.text("config", "user.name", ok=(0, 1)) or os.environ.get("GIT_AUTHOR_NAME", "unknown")
    verdict = verdict._replace(
        time=round(max(time.time(), max(rivals, default=0) + 0.001), 3),
        who=f"an agent of {user}" if by_agent else user,
    )
    journal.append(repo, "verdict", key=_key(verdict), record=schema.encode(verdict))
    return verdict


def share(store: Store) -> int:
    """Write each of the user's verdicts once: a file that someone deletes stays deleted."""
    unshared = store.verdicts(unshared=True)
    for verdict in unshared:
        fields = {name: value for name, value in verdict._asdict().items() if value}
        text = json.dumps({"format": FORMAT, **fields}, indent=2) + "\n"
        tracked.write(store.repo, f"{tracked.VERDICTS}/{_key(verdict)}.json", text)
    if unshared:
        journal.append(store.repo, "folded", keys=[_key(verdict) for verdict in unshared])
    return len(unshared)


def silenced(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    """Each silenced pattern, with its rejections since it was last restored."""
    restored = {v.pattern: v.time for v in verdicts if v.verdict == "restore" and not v.id}
    # Three test keys say nothing of the next one.
    counting = (each for each in rejections(verdicts) if each.origin not in (*_FEATURES, FROM_SECRET_SCAN))
    return _repeated(each for each in counting if each.time > restored.get(each.pattern, 0))


def prevention_rules(verdicts: Sequence[Verdict]) -> dict[str, str]:
    """The rule for each pattern that was accepted often enough."""
    accepted = (each for each in latest(verdicts).values() if each.verdict == "accept")
    mistakes = (each for each in accepted if each.origin not in ("stale-memory", "question"))
    return {pattern: _rule(pattern, cases) for pattern, cases in _repeated(mistakes).items()}


def _repeated(verdicts: Iterable[Verdict]) -> dict[str, list[Verdict]]:
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[verdict.pattern].append(verdict)
    return {name: group for name, group in sorted(groups.items()) if name and len(group) >= THRESHOLD}


def _rule(pattern: str, cases: Sequence[Verdict]) -> str:
    examples = dict.fromkeys(
        case.title.rstrip(".") + (f" ({case.path})" if case.path else "") for case in cases[:THRESHOLD]
    )
    return f"Before you commit, check for {pattern.replace('-', ' ')}. Reviews caught: {'; '.join(examples)}."


def _key(verdict: Verdict) -> str:
    subject = re.sub(r"[^a-z0-9]+", "-", verdict.id or verdict.pattern)
    return f"{subject}-{verdict.verdict}-{digest(repr(verdict.time), verdict.who)[:6]}"


def _in_order(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return sorted(set(verdicts), key=lambda verdict: (verdict.time, verdict))


def _files(repo: Repository, tree: str) -> Iterator[tuple[str, bytes]]:
    if not tree:
        paths = sorted(tracked.location(repo, tracked.VERDICTS).glob("*.json"))
        yield from ((path.name, path.read_bytes()) for path in paths if not path.is_symlink())
        return
    for row in repo.text("ls-tree", "-z", tree, f"{tracked.VERDICTS}/").split("\0")[:-1]:
        details, path = row.split("\t", 1)
        mode, _, blob = details.split()
        if path.endswith(".json") and mode.startswith("100"):
            yield path.rpartition("/")[2], repo.blob(blob)


def _decode(data: bytes) -> Verdict | None:
    with suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        fields = json.loads(data)
        verdict = schema.decode(Verdict, fields)
        is_sound = math.isfinite(verdict.time) and all(isinstance(text, str) for text in verdict[2:])
        if is_sound and fields["format"] <= FORMAT and verdict.verdict in ("accept", "reject", "restore"):
            return verdict
    return None
