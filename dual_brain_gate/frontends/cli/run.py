"""Review the staged change, a range of commits, or the working tree.

Exit codes: 0 skipped, passed, checked or pending; 1 blocked; 2 usage or config error; 3 not reviewed.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from dual_brain_gate.api.session import Session, opened
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.render import terminal
from dual_brain_gate.store import files

if TYPE_CHECKING:
    import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_change_options(parser)
    _options.add_request_options(parser)
    _options.add_review_options(parser)
    _output.add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    with opened(None) as repo, terminal.progress(not args.verbose) as progress:
        session = Session(
            repo, _options.under_pre_commit(repo, _options.options_from(args))._replace(progress=progress)
        )
        if args.dry_run:
            return _output.print_prompts(*session.preview(), as_json=args.format == "json")
        change = session.workspace.change
        if os.environ.get("PRE_COMMIT") and change.source == "staged" and not change.files:
            session.warnings += (
                "The gate reviews changes, not files: use `--from-ref` and `--to-ref` for commits.",
            )
        report = session.review(hand_over=_hand_over if args.hook and change.source == "staged" else None)
        late = _catch_up(repo) if args.hook else []
        if args.hook and change.source == "staged" and session.workspace.settings.record == "trailer":
            from dual_brain_gate.install import trailer

            trailer.after_review(repo, args.message_file)
    for commit, earlier in late:
        _output.print_late(commit, earlier, sys.stdout if args.format == "text" else sys.stderr)
    _output.print_report(report, args.format)
    return _output.exit_code(
        report, tolerate_errors=args.hook and session.workspace.settings.on_error == "warn"
    )


def _hand_over(session: Session, pending: Report) -> Report | None:
    """A hook lets go of a commit only when something will stop the push."""
    from dual_brain_gate.api import background
    from dual_brain_gate.install.hooks import guards_push

    repo = session.workspace.repo
    if session.workspace.settings.on_error == "block" or not (
        os.access(repo.common_dir, os.W_OK) and guards_push(repo)
    ):
        return None
    return background.hand_over(session, pending)


def _catch_up(repo: Repository) -> list[tuple[str, Report]]:
    """The reviews that have ended since the last commit. Those that a kill or a reboot cut short go on."""
    if not any(files.oldest_first(files.shared_folder(repo) / name) for name in (files.QUEUE, files.UNSEEN)):
        return []
    from dual_brain_gate.api import background

    return background.catch_up(repo)
