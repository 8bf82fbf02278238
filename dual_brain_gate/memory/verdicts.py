"""Verdicts: the user's own in the journal, and the team's in tracked files.

Each shared verdict is a file of its own that never changes, so no merge of two branches can conflict.
"""

import json
import math
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dual_brain_gate.core import codec
from dual_brain_gate.core.finding import digest
from dual_brain_gate.core.memory import Verdict
from dual_brain_gate.core.paths import GATE_FOLDER
from dual_brain_gate.core.phrases import some
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import tracked
from dual_brain_gate.memory.store import Store
from dual_brain_gate.state import files, journal

FORMAT = 1
FOLDER = f"{GATE_FOLDER}/verdicts"


def known(repo: Repository, store: Store, tree: str = "") -> list[Verdict]:
    """The user's own and the team's, oldest first."""
    return _in_order([*store.verdicts(), *shared(repo, tree, store.notes)])


def shared(repo: Repository, tree: str, notes: list[str]) -> list[Verdict]:
    found, unreadable = [], []
    try:
        for name, data in _files(repo, tree):
            if verdict := _decode(data):
                found.append(verdict)
            else:
                unreadable.append(name)
    except (UsageError, OSError) as error:
        notes.append(f"The team's verdicts were not read: {error}")
    if unreadable:
        problem = "damaged, or written by a newer dual-brain-gate"
        notes.append(f"Ignored {FOLDER}/{some(unreadable, 1)}: {problem}. Restore it with git, or upgrade.")
    return _in_order(found)


def latest(verdicts: Iterable[Verdict]) -> dict[str, Verdict]:
    """The verdict that stands on each finding."""
    last = {verdict.id: verdict for verdict in verdicts if verdict.id}
    return {key: verdict for key, verdict in last.items() if verdict.verdict != "restore"}


def record(repo: Repository, verdict: Verdict, earlier: Iterable[Verdict]) -> Verdict:
    """Into the journal, where it counts at once and no hook's stash can hide it."""
    # It must be the last word on its subject even if a teammate's clock runs ahead.
    rivals = (v.time for v in earlier if v.id == verdict.id or v.pattern == verdict.pattern)
    verdict = verdict._replace(
        time=round(max(time.time(), max(rivals, default=0) + 0.001), 3),
        who=repo.text("config", "user.name", ok=(0, 1)) or os.environ.get("GIT_AUTHOR_NAME", "unknown"),
    )
    journal.append(repo, "verdict", key=key_of(verdict), record=codec.encode(verdict))
    return verdict


def share(repo: Repository, store: Store) -> int:
    """Write each of the user's verdicts once: a file that someone deletes stays deleted."""
    unshared = store.verdicts(unshared=True)
    for verdict in unshared:
        fields = {name: value for name, value in verdict._asdict().items() if value}
        text = json.dumps({"format": FORMAT, **fields}, indent=2) + "\n"
        files.write(tracked.location(repo, f"{FOLDER}/{key_of(verdict)}.json"), text.encode())
    if unshared:
        journal.append(repo, "folded", keys=[key_of(verdict) for verdict in unshared])
    return len(unshared)


def key_of(verdict: Verdict) -> str:
    subject = re.sub(r"[^a-z0-9]+", "-", verdict.id or verdict.pattern)
    return f"{subject}-{verdict.verdict}-{digest(repr(verdict.time), verdict.who)[:6]}"


def _in_order(verdicts: Iterable[Verdict]) -> list[Verdict]:
    return sorted(set(verdicts), key=lambda verdict: (verdict.time, verdict))


def _files(repo: Repository, tree: str) -> Iterator[tuple[str, bytes]]:
    if not tree:
        paths = sorted(tracked.location(repo, FOLDER).glob("*.json"))
        yield from ((path.name, path.read_bytes()) for path in paths if not path.is_symlink())
        return
    for row in repo.text("ls-tree", "-z", tree, f"{FOLDER}/").split("\0")[:-1]:
        details, path = row.split("\t", 1)
        mode, _, blob = details.split()
        if path.endswith(".json") and mode.startswith("100"):
            yield path.rpartition("/")[2], repo.blob(blob)


def _decode(data: bytes) -> Verdict | None:
    with suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        fields = json.loads(data)
        verdict = codec.decode(Verdict, fields)
        is_sound = math.isfinite(verdict.time) and all(isinstance(text, str) for text in verdict[2:])
        if is_sound and fields["format"] <= FORMAT and verdict.verdict in ("accept", "reject", "restore"):
            return verdict
    return None
