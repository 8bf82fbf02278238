"""Show what is pending, open, flagged or not reviewed on this branch.

Exit codes: 0 nothing stops a push; 1 a finding is open.
"""

import argparse
import json

from dual_brain_gate import api
from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.render import terminal, text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="until no review is pending")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    with terminal.progress(not args.verbose) as progress:
        status = api.status(wait=args.wait, progress=progress)
    if args.format == "json":
        print(json.dumps(status.to_json(), indent=2))
    else:
        terminal.show(text.Layout(_output.program_name(), terminal.width()).status(status))
    return int(bool(status.open))
