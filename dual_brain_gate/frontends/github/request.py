"""What a pull request asks for, and whether its review is waived."""

import re
from contextlib import suppress

from dual_brain_gate.frontends.github.api import ApiError
from dual_brain_gate.frontends.github.target import Pull
from dual_brain_gate.frontends.github.workflow import Workflow

_CLOSES = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
_MAX_ISSUES = 5
_ISSUE_LENGTH = 6000


def original_request(workflow: Workflow, pull: Pull) -> str:
    """The title and the linked issues. The body is the author's own account, which no model sees."""
    numbers = _linked(workflow, pull)
    if len(numbers) > _MAX_ISSUES:
        workflow.warn(f"The reviewer was given only the first {_MAX_ISSUES} of the linked issues.")
    issues = (_issue(workflow, number) for number in numbers[:_MAX_ISSUES])
    return "\n\n".join(filter(None, (pull.title, *issues)))


def authors_account(pull: Pull) -> str:
    """For triage, in the form of a commit message. An agent is known by the address of its bot."""
    trailer = f"Author: {pull.author} <{pull.author}@users.noreply.github.com>" if pull.author else ""
    return "\n\n".join(filter(None, (pull.title, pull.body, trailer)))


def waiver(workflow: Workflow, pull: Pull, label: str) -> tuple[str, str]:
    """The reason for a skip and who gave it; both are empty without the label."""
    if label.lower() not in (name.lower() for name in pull.labels):
        return "", ""
    who = ""
    with suppress(ApiError):  # the skip holds, whoever asked for it
        for event in workflow.api.list(f"issues/{pull.number}/events"):
            if event["event"] == "labeled" and event["label"]["name"].lower() == label.lower():
                who = (event.get("actor") or {}).get("login", "")
    return (f"{who} set the label {label}", who) if who else (f"the label {label} is set", "unknown")


def _linked(workflow: Workflow, pull: Pull) -> list[int]:
    """Only this repository's: the token may be able to read issues that the author cannot."""
    home, server = re.escape(workflow.repository), re.escape(workflow.server)
    # A pull request template often holds an example in a comment.
    text = re.sub(r"(?s)<!--.*?-->|```.*?```", "", pull.body)
    found = re.findall(rf"(?i){_CLOSES}(?:#|{home}#|{server}/{home}/issues/)([0-9]{{1,9}})\b", text)
    return list(dict.fromkeys(map(int, found)))


def _issue(workflow: Workflow, number: int) -> str:
    try:
        issue = workflow.api.get(f"issues/{number}")
    except ApiError as error:
        workflow.warn(f"The reviewer was not given linked issue {number}.", error)
        return ""
    if issue.get("pull_request"):
        return ""
    text = f"Issue {number}: {issue['title']}\n\n{issue.get('body') or ''}".strip()
    if len(text) > _ISSUE_LENGTH:
        workflow.warn(
            f"The reviewer was given only the first {_ISSUE_LENGTH:,} characters of issue {number}."
        )
    return text[:_ISSUE_LENGTH]
