"""`/dual-brain reject WHY` and `/dual-brain accept`, from people who may write to the repository."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.frontends.github.api import ApiError
from dual_brain_gate.frontends.github.workflow import Workflow

COMMAND = "/dual-brain"
USAGE = (
    f"Reply to a finding with `{COMMAND} reject WHY` or `{COMMAND} accept`."
    f" Anywhere else, give its id: `{COMMAND} reject ID WHY`."
)


class Verdict(NamedTuple):
    finding_id: str
    rejects: bool
    why: str
    by: str
    comment: int

    @property
    def sentence(self) -> str:
        return f"Rejected by {self.by}: {self.why}" if self.rejects else f"Accepted by {self.by}."


def is_command(comment: Any) -> bool:
    """It must open the comment, so that quoting or explaining a command does not give it."""
    return re.match(rf"\s*{COMMAND}(\s|$)", comment.get("body") or "") is not None


def parse(comment: Any, subjects: Mapping[int, str]) -> Verdict:
    """`subjects` gives the finding that each of the gate's threads is about."""
    form = rf"\s*{COMMAND}\s+(accept|reject)(?:\s+`?([0-9a-f]{{8}}(?:-\d+)?)`?)?(?:\s+--why)?(?::?\s+(.*))?"
    said = re.fullmatch(form, comment["body"], re.DOTALL)
    if not said:
        raise UsageError("That is not a verdict.", USAGE)
    # In a thread, eight hex digits are more likely a commit that the reason begins with.
    subject = subjects.get(comment.get("in_reply_to_id"))
    if not (finding_id := subject or said[2]):
        raise UsageError("That names no finding.", USAGE)
    why = " ".join(f"{said[2] if said[2] and said[2] != finding_id else ''} {said[3] or ''}".split())
    if said[1] == "reject" and not why.strip("\"' "):
        raise UsageError("A rejection needs a reason, which is recorded.", USAGE)
    return Verdict(finding_id, said[1] == "reject", why, comment["user"]["login"], comment["id"])


def collect(workflow: Workflow, comments: Iterable[Any], subjects: Mapping[int, str]) -> dict[str, Verdict]:
    """The latest verdict on each finding."""
    verdicts = {}
    allowed: dict[str, bool] = {}
    for comment in sorted(filter(is_command, comments), key=lambda comment: comment["created_at"]):
        if not comment.get("user"):
            continue
        with suppress(UsageError):  # the run that the comment started has answered it
            verdict = parse(comment, subjects)
            if verdict.by not in allowed:
                allowed[verdict.by] = _is_known_collaborator(workflow, comment)
            if allowed[verdict.by]:
                verdicts[verdict.finding_id] = verdict
    return verdicts


def is_collaborator(workflow: Workflow, comment: Any) -> bool:
    user = comment["user"]
    if user.get("type") == "Bot":  # a bot can be made to repeat anybody's words
        return False
    try:
        access = workflow.api.get(f"collaborators/{quote(user['login'])}/permission")
    except ApiError as error:
        if error.status == 404:
            return False
        if error.status == 403:  # a fork's token may not ask; MEMBER would take in a whole organisation
            return comment.get("author_association") in ("OWNER", "COLLABORATOR")
        raise
    return access["permission"] in ("admin", "write")


def _is_known_collaborator(workflow: Workflow, comment: Any) -> bool:
    try:
        return is_collaborator(workflow, comment)
    except ApiError as error:
        workflow.warn(f"The verdicts of {comment['user']['login']} were not counted.", error)
        return False
