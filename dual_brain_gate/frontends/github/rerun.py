"""A verdict starts the review again.

It reruns the pull request's own run, because a run that a comment starts has no check on the head commit.
"""

import time
from contextlib import suppress
from urllib.parse import quote

from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.frontends.github import discussion, target
from dual_brain_gate.frontends.github.api import ApiError, Comment, Reply
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.render import markdown

EVENTS = {"issue_comment": "issue", "pull_request_review_comment": "pull_request"}  # and their subjects
_WAIT = 900
_BY_HAND = "The verdict stands; use Re-run jobs on the review's check to have it counted."


class _Run(Reply):
    id: int = 0
    status: str = "completed"
    run_started_at: str = ""


class _Runs(Reply):
    workflow_runs: tuple[_Run, ...] = ()


def answer(workflow: Workflow, review_workflow: str) -> str:
    """Returns what was done, for the log."""
    subject = EVENTS[workflow.event_name]
    number, is_inline = workflow.field(f"{subject}.number"), subject == "pull_request"
    workflow.field("comment.body")
    comment = Comment.model_validate(workflow.field("comment"))
    if not (discussion.is_command(comment) and (is_inline or workflow.field(subject).get("pull_request"))):
        return "Ignored: this is not a verdict on a pull request."
    if not discussion.is_collaborator(workflow, comment):
        return f"Ignored: {comment.user.login} may not write to this repository."
    try:
        threads = discussion.read_inline(workflow, number)[1] if is_inline else {}
        verdict = discussion.parse_verdict(comment, threads)
        _run_again(workflow, review_workflow, target.read_pull(workflow, number).head.sha, comment)
    except GateError as error:
        # Nobody reads the log of a run that a comment started.
        thread = comment.in_reply_to_id or comment.id
        path = f"pulls/{number}/comments/{thread}/replies" if is_inline else f"issues/{number}/comments"
        with suppress(ApiError):
            workflow.api.write("POST", path, body=markdown.escape(workflow.redact(str(error))))
        raise
    return workflow.redact(f"Finding {verdict.id} is reviewed again. {verdict.sentence}")


def _run_again(workflow: Workflow, file: str, head: str, comment: Comment) -> None:
    deadline, pause, refusal = Deadline(_WAIT), 1, None
    while not deadline.expired:
        run = _latest_run(workflow, file, head)
        if run.run_started_at > comment.updated_at > "":
            return  # another verdict has started it, and it will read this one too
        if refusal:
            raise GateError(f"The review could not be started again. {refusal}", _BY_HAND)
        if run.status != "completed":  # it may have read the comments already
            time.sleep(pause)
            pause = min(2 * pause, 30)
            continue
        try:
            workflow.api.write("POST", f"actions/runs/{run.id}/rerun")
            return
        except ApiError as error:
            refusal = error
    raise GateError(f"The review is still running after {_WAIT // 60} minutes.", _BY_HAND)


def _latest_run(workflow: Workflow, file: str, head: str) -> _Run:
    path = f"actions/workflows/{quote(file, safe='')}/runs"
    try:
        if runs := workflow.api.get(_Runs, path, event="pull_request", head_sha=head).workflow_runs:
            return max(runs, key=lambda run: run.id)
    except ApiError as error:
        if error.status != 404:
            raise
    hint = f"Set the input `workflow` to the file name of the review's workflow. {_BY_HAND}"
    raise UsageError(f"{file} has no run for commit {head[:12]}.", hint)
