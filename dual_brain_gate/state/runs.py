"""Each run's folder: report.md, report.json, fix.patch and the tests."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from dual_brain_gate.core import codec
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.report import SCHEMA, Report
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import files

_KEEP = 30


def new_folder(repo: Repository, trivial: bool) -> Path:
    """Trivial runs share one folder, so that they do not push out the reports worth keeping."""
    runs = files.worktree_folder(repo) / "runs"
    if trivial:
        return runs / "skipped"
    files.prune(runs, _KEEP - 1)
    return runs / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def history(repo: Repository) -> Iterator[Report]:
    """Stored reports, newest first."""
    stored = (files.worktree_folder(repo) / "runs").glob("*/report.json")
    for path in sorted(stored, key=lambda path: path.stat().st_mtime_ns, reverse=True):
        data = files.read_json(path)
        if not isinstance(data, dict):
            continue
        if data.get("schema", 0) > SCHEMA:
            raise UsageError(f"{path} was written by a newer dual-brain-gate.", "Upgrade this one.")
        yield codec.decode(Report, data)


def last(repo: Repository) -> Report:
    for report in history(repo):
        return report
    raise UsageError("There is no report yet.", "Stage a change and run `dual-brain-gate run`.")


def find(repo: Repository, ids: Sequence[str]) -> list[tuple[Report, Finding]]:
    """Each finding as it was last reported. An id may be cut short while it stays unambiguous."""
    known: dict[str, tuple[Report, Finding]] = {}
    for report in history(repo):
        for finding in report.shown + report.dismissed:
            known.setdefault(finding.id, (report, finding))
    found = []
    for wanted in dict.fromkeys(ids):
        fitting = [entry for full_id, entry in known.items() if wanted and full_id.startswith(wanted)]
        if len(fitting) != 1:
            problem = "More than one finding has" if fitting else "No recent finding has"
            raise UsageError(f"{problem} the id {wanted!r}.", "`dual-brain-gate report` shows the ids.")
        found += fitting
    return found
