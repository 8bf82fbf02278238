"""Review the staged change, a range of commits, or the working tree.

Exit codes: 0 skipped, passed or checked; 1 blocked; 2 usage or config error; 3 not reviewed.
"""

import argparse
from importlib import import_module

from dual_brain_gate.commands import _options, _output
from dual_brain_gate.core.deadline import Background
from dual_brain_gate.render import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_change_options(parser)
    _options.add_trigger_options(parser)
    _options.add_review_options(parser)
    _output.add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    # A skip is mostly waiting for git and importing, so the two overlap.
    importing = Background(lambda: import_module("dual_brain_gate.gate"))
    job = _options.job_from(args)
    importing.result()
    from dual_brain_gate import gate

    if args.dry_run:
        return _output.print_prompts(*gate.preview(job), as_json=args.format == "json")
    _output.prepare_out(args.out)
    with terminal.progress() as progress:
        report = gate.review(job._replace(progress=progress), args.out)
    _output.print_report(report, args.format)
    return _output.exit_code(report, tolerate_errors=job.hook and job.settings.on_error == "warn")
