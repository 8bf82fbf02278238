"""Take out the hooks and skills that `init` put in, and restore what was there. Config and memory stay."""

import argparse

from dual_brain_gate.frontends.cli import _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import wiring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def main(args: argparse.Namespace) -> int:
    _output.say(wiring.uninstall(Repository()))
    return 0
