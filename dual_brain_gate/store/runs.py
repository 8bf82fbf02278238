"""Each run's folder: report.md, report.json, fix.patch, the tests, and what is needed to run it again."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.findings import Edit, Finding
from dual_brain_gate.domain.report import SCHEMA, Report
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files

_KEEP = 30
# These two never leave the git directory.
VERBATIM = "verbatim.json"  # by id, the tests and edits that the report shows redacted
OPTIONS = "options.json"


def new_folder(repo: Repository, trivial: bool) -> Path:
    """Trivial runs share one folder, so that they do not push out the reports worth keeping."""
    runs = files.worktree_folder(repo) / "runs"
    if trivial:
        return runs / "skipped"
    files.prune(runs, _KEEP - 1)
    return runs / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


def folders(repo: Repository) -> list[Path]:
    """Those that hold a report, newest first."""
    written = {}
    # In an agent's sandbox these differ, and its hooks ran outside it.
    homes = {files.worktree_folder(repo), repo.git_dir / files.STATE}
    for path in (path for home in homes for path in home.glob("runs/*/report.json")):
        with suppress(FileNotFoundError):  # another run is pruning
            written[path.parent] = path.stat().st_mtime_ns
    return sorted(written, key=written.__getitem__, reverse=True)


def read(folder: Path, verbatim: bool = False) -> Report:
    """With `verbatim`, tests and edits are as they were run, and so not fit to be shown."""
    path = folder / "report.json"
    try:
        data = json.loads(path.read_bytes())
        if data["schema"] > SCHEMA:
            raise UsageError(f"{path} was written by a newer dual-brain-gate.", "Upgrade this one.")
        report = schema.report_from_json(data)
        originals = (files.read_json(folder / VERBATIM) or {}) if verbatim else {}
        return report._replace(findings=tuple(_restored(f, originals.get(f.id)) for f in report.findings))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        hint = "report.md beside it may still be whole. `dual-brain-gate run` makes a new report."
        raise UsageError(f"The report {path} is damaged.", hint) from None


def history(repo: Repository, verbatim: bool = False) -> Iterator[tuple[Path, Report]]:
    """Newest first. A damaged one is passed over, and named if the search goes on to the end."""
    damage = None
    for folder in folders(repo):
        try:
            yield folder, read(folder, verbatim)
        except UsageError as error:
            damage = damage or error
    if damage:
        raise damage


def last(repo: Repository, verbatim: bool = False) -> Report:
    for folder in folders(repo):
        return read(folder, verbatim)
    raise UsageError("There is no report yet.", "Stage a change and run `dual-brain-gate run`.")


def find(repo: Repository, wanted: str, verbatim: bool = False) -> tuple[Report, Finding]:
    """A finding as it was last reported. Its id may be cut short while it stays unambiguous."""
    fitting: dict[str, tuple[Report, Finding]] = {}
    try:
        for _, report in history(repo, verbatim):
            for finding in report.findings:
                if finding.id == wanted:
                    return report, finding
                if wanted and finding.id.startswith(wanted):
                    fitting.setdefault(finding.id, (report, finding))
    except UsageError:
        if not fitting:
            raise
    if len(fitting) != 1:
        problem = "More than one finding has" if fitting else "No recent finding has"
        raise UsageError(f"{problem} the id {wanted!r}.", "`dual-brain-gate report` shows the ids.")
    return fitting.popitem()[1]


def recorded(repo: Repository, tree: str) -> tuple[Report, dict[str, Any]]:
    """The latest run on a tree, whose id may be cut short, with the options that it was given."""
    for folder, report in history(repo):
        options = files.read_json(folder / OPTIONS)
        if tree and report.change.new_tree.startswith(tree) and isinstance(options, dict):
            return report, options
    hint = "To review commits, use `dual-brain-gate run --base REF --head REF`."
    raise UsageError(f"None of the last {_KEEP} runs left {tree!r} unfinished.", hint)


def _restored(finding: Finding, original: Sequence[Any] | None) -> Finding:
    if not original:
        return finding
    test, edits = original
    return finding.with_code(test, tuple(Edit(*edit) for edit in edits))
