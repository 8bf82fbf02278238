"""What a run may do on each occasion, and how to tell the reader what it therefore left undone."""

import os
from collections.abc import Iterator

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.phrases import counted
from dual_brain_gate.core.report import NO_MODEL, Report
from dual_brain_gate.errors import UsageError
from dual_brain_gate.github.target import Target


def restrict(job: Job, target: Target) -> Job:
    if target.occasion == "dispatch":
        return job._replace(run_code=False)
    if job.settings.sandbox == "off":
        raise UsageError(
            "The sandbox is off, so the pull request's code could read this job's token and keys.",
            "Unset DUAL_BRAIN_SANDBOX, or remove `sandbox: off` from the runner's user config.",
        )
    return job._replace(settings=job.settings._replace(reviewers=())) if _keyless(target) else job


def with_true_reasons(report: Report, target: Target) -> Report:
    """The pipeline only knows that it was given no model."""
    if not (keyless := _keyless(target)):
        return report
    reasons = {NO_MODEL: f"{keyless} gets no key"}
    listed = (entry._replace(why=reasons.get(entry.why, entry.why)) for entry in report.unreviewed)
    return report._replace(unreviewed=tuple(listed))


def cautions(report: Report, target: Target) -> Iterator[str]:
    if report.decision.action == "review" and not (report.reviewer or report.failures):
        if keyless := _keyless(target):
            yield (
                f"No model reviewed this pull request: {keyless} gets no key, so only the built-in checks"
                " ran. For a model's review, a maintainer can start this workflow by hand with"
                f" pull-request `{target.pull.number}` and head-sha `{target.head}`."
            )
        else:
            yield "No model reviewed this pull request, because none is named. Set `model` and `api-key`."
    if target.occasion == "dispatch":
        yield "This review was started by hand, so none of the code was run and no test has proved a finding."
        return
    untried = [finding for finding in report.shown if finding.trial.obstacle == "environment"]
    if untried:
        yield (
            f"{counted(len(untried), 'finding')} could not be tried. {untried[0].trial.note}"
            " In a workflow, use a Linux runner, and install the dependencies in a step before the gate's."
        )


def _keyless(target: Target) -> str:
    """Whose pull request it is, if GitHub withholds the secrets from it."""
    if target.occasion == "fork":
        return "a fork"
    has_key = any(value for name, value in os.environ.items() if name.endswith("_API_KEY"))
    return "Dependabot" if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]" and not has_key else ""
