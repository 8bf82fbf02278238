"""Review a design or a request before there is code.

The APIs that it names are checked with or without a model. The exit codes are those of `run`.
"""

import argparse
import sys
from pathlib import Path

from dual_brain_gate import config
from dual_brain_gate.api.session import opened
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.render import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the plan, or - for stdin")
    parser.add_argument("--record", action="store_true", help="add its decisions to the memory")
    _options.add_request_options(parser, triggers=False)
    _options.add_review_options(parser)
    _output.add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    from dual_brain_gate.api.plans import PlanSession  # `--help` loads every verb

    if args.file == args.request_file == "-":
        raise UsageError("The plan and the request cannot both come from stdin.", "Put one in a file.")
    if args.file == "-" and sys.stdin.isatty():
        print("Type the plan, and end it with Ctrl-D.", file=sys.stderr)
    with opened(None) as repo, terminal.progress(not args.verbose) as progress:
        options = _options.options_from(args)._replace(progress=progress)
        path, root = Path(args.file).resolve(), repo.root.resolve()
        name = path.relative_to(root).as_posix() if path.is_relative_to(root) else Path(args.file).name
        name = "stdin" if args.file == "-" else name
        session = PlanSession(repo, options, name, config.read_text(args.file))
        if args.dry_run:
            return _output.print_prompts(*session.preview(), as_json=args.format == "json")
        report = session.review(args.record)
    _output.print_report(report, args.format)
    return _output.exit_code(report)
