"""What the push hook runs: wait for pending reviews, review what no hook saw, and stop what is open.

It reads the refs from stdin, as git gives them. On a terminal it takes the current branch.
"""

import argparse
import sys

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session, opened
from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.render import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("remote", nargs="*", metavar="REMOTE", help="its name and address, as git gives them")
    _output.add_format_option(parser)


def main(args: argparse.Namespace) -> int:
    from dual_brain_gate.api.outgoing import Update, review_push  # `--help` loads every verb

    rows = [["HEAD", "HEAD", "", ""]] if sys.stdin.isatty() else [line.split()[-4:] for line in sys.stdin]
    remote = args.remote[0] if args.remote else "origin"
    # A ref that is deleted has only zeros for a tip.
    updates = [Update(remote, row[1], row[3]) for row in rows if len(row) == 4 and row[1].strip("0")]
    with opened(None) as repo, terminal.progress(not args.verbose) as progress:
        report = review_push(repo, updates, Options(progress=progress))
        on_error = Session.without_change(repo, Options()).workspace.settings.on_error
    _output.print_report(report, args.format)
    return _output.exit_code(report, tolerate_errors=on_error == "warn")
