"""The record of runs and verdicts: one JSON object a line. The store is rebuilt from it."""

import json
import os
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, BinaryIO

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files

VERSION = 1
_LONG = 256 * 1024


def path(repo: Repository) -> Path:
    return files.shared_folder(repo) / "journal.jsonl"


def append(repo: Repository, event: str, **details: object) -> None:
    file = path(repo)
    file.parent.mkdir(parents=True, exist_ok=True)
    line = _line(event, **details)
    with _opened(file, exclusive=False) as journal:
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


def beginning(repo: Repository) -> bytes:
    """It holds the time of the first entry, so it changes when the journal is replaced."""
    with suppress(FileNotFoundError), path(repo).open("rb") as journal:
        return journal.read(64)
    return b""


def is_long(repo: Repository) -> bool:
    """It must have doubled since its compaction, so that all compactions together take linear time."""
    for first, _ in entries_from(repo, 0):
        size = first.get("size") if first.get("event") == "compacted" else 0
        return path(repo).stat().st_size > _LONG + 2 * (size if isinstance(size, int) else 0)
    return False


def compact(repo: Repository, position: int, events: Collection[str], **summary: object) -> None:
    """Put a summary in the place of these events, up to `position`. One process at a time may call this."""
    if sys.platform == "win32":  # a file that is open cannot be replaced there
        return
    file, draft = path(repo), path(repo).with_suffix(".draft")
    replaced = (*events, "summary", "compacted")
    kept = b"".join(
        f"\n{json.dumps(entry)}".encode()
        for entry, end in entries_from(repo, 0)
        if end <= position + 1  # the next entry brings the newline that ends this one
        and not (entry.get("event") in replaced and entry.get("version") == VERSION)
    )
    kept += _line("summary", **summary)
    with draft.open("wb") as new:
        new.write(_line("compacted", size=len(kept)) + kept + b"\n")
        new.flush()
        os.fsync(new.fileno())
        with _opened(file, exclusive=True) as old:  # runs wait only while their newest entries are copied
            old.seek(position)
            new.write(old.read())
            new.flush()
            os.fsync(new.fileno())
            draft.replace(file)


def _line(event: str, **details: object) -> bytes:
    """For one write, so that runs do not interleave. The newline cuts off a line that a kill left torn."""
    return f"\n{json.dumps({'version': VERSION, 'event': event, 'time': time.time(), **details})}".encode()


@contextmanager
def _opened(file: Path, exclusive: bool) -> Iterator[BinaryIO]:
    """Locked against a compaction, and opened again if one has replaced it meanwhile."""
    while True:
        with open(file, "a+b", buffering=0) as journal:
            if sys.platform != "win32":
                import fcntl

                with nullcontext() if exclusive else suppress(OSError):  # some disks have no locks
                    fcntl.flock(journal, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)
            if os.path.samestat(os.fstat(journal.fileno()), file.stat()):
                yield journal
                return
