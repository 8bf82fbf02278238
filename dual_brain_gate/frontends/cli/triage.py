"""Say whether a change would be reviewed, and why, file by file. No model is called."""

import argparse
import json
import sys

from dual_brain_gate.api.session import Session, opened
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.domain.schema import encode
from dual_brain_gate.frontends.cli import _options
from dual_brain_gate.render.wording import PROGRAM, printable

_PATH_WIDTH = 44


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_change_options(parser)
    _options.add_request_options(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    with opened(None) as repo:
        session = Session(repo, _options.under_pre_commit(repo, _options.options_from(args)))
        decision = session.triage()
    for warning in session.warnings:
        print(printable(f"{PROGRAM}: {warning}"), file=sys.stderr)
    if args.format == "json":
        print(json.dumps({"schema": SCHEMA, "decision": encode(decision)}, indent=2))
    else:
        files = sorted(decision.files, key=lambda file: file.action != "review")
        rule_width = max((len(file.rule) for file in files), default=0)
        path_width = min(max((len(file.path) for file in files), default=0), _PATH_WIDTH)
        print(printable(f"{decision.action} ({decision.rule}): {decision.reason}"))
        for f in files:
            print(printable(f"  {f.action:6}  {f.rule:{rule_width}}  {f.path:{path_width}}  {f.reason}"))
    return 0
