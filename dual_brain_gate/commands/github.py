"""Review a pull request from a GitHub Actions job, and post the report on it.

The change comes from the job's event. Exit codes are those of `run`.
"""

import argparse
import json
from pathlib import Path

from dual_brain_gate import gate
from dual_brain_gate.commands import _options, _output
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.report import Report
from dual_brain_gate.errors import GateError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.github import (
    bodies,
    checkout,
    discussion,
    followup,
    limits,
    request,
    rerun,
    runner,
    target,
)
from dual_brain_gate.github.api import ApiError
from dual_brain_gate.github.discussion import Discussion
from dual_brain_gate.github.posting import Poster
from dual_brain_gate.github.runner import Annotation
from dual_brain_gate.github.target import Target
from dual_brain_gate.github.verdicts import COMMAND
from dual_brain_gate.github.workflow import Workflow
from dual_brain_gate.render import markdown, sarif, terminal, text
from dual_brain_gate.state import files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_trigger_options(parser)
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
    try:
        if workflow.event_name not in rerun.EVENTS:
            return _review(args, workflow)
        print(runner.inert(rerun.answer(workflow, args.token_login, args.workflow)))
        return 0
    except GateError as error:
        runner.write_summary(
            f"# Complement Report\n\n**Nothing was reviewed.** {markdown.escape(str(error))}\n"
        )
        runner.set_outputs({"status": "error"})
        runner.annotate([Annotation("error", str(error))])
        error.message, error.hint = runner.inert(error.message), runner.inert(error.hint)
        raise


def _review(args: argparse.Namespace, workflow: Workflow) -> int:
    wanted = target.find(workflow, args.pull_request, args.head_sha)
    job = _job(args, workflow, wanted)
    if args.dry_run:
        with runner.inert_output(args.format == "json"):
            return _output.print_prompts(*gate.preview(job), as_json=args.format == "json")
    _output.prepare_out(args.out)
    said = _discussion(workflow, wanted, args.token_login)
    earlier = said or Discussion()
    job = followup.resume(job, earlier)

    report = gate.review(job, args.out)

    report = limits.with_true_reasons(bodies.publishable(job, report), wanted)
    standings = followup.standings(job, report, earlier)
    cautions = tuple(limits.cautions(report, wanted))
    carried = bodies.carried_rejections(job, earlier.verdicts)
    outcome = bodies.Outcome(report, standings, earlier.verdicts, cautions, carried, workflow.url)
    runner.set_outputs(_outputs(workflow, report))
    if said and wanted.takes_comments:
        outcome = Poster(workflow, job, wanted.pull.number, args.token_login).post(outcome, said)
    runner.write_summary(bodies.summary(outcome, workflow.warnings))
    _print(report, args.format)
    code = _output.exit_code(report, tolerate_errors=args.on_error == "warn")
    if report.status == "checked" and args.on_checked == "block":
        code = 3
    runner.annotate(
        [
            *(Annotation("error" if code else "warning", failure) for failure in report.failures),
            *(Annotation("error" if code == 3 else "warning", caution) for caution in cautions),
            *(Annotation("warning", warning) for warning in workflow.warnings),
            *runner.of_findings(report),
            *(Annotation("notice", note) for note in report.notes),
        ]
    )
    return code


def _job(args: argparse.Namespace, workflow: Workflow, wanted: Target) -> Job:
    repo, pull = Repository(), wanted.pull
    job = _options.job_from(args, repo, *checkout.change_of(repo, workflow, wanted))
    if not job.skip:
        reason, who = request.waiver(workflow, pull, args.skip_label)
        job = job._replace(skip=reason, skipped_by=who)
    job = job._replace(
        request=job.request or request.original_request(workflow, pull),
        message=request.authors_account(pull),
    )
    return limits.restrict(job, wanted)


def _discussion(workflow: Workflow, wanted: Target, login: str) -> Discussion | None:
    try:
        return discussion.read(workflow, wanted.pull.number, login) if wanted.pull.number else None
    except ApiError as error:
        workflow.warn("Earlier findings and verdicts could not be read, so nothing was posted.", error)
        return None


def _outputs(workflow: Workflow, report: Report) -> dict[str, str]:
    outputs: dict[str, str] = {"status": report.status}
    artifacts = report.artifacts
    if artifacts.report:
        folder = Path(artifacts.report).parent
        outputs |= {"folder": str(folder), "report": artifacts.report, "patch": artifacts.patch or ""}
        outputs["tests"] = "\n".join(artifacts.tests)
        try:
            files.write(folder / "report.sarif", json.dumps(sarif.render(report), indent=2).encode())
            outputs["sarif"] = str(folder / "report.sarif")
        except OSError as error:
            workflow.warn("The SARIF file could not be saved.", error)
    return outputs


def _print(report: Report, form: str) -> None:
    with runner.inert_output(is_json=form in ("json", "sarif")):
        if form != "text":
            _output.print_report(report, form)
            return
        # Of the commands that the report offers, only `reject` works from a comment.
        local = (f"{COMMAND} apply", f"{COMMAND} report --dismissed")
        lines = text.render(report, COMMAND)
        terminal.show([line for line in lines if not (line and line[-1][0].endswith(local))], colour=False)
