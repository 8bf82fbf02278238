"""Say whether a change would be reviewed, and why. No model is called."""

import argparse
import json

from dual_brain_gate import triage
from dual_brain_gate.commands import _options
from dual_brain_gate.render import structured
from dual_brain_gate.render.wording import printable
from dual_brain_gate.state import tasks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_change_options(parser)
    _options.add_trigger_options(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    job = _options.job_from(args)
    decision = triage.decide(job, tasks.load(job.repo, job.change)).decision
    if args.format == "json":
        print(json.dumps(structured.decision_object(decision), indent=2))
        return 0
    print(printable(f"{decision.action} ({decision.rule}): {decision.reason}"))
    for file in decision.files:
        print(printable(f"  {file.path}: {file.action} ({file.rule}): {file.reason}"))
    return 0
