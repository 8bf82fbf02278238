"""Record that a finding is wrong, which lifts its block. Three of one pattern silence it.

Without an id, on a terminal, it walks through the findings of the last report.
"""

import argparse

from dual_brain_gate.frontends.cli import accept


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="as the report shows it")
    parser.add_argument("--why", metavar="TEXT", help="the reason, for the record; required with an id")


def main(args: argparse.Namespace) -> int:
    return accept.give("reject", args.ids, args.why)
