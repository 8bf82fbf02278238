"""Record that a finding is wrong, which lifts its block."""

import argparse

from dual_brain_gate import memory
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.state import runs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="+", metavar="ID")
    parser.add_argument("--why", required=True, metavar="TEXT")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    for report, finding in runs.find(repo, args.ids):
        memory.record_verdict(repo, report, finding, "reject", args.why)
        print(f"Rejected {finding.id}.")
    return 0
