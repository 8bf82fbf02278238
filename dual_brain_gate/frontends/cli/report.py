"""Show the last report again."""

import argparse

from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _output.add_format_option(parser)
    parser.add_argument("--dismissed", action="store_true", help="also list the dismissed findings, with why")


def main(args: argparse.Namespace) -> int:
    _output.print_report(runs.last(Repository()), args.format, args.dismissed)
    return 0
