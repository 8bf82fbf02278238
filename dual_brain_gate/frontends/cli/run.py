"""Review the staged change, a range of commits, or the working tree.

Exit codes: 0 skipped, passed or checked; 1 blocked; 2 usage or config error; 3 not reviewed.
"""

import argparse
import os
from importlib import import_module

from dual_brain_gate.api.session import Session, opened
from dual_brain_gate.domain.timing import Background
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.render import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_change_options(parser)
    _options.add_request_options(parser)
    _options.add_review_options(parser)
    _output.add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    # A skip is mostly waiting for git and importing, so the two overlap.
    importing = Background(lambda: import_module("dual_brain_gate.pipeline.publish"))
    with opened(None) as repo, terminal.progress(not args.verbose) as progress:
        session = Session(
            repo, _options.under_pre_commit(repo, _options.options_from(args))._replace(progress=progress)
        )
        importing.result()
        if args.dry_run:
            return _output.print_prompts(*session.preview(), as_json=args.format == "json")
        change = session.workspace.change
        if os.environ.get("PRE_COMMIT") and change.source == "staged" and not change.files:
            session.warnings += (
                "The gate reviews changes, not files: use `--from-ref` and `--to-ref` for commits.",
            )
        report = session.review()
    _output.print_report(report, args.format)
    return _output.exit_code(
        report, tolerate_errors=args.hook and session.workspace.settings.on_error == "warn"
    )
