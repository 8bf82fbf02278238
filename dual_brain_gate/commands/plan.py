"""Review a design or a request before there is code.

The APIs that it names are checked with or without a model. The exit codes are those of `run`.
"""

import argparse
import sys
from pathlib import Path

from dual_brain_gate.commands import _options, _output
from dual_brain_gate.core.report import Report
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import editing
from dual_brain_gate.render import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the plan, or - for stdin")
    request = parser.add_mutually_exclusive_group()
    request.add_argument("--request", metavar="TEXT", help="the user's original request, verbatim")
    request.add_argument("--request-file", metavar="FILE", help="the same from a file")
    parser.add_argument("--record", action="store_true", help="add its decisions to the memory")
    _options.add_review_options(parser)
    _output.add_output_options(parser)


def main(args: argparse.Namespace) -> int:
    from dual_brain_gate.pipeline import plan  # `--help` loads every verb

    if args.file == args.request_file == "-":
        raise UsageError("The plan and the request cannot both come from stdin.", "Put one in a file.")
    repo = Repository()
    if args.file == "-" and sys.stdin.isatty():
        print("Type the plan, and end it with Ctrl-D.", file=sys.stderr)
    if not (text := _options.read_text(args.file)).strip():
        raise UsageError("The plan is empty.", "Give a file that holds it, or pipe it to `plan -`.")
    job = _options.job_from(args, repo, plan.as_change(repo, _name(repo, args.file), text))
    if args.dry_run:
        return _output.print_prompts(*plan.preview(job), as_json=args.format == "json")
    _output.prepare_out(args.out)
    with terminal.progress() as progress:
        report = plan.review(job._replace(progress=progress), args.out)
    _output.print_report(
        report._replace(notes=(*report.notes, *_record(repo, report, args.record))), args.format
    )
    return _output.exit_code(report)


def _name(repo: Repository, file: str) -> str:
    path, root = Path(file).resolve(), repo.root.resolve()
    if file == "-":
        return "stdin"
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else Path(file).name


def _record(repo: Repository, report: Report, wanted: bool) -> list[str]:
    """A plan may still be dropped, so its decisions are remembered only on request."""
    if not report.decisions:
        return ["There is no decision to record."] * wanted
    if not wanted:
        return ["If you adopt the plan, run this again with `--record` to remember its decisions."]
    if report.status != "passed":
        return ["Its decisions were not recorded, because the plan did not pass."]
    conflicts = {item: f"{each.title} {each.quote}" for each in report.shown for item in each.memory_ids}
    try:
        return editing.record_decisions(repo, report.decisions, conflicts)
    except UsageError as error:
        return [f"Its decisions were not recorded. {error}"]
