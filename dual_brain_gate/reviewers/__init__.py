"""Who reviews: only models that the user named, and never the one that wrote the change."""

import re

from dual_brain_gate.config.job import Job
from dual_brain_gate.core.reviewer import Panel
from dual_brain_gate.errors import SameModelError
from dual_brain_gate.reviewers.http import HttpReviewer


def choose_panel(job: Job) -> Panel:
    """Quick, and makes no call. An empty panel means that no model is named."""
    author = job.settings.author_model
    others = [spec for spec in job.settings.reviewers if _canonical(spec.model) != _canonical(author)]
    if job.settings.reviewers and not others:
        raise SameModelError(
            f"{job.settings.reviewers[0].model} wrote this change, so it cannot review it.",
            "Name a different reviewer with `--model PROVIDER/NAME`.",
        )
    return Panel(tuple(HttpReviewer(job, spec) for spec in others), author)


def _canonical(model: str) -> str:
    name = re.sub(r"-(latest|\d{8}|\d{4}-\d\d-\d\d)$", "", model.lower().rpartition("/")[2])
    return re.sub(r"\W", "", name)
