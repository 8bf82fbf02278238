"""What an event asks the gate to review."""

import re
from typing import Any, Literal, NamedTuple

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.frontends.github.api import ApiError
from dual_brain_gate.frontends.github.workflow import Workflow

_COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"


class Pull(NamedTuple):
    number: int = 0
    title: str = ""
    body: str = ""
    author: str = ""
    labels: tuple[str, ...] = ()
    head: str = ""
    base: str = ""
    base_branch: str = ""  # empty once it is closed: by then the branch may hold the head itself
    from_fork: bool = False


class Target(NamedTuple):
    occasion: Literal["push", "fork", "dispatch", "queue"]
    pull: Pull
    head: str
    base: str
    base_branch: str = ""  # its tip takes the place of `base`, which GitHub lets go stale

    @property
    def takes_comments(self) -> bool:
        """A fork's token cannot write, and a queue's commit is not the pull request's."""
        return self.occasion in ("push", "dispatch")


def find(workflow: Workflow, number: str, head: str) -> Target:
    """`number` and `head` are those that a maintainer gave for a dispatch."""
    name = workflow.event_name
    if name == "pull_request":
        return _pushed(workflow)
    if name == "merge_group":
        return _queued(workflow)
    if name == "workflow_dispatch":
        return _dispatched(workflow, number.strip().removeprefix("#"), head.strip().lower())
    if name == "pull_request_target":
        hint = "Use `pull_request`. For a model's review of a fork, start the workflow by hand."
        raise UsageError("The gate does not run on pull_request_target, which holds secrets for forks.", hint)
    hint = "Use pull_request, merge_group or workflow_dispatch, or call `dual-brain-gate run --base REF`."
    raise UsageError(f"A {name} event names no pull request.", hint)


def read_pull(workflow: Workflow, number: int) -> Pull:
    return _pull(workflow.api.get(f"pulls/{number}"))


def _pushed(workflow: Workflow) -> Target:
    head, base = (_commit(workflow, f"pull_request.{end}.sha") for end in ("head", "base"))
    workflow.field("pull_request.number")
    pull = _latest(workflow, _pull(workflow.field("pull_request")))
    return Target("fork" if pull.from_fork else "push", pull, head, base, pull.base_branch)


def _queued(workflow: Workflow) -> Target:
    head, base = (_commit(workflow, f"merge_group.{end}_sha") for end in ("head", "base"))
    named = re.search(r"/pr-(\d+)-[0-9a-f]+$", workflow.field("merge_group.head_ref"))
    return Target("queue", _latest(workflow, Pull(int(named[1]))) if named else Pull(), head, base)


def _dispatched(workflow: Workflow, number: str, head: str) -> Target:
    if not re.fullmatch("[0-9]+", number) or not re.fullmatch(_COMMIT, head):
        hint = "Give `pull-request` its number, and `head-sha` the whole id of the commit that you have read."
        raise UsageError("A dispatched review needs a pull request and its head commit.", hint)
    pull = read_pull(workflow, int(number))
    if pull.head != head:
        hint = "Read what was pushed since, then start the review with that commit."
        raise UsageError(f"The head of pull request {number} is {pull.head}, not {head}.", hint)
    return Target("dispatch", pull, head, pull.base, pull.base_branch)


def _latest(workflow: Workflow, known: Pull) -> Pull:
    """A rerun replays the old event, with the labels and title of that time."""
    try:
        return read_pull(workflow, known.number)
    except ApiError as error:
        workflow.warn("The pull request's latest title and labels could not be read.", error)
        return known


def _pull(data: Any) -> Pull:
    head, base = data["head"], data["base"]
    # A fork that was deleted has no repository at all.
    homes = [(end.get("repo") or {}).get("full_name") for end in (head, base)]
    return Pull(
        data["number"],
        data.get("title") or "",
        data.get("body") or "",
        (data.get("user") or {}).get("login", ""),
        tuple(label["name"] for label in data.get("labels", ())),
        head["sha"],
        base["sha"],
        base.get("ref", "") if data.get("state") != "closed" else "",
        from_fork=homes[0] != homes[1],
    )


def _commit(workflow: Workflow, path: str) -> str:
    commit = str(workflow.field(path))
    if not re.fullmatch(_COMMIT, commit):
        raise UsageError(f"The event's `{path}` is not a commit id.", "Check GITHUB_EVENT_PATH.")
    return commit
