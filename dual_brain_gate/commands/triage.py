"""Say whether a change would be reviewed, and why, file by file. No model is called."""

import argparse
import json
import sys

from dual_brain_gate import triage
from dual_brain_gate.commands import _options
from dual_brain_gate.core.decision import Decision
from dual_brain_gate.render import structured
from dual_brain_gate.render.wording import PROGRAM, printable
from dual_brain_gate.state import tasks

_PATH_WIDTH = 44


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_change_options(parser)
    _options.add_trigger_options(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    job = _options.job_from(args)
    decision = triage.decide(job, tasks.load(job.repo, job.change)).decision
    for warning in job.warnings:
        print(printable(f"{PROGRAM}: {warning}"), file=sys.stderr)
    if args.format == "json":
        print(json.dumps(structured.decision_object(decision), indent=2))
    else:
        print(printable("\n".join(_lines(decision))))
    return 0


def _lines(decision: Decision) -> list[str]:
    files = sorted(decision.files, key=lambda file: file.action != "review")
    rule_width = max((len(file.rule) for file in files), default=0)
    path_width = min(max((len(file.path) for file in files), default=0), _PATH_WIDTH)
    rows = [f"  {f.action:6}  {f.rule:{rule_width}}  {f.path:{path_width}}  {f.reason}" for f in files]
    return [f"{decision.action} ({decision.rule}): {decision.reason}", *rows]
