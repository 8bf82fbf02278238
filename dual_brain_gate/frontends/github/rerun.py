"""A verdict starts the review again.

It reruns the pull request's own run, because a run that a comment starts has no check on the head commit.
"""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.frontends.github import discussion, target, verdicts
from dual_brain_gate.frontends.github.api import ApiError
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.render import markdown

EVENTS = ("issue_comment", "pull_request_review_comment")
_WAIT = 900
_BY_HAND = "The verdict stands; use Re-run jobs on the review's check to have it counted."


def answer(workflow: Workflow, login: str, review_workflow: str) -> str:
    """Returns what was done, for the log."""
    comment = workflow.field("comment")
    is_inline = workflow.event_name == "pull_request_review_comment"
    subject = workflow.field("pull_request" if is_inline else "issue")
    if not (verdicts.is_command(comment) and (is_inline or subject.get("pull_request"))):
        return "Ignored: this is not a verdict on a pull request."
    if not verdicts.is_collaborator(workflow, comment):
        return f"Ignored: {comment['user']['login']} may not write to this repository."
    number = subject["number"]
    try:
        inline = workflow.api.list(f"pulls/{number}/comments") if is_inline else []
        threads = discussion.threads_among(inline, login)
        verdict = verdicts.parse(comment, {thread.id: key for key, thread in threads.items()})
        _run_again(workflow, review_workflow, target.read_pull(workflow, number).head, comment)
    except GateError as error:
        # Nobody reads the log of a run that a comment started.
        thread = comment.get("in_reply_to_id") or comment["id"]
        path = f"pulls/{number}/comments/{thread}/replies" if is_inline else f"issues/{number}/comments"
        with suppress(ApiError):
            workflow.api.post(path, body=markdown.escape(str(error)))
        raise
    return f"Finding {verdict.finding_id} is reviewed again. {verdict.sentence}"


def _run_again(workflow: Workflow, file: str, head: str, comment: Any) -> None:
    deadline, pause, refusal = Deadline(_WAIT), 1, None
    while not deadline.expired:
        run = _latest_run(workflow, file, head)
        if run["run_started_at"] > comment["updated_at"]:
            return  # another verdict has started it, and it will read this one too
        if refusal:
            raise GateError(f"The review could not be started again. {refusal}", _BY_HAND)
        if run["status"] != "completed":  # it may have read the comments already
            time.sleep(pause)
            pause = min(2 * pause, 30)
            continue
        try:
            workflow.api.post(f"actions/runs/{run['id']}/rerun")
            return
        except ApiError as error:
            refusal = error
    raise GateError(f"The review is still running after {_WAIT // 60} minutes.", _BY_HAND)


def _latest_run(workflow: Workflow, file: str, head: str) -> Any:
    path = f"actions/workflows/{quote(file, safe='')}/runs"
    try:
        runs = workflow.api.get(path, event="pull_request", head_sha=head)["workflow_runs"]
    except ApiError as error:
        if error.status != 404:
            raise
        runs = []
    if not runs:
        hint = f"Set the input `workflow` to the file name of the review's workflow. {_BY_HAND}"
        raise UsageError(f"{file} has no run for commit {head[:12]}.", hint)
    return max(runs, key=lambda run: run["id"])
