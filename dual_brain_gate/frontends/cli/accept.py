"""Record that a finding is right. Three of one pattern write a prevention rule.

Without an id, on a terminal, it walks through the findings of the last report.
"""

import argparse

from dual_brain_gate.frontends.cli import _verdicts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="as the report shows it")
    parser.add_argument("--why", metavar="TEXT", help="the reason, for the record")


def main(args: argparse.Namespace) -> int:
    return _verdicts.give("accept", args.ids, args.why)
