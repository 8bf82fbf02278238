"""Review a pull request from a GitHub Actions job, and post the report on it.

The change comes from the job's event. Exit codes are those of `run`.
"""

import argparse

from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.frontends.github import rerun, runner, target
from dual_brain_gate.frontends.github.pull_request import PullRequestReview
from dual_brain_gate.frontends.github.runner import Annotation
from dual_brain_gate.frontends.github.verdicts import COMMAND
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.render import terminal, text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_request_options(parser)
    _options.add_review_options(parser)
    _output.add_output_options(parser)
    add = parser.add_argument_group("on GitHub").add_argument
    either = ("block", "warn")
    add("--on-error", choices=either, default="block", help="whether `not_reviewed` fails (default: block)")
    add("--on-checked", choices=either, default="warn", help="whether `checked` fails (default: warn)")
    add("--skip-label", metavar="NAME", default="dual-brain-skip", help="the label that waives a review")
    add("--token-login", metavar="NAME", default="github-actions[bot]", help="whom the token posts as")
    add("--pull-request", metavar="NUMBER", default="", help="for workflow_dispatch: what to review")
    add("--head-sha", metavar="COMMIT", default="", help="for workflow_dispatch: its head, in full")
    add("--workflow", metavar="FILE", default="dual-brain-gate.yml", help="what a verdict runs again")


def main(args: argparse.Namespace) -> int:
    workflow = Workflow()
    with runner.reporting_errors():
        if workflow.event_name in rerun.EVENTS:
            print(runner.inert(rerun.answer(workflow, args.token_login, args.workflow)))
            return 0
        wanted = target.find(workflow, args.pull_request, args.head_sha)
        review = PullRequestReview(workflow, wanted, _options.options_from(args), args.skip_label)
        if args.dry_run:
            with runner.inert_output(args.format == "json"):
                return _output.print_prompts(*review.session.preview(), as_json=args.format == "json")
        outcome = review.run(args.token_login)
    report = outcome.report
    with runner.inert_output(is_json=args.format in ("json", "sarif")):
        if args.format == "text":
            terminal.show(text.Layout(COMMAND, is_local=False).report(report), colour=False)
        else:
            _output.print_report(report, args.format)
    code = _output.exit_code(report, tolerate_errors=args.on_error == "warn")
    code = 3 if report.status == "checked" and args.on_checked == "block" else code
    runner.annotate(
        [
            *(Annotation("error" if code else "warning", failure) for failure in report.failures),
            *(Annotation("error" if code == 3 else "warning", caution) for caution in outcome.cautions),
            *(Annotation("warning", warning) for warning in workflow.warnings),
            *runner.of_findings(report),
            *(Annotation("notice", note) for note in report.notes),
        ]
    )
    return code
