"""Write the review's outcome into a commit message. The hooks call this under `record: trailer`."""

import argparse
from pathlib import Path

from dual_brain_gate import config
from dual_brain_gate.api.session import opened
from dual_brain_gate.install import trailer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("message_file", metavar="MESSAGE_FILE", type=Path, help="as git gives it to a hook")


def main(args: argparse.Namespace) -> int:
    with opened(None) as repo:
        if config.load(repo)[0].record == "trailer":
            trailer.record(repo, args.message_file)
    return 0
