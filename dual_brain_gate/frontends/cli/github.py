"""Review a pull request from a GitHub Actions job, and post the report on it.

The change comes from the job's event. Exit codes are those of `run`.
"""

import argparse

from dual_brain_gate.api.session import opened
from dual_brain_gate.domain.report import Report
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.frontends.github import PullRequestReview, rerun, target
from dual_brain_gate.frontends.github.discussion import COMMAND
from dual_brain_gate.frontends.github.workflow import Workflow, inert, inert_output
from dual_brain_gate.render import terminal, text, wording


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
    workflow = Workflow(args.token_login)
    with workflow.reporting_errors():
        if workflow.event_name in rerun.EVENTS:
            print(inert(rerun.answer(workflow, args.workflow)))
            return 0
        wanted = target.find(workflow, args.pull_request, args.head_sha)
        with opened(None) as repo:
            review = PullRequestReview(workflow, repo, wanted, _options.options_from(args), args.skip_label)
            if args.dry_run:
                with inert_output(args.format == "json"):
                    return _output.print_prompts(*review.session.preview(), as_json=args.format == "json")
            outcome = review.run()
    report = outcome.report
    with inert_output(is_json=args.format in ("json", "sarif")):
        if args.format == "text":
            terminal.show(text.Layout(COMMAND, is_local=False).report(report), colour=False)
        else:
            _output.print_report(report, args.format)
    code = _output.exit_code(report, tolerate_errors=args.on_error == "warn")
    code = 3 if report.status == "checked" and args.on_checked == "block" else code
    _annotate(workflow, report, outcome.cautions, code)
    return code


def _annotate(workflow: Workflow, report: Report, cautions: tuple[str, ...], code: int) -> None:
    for failure in report.failures:
        workflow.annotate("error" if code else "warning", failure)
    for caution in cautions:
        workflow.annotate("error" if code == 3 else "warning", caution)
    for warning in workflow.warnings:
        workflow.annotate("warning", warning)
    for finding in sorted(report.shown, key=lambda finding: not finding.blocking):
        reason = finding.ruling.why if finding.ruling else ""
        sentences = (reason, finding.claim.detail or finding.title, wording.proof(finding.proof), finding.why)
        workflow.annotate(
            "error" if finding.blocking else "notice" if finding.section == "suggested" else "warning",
            "\n".join(filter(None, sentences)),
            f"{finding.title[:200]} [{finding.id}]",
            file=finding.place.path,
            line=finding.place.line,
        )
    for note in report.notes:
        workflow.annotate("notice", note)
