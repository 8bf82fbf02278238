"""Record that a finding is right. Three of one pattern write a prevention rule.

Without an id, on a terminal, it walks through the findings of the last report.
"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from dual_brain_gate import api, memory
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.render import terminal, text
from dual_brain_gate.store import runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="as the report shows it")
    parser.add_argument("--why", metavar="TEXT", help="the reason, for the record")


def main(args: argparse.Namespace) -> int:
    return give("accept", args.ids, args.why)


def give(choice: Literal["accept", "reject"], ids: Sequence[str], why: str | None) -> int:
    if ids:
        _output.say((api.accept if choice == "accept" else api.reject)(None, ids, why or ""))
    elif why is None and sys.stdin.isatty() and sys.stdout.isatty():
        with suppress(EOFError):
            _walk(Repository())
    else:
        hint = f"`dual-brain-gate report` shows the ids. On a terminal, `{choice}` alone walks through them."
        raise UsageError(f"Name the findings to {choice}.", hint)
    return 0


def _walk(repo: Repository) -> None:
    judged = {(verdict.id, verdict.definition_digest) for verdict in memory.standing_verdicts(repo)}
    waiting = [f for f in runs.last(repo).shown if (f.id, f.place.definition_digest) not in judged]
    if not waiting:
        print("No finding of the last report is waiting for a verdict.")
    for number, finding in enumerate(waiting, 1):
        print(f"\nFinding {number} of {len(waiting)}")
        terminal.show(text.Layout(columns=terminal.width()).finding(finding))
        key = ""
        while key not in ("a", "r", "s", "q"):
            key = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()[:1]
        if key == "q":
            return
        if key == "a":
            _output.say(api.accept(None, [finding.id]))
        elif key == "r" and (why := input("Why is it wrong? (nothing skips it) ").strip()):
            _output.say(api.reject(None, [finding.id], why))
