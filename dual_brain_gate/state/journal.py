"""An append-only record of runs and verdicts: one JSON object a line."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import files

VERSION = 1


def append(repo: Repository, event: str, **details: object) -> None:
    path = files.shared_folder(repo) / "journal.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    entry = {"version": VERSION, "event": event, "time": time.time(), **details}
    # One write, so that runs do not interleave; the leading newline cuts off a line that a kill left torn.
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    with open(descriptor, "wb", buffering=0) as journal:
        journal.write(f"\n{json.dumps(entry)}".encode())


def entries(repo: Repository) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), (files.shared_folder(repo) / "journal.jsonl").open("rb") as journal:
        for line in journal:
            with suppress(ValueError):
                yield json.loads(line)
