"""An append-only record of runs and verdicts: one JSON object a line. The store is rebuilt from it."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import files

VERSION = 1


def path(repo: Repository) -> Path:
    return files.shared_folder(repo) / "journal.jsonl"


def append(repo: Repository, event: str, **details: object) -> None:
    file = path(repo)
    file.parent.mkdir(parents=True, exist_ok=True)
    entry = {"version": VERSION, "event": event, "time": time.time(), **details}
    # One write, so that runs do not interleave; the leading newline cuts off a line that a kill left torn.
    line = f"\n{json.dumps(entry)}".encode()
    with open(file, "ab", buffering=0) as journal:
        if journal.write(line) != len(line):
            raise OSError(f"there is no room for {file}")
        if event != "run":  # a verdict is worth the wait for the disk; a skipped commit is not
            os.fsync(journal.fileno())


def entries_from(repo: Repository, offset: int) -> Iterator[tuple[dict[str, Any], int]]:
    """Each whole entry after a byte offset, with the offset of its end."""
    with suppress(FileNotFoundError), path(repo).open("rb") as journal:
        journal.seek(offset)
        for line in journal:
            offset += len(line)
            with suppress(ValueError):
                if isinstance(entry := json.loads(line), dict):
                    yield entry, offset
