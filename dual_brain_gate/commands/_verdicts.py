"""What `accept` and `reject` share: verdicts by id, and the walk through the last report."""

import sys
from collections.abc import Sequence
from typing import Literal

from dual_brain_gate import memory
from dual_brain_gate.commands._output import say
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.paths import GATE_FOLDER
from dual_brain_gate.core.report import Report
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import sync, verdicts
from dual_brain_gate.memory.store import Store
from dual_brain_gate.render import terminal, text
from dual_brain_gate.render.wording import printable
from dual_brain_gate.state import runs

Choice = Literal["accept", "reject"]


def give(choice: Choice, ids: Sequence[str], why: str | None) -> int:
    repo = Repository()
    if not ids:
        if why is not None or not (sys.stdin.isatty() and sys.stdout.isatty()):
            hint = (
                f"`dual-brain-gate report` shows the ids. On a terminal, `{choice}` alone walks through them."
            )
            raise UsageError(f"Name the findings to {choice}.", hint)
        _walk(repo)
    elif choice == "reject" and not (why or "").strip():
        raise UsageError("A rejection needs its reason, which is recorded.", 'Add --why "REASON".')
    else:
        for report, finding in runs.find(repo, ids):
            _record(repo, report, finding, choice, why or "")
    fold(repo)
    return 0


def fold(repo: Repository) -> None:
    """A verdict counts from the journal, so trouble with the tracked files is no failure."""
    try:
        said = sync.update(repo)
        say([*said, f"Commit {GATE_FOLDER}/ to share this with your team."] if said else [])
    except (UsageError, OSError) as error:
        print(printable(f"The verdict counts, but the memory was not updated. {error}"), file=sys.stderr)


def _record(repo: Repository, report: Report, finding: Finding, choice: Choice, why: str) -> None:
    learned = memory.record_verdict(repo, report, finding, choice, why)
    say([f"{choice.title()}ed {finding.id}: {finding.title}"])
    if finding.blocking:
        is_rejected = choice == "reject"
        print("  It no longer blocks." if is_rejected else "  It blocks until it is fixed.")
    say(learned)


def _walk(repo: Repository) -> None:
    report = runs.last(repo)
    standing = verdicts.latest(verdicts.known(repo, Store(repo)))
    waiting = [
        finding
        for finding in report.shown
        if finding.id not in standing or standing[finding.id].definition_digest != finding.definition_digest
    ]
    if not waiting:
        print("No finding of the last report is waiting for a verdict.")
    try:
        for number, finding in enumerate(waiting, 1):
            print(f"\nFinding {number} of {len(waiting)}")
            terminal.show(text.render_finding(finding))
            key = ""
            while key not in ("a", "r", "s", "q"):
                key = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()[:1]
            if key == "q":
                return
            if key == "a":
                _record(repo, report, finding, "accept", "")
            elif key == "r" and (why := input("Why is it wrong? (nothing skips it) ").strip()):
                _record(repo, report, finding, "reject", why)
    except EOFError:
        print()
