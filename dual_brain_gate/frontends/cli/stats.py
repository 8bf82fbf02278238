"""Show reviews, skips, catches, false positives and cost, by model, skill and pattern."""

import argparse
import json

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory.stats import collect
from dual_brain_gate.render.stats import render, stats_object


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    stats = collect(Repository())
    print(json.dumps(stats_object(stats), indent=2) if args.format == "json" else render(stats))
    return 0
