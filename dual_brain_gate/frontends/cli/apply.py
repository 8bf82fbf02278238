"""Stage the fixes and tests of the last report's COMPLETED findings.

It makes all of its edits or none, and leaves your unstaged edits unstaged.
"""

import argparse

from dual_brain_gate import api
from dual_brain_gate.frontends.cli import _output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these findings")


def main(args: argparse.Namespace) -> int:
    _output.say(api.apply(ids=args.ids))
    return 0
