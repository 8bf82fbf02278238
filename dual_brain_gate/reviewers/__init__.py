"""Who reviews: only models that the user named, and never the one that wrote the change."""

from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import ReviewerSpec
from dual_brain_gate.core.reviewer import Panel
from dual_brain_gate.errors import SameModelError
from dual_brain_gate.reviewers.authors import authorship
from dual_brain_gate.reviewers.base import BaseReviewer
from dual_brain_gate.reviewers.names import is_program, names_a_model, same_model, vendor_of


def choose_panel(job: Job) -> Panel:
    """Quick, and makes no call. An empty panel means that no model is named."""
    named = job.settings.reviewers
    if not named:
        return Panel()
    authors = authorship(job)
    others = [spec for spec in named if not authors.could_be(spec.model)]
    if not others:
        raise _refusal(named[0].model, authors.could_be(named[0].model))
    if authors.vendors:
        others.sort(key=lambda spec: vendor_of(spec.model) in authors.vendors)
    return Panel(tuple(make_reviewer(job, spec) for spec in others), ", ".join(authors.models))


def make_reviewer(job: Job, spec: ReviewerSpec) -> BaseReviewer:
    """Raises UsageError for a name that can lead nowhere. A missing key or program fails only the call."""
    if is_program(spec):
        from dual_brain_gate.reviewers.program import ProgramReviewer

        return ProgramReviewer(job, spec)
    from dual_brain_gate.reviewers.http import HttpReviewer

    return HttpReviewer(job, spec)


def _refusal(reviewer: str, author: str) -> SameModelError:
    hint = "Name a different reviewer with `--model PROVIDER/NAME`."
    if reviewer == author:
        return SameModelError(f"{author} wrote this change, so it cannot review it.", hint)
    if names_a_model(reviewer) and same_model(reviewer, author):
        message = (
            f"{reviewer} is the same model as {author}, which wrote this change, so it cannot review it."
        )
        return SameModelError(message, hint)
    message = f"{reviewer} may run {author}, which wrote this change, so it cannot review it."
    return SameModelError(message, f"Say which other model to run, as in `--model {reviewer}/NAME`.")
