"""What an event asks the gate to review: the commits, the request behind them, and any waiver."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.errors import GitError, UsageError
from dual_brain_gate.frontends.github.api import ApiError, Reply, User
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository

_COMMIT = r"[0-9a-f]{40}|[0-9a-f]{64}"
_CLOSES = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+"
_MAX_ISSUES = 5
_ISSUE_LENGTH = 6000
_CHECK_ORIGIN = "The job needs `contents: read`, and this repository as its checkout's `origin`."
_DEPTHS = ("--depth=32", "--depth=512", "--unshallow")
_QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")


class _Named(Reply):
    """A label or a repository."""

    name: str = ""
    full_name: str = ""


class _End(Reply):
    sha: str = ""
    ref: str = ""
    repo: _Named = _Named()  # a fork that was deleted has none


class Issue(Reply):
    number: int = 0
    title: str = ""
    body: str = ""
    pull_request: object = None


class Pull(Issue):
    user: User = User()
    state: str = ""
    labels: tuple[_Named, ...] = ()
    head: _End = _End()
    base: _End = _End()

    @property
    def open_base(self) -> str:
        """Once it is closed, the base branch may hold the head itself."""
        return "" if self.state == "closed" else self.base.ref

    @property
    def account(self) -> str:
        """For triage, in the form of a commit message. An agent is known by the address of its bot."""
        trailer = f"Author: {self.user.login} <{self.user.login}@users.noreply.github.com>"
        return "\n\n".join(filter(None, (self.title, self.body, self.user.login and trailer)))


class _IssueEvent(Reply):
    event: str = ""
    label: _Named = _Named()
    actor: User = User()


class Target(NamedTuple):
    occasion: Literal["push", "fork", "dispatch", "queue"]
    pull: Pull
    head: str
    base: str
    base_branch: str = ""  # its tip takes the place of `base`, which GitHub lets go stale


def find(workflow: Workflow, number: str, head: str) -> Target:
    """`number` and `head` are those that a maintainer gave for a dispatch."""
    name = workflow.event_name
    if name == "pull_request":
        head, base = (_commit(workflow, f"pull_request.{end}.sha") for end in ("head", "base"))
        workflow.field("pull_request.number")
        pull = Pull.model_validate(workflow.field("pull_request"))
        is_fork, pull = pull.head.repo.full_name != pull.base.repo.full_name, _latest(workflow, pull)
        return Target("fork" if is_fork else "push", pull, head, base, pull.open_base)
    if name == "merge_group":
        head, base = (_commit(workflow, f"merge_group.{end}_sha") for end in ("head", "base"))
        # `base` is the entry beneath, whose own check need not have passed for both to be merged.
        ref = str(workflow.field("merge_group.head_ref"))
        named = ref.rpartition("/")[0].partition("gh-readonly-queue/")[2]
        branch = str(workflow.field("merge_group").get("base_ref") or named).removeprefix("refs/heads/")
        return Target("queue", _queued(workflow, ref), head, base, branch)
    if name == "workflow_dispatch":
        return _dispatched(workflow, number.strip().removeprefix("#"), head.strip().lower())
    if name == "pull_request_target":
        hint = "Use `pull_request`. For a model's review of a fork, start the workflow by hand."
        raise UsageError("The gate does not run on pull_request_target, which holds secrets for forks.", hint)
    hint = "Use pull_request, merge_group or workflow_dispatch, or call `dual-brain-gate run --base REF`."
    raise UsageError(f"A {name} event names no pull request.", hint)


def change_of(repo: Repository, workflow: Workflow, target: Target) -> tuple[Change, str]:
    """The change from the merge base, and the tree that holds the rules for it.

    That is the base branch's tip: an author chooses the merge base, and could choose one with laxer rules.
    What a shallow checkout lacks is fetched, but no ref moves and no file is checked out.
    """
    repo.allow_downloads()  # neither tree need be the one that is checked out
    base = _tip(repo, workflow, target)
    for depth in _DEPTHS:
        if _has_history(repo, base, target.head):
            break
        options = (*_QUIETLY, depth) if _boundary(repo) else _QUIETLY
        try:
            repo.run("fetch", *options, "origin", base, target.head, env=_credentials(repo, workflow))
        except GitError as error:
            raise GitError(f"The commits could not be fetched. {error.message}", _CHECK_ORIGIN) from None
        repo.close()  # its reader has the old boundary in mind
    return changes.between(repo, base, target.head), repo.resolve(f"{base}^{{tree}}")


def queued_beneath(repo: Repository, workflow: Workflow, top: Target, start: str) -> Iterator[Pull]:
    """The pull requests between `start` and the merge queue's top entry."""
    refs = _remote_refs(repo, workflow, f"refs/heads/gh-readonly-queue/{top.base_branch}/*")
    entries = {commit: ref for ref, commit in refs.items()}
    commit = top.base
    while commit and commit != start:
        ref = entries.pop(commit, "")
        yield _queued(workflow, ref)
        commit = ref.rpartition("-")[2]


def read_pull(workflow: Workflow, number: int) -> Pull:
    pull = workflow.api.get(Pull, f"pulls/{number}")
    if not (pull.base.ref and all(re.fullmatch(_COMMIT, end.sha) for end in (pull.head, pull.base))):
        raise ApiError(f"GitHub did not name both ends of pull request {number}.", "Run the job again.")
    return pull.model_copy(update={"number": number})


def original_request(workflow: Workflow, pull: Pull) -> str:
    """The title and the linked issues. The body is the author's own account, which no model sees."""
    # Only this repository's: the token may be able to read issues that the author cannot.
    home, server = re.escape(workflow.repository), re.escape(workflow.server)
    text = re.sub(r"(?s)<!--.*?-->|```.*?```", "", pull.body)  # a template often holds an example
    found = re.findall(rf"(?i){_CLOSES}(?:#|{home}#|{server}/{home}/issues/)([0-9]{{1,9}})\b", text)
    if len(numbers := list(dict.fromkeys(map(int, found)))) > _MAX_ISSUES:
        workflow.warn(f"The reviewer was given only the first {_MAX_ISSUES} of the linked issues.")
    issues = (_issue(workflow, number) for number in numbers[:_MAX_ISSUES])
    return "\n\n".join(filter(None, (pull.title, *issues)))


def waiver(workflow: Workflow, pull: Pull, label: str) -> tuple[str, str]:
    """The reason for a skip and who gave it; both are empty without the label."""
    if not label or label.lower() not in (each.name.lower() for each in pull.labels):
        return "", ""
    who = ""
    with suppress(ApiError):  # the skip holds, whoever asked for it
        for each in workflow.api.list(_IssueEvent, f"issues/{pull.number}/events"):
            if (each.event, each.label.name.lower()) == ("labeled", label.lower()):
                who = each.actor.login
    return (f"{who} set the label {label}", who) if who else (f"the label {label} is set", "unknown")


def _latest(workflow: Workflow, known: Pull) -> Pull:
    """A rerun replays the old event, with the labels and title of that time."""
    try:
        return read_pull(workflow, known.number)
    except ApiError as error:
        workflow.warn("The pull request's latest title and labels could not be read.", error)
        return known


def _queued(workflow: Workflow, ref: str) -> Pull:
    """An entry's branch is named for its pull request and the commit beneath it."""
    named = re.search(r"/pr-([0-9]+)-[0-9a-f]+$", ref)
    return _latest(workflow, Pull(number=int(named[1]))) if named else Pull()


def _dispatched(workflow: Workflow, number: str, head: str) -> Target:
    if not re.fullmatch("[0-9]+", number) or not re.fullmatch(_COMMIT, head):
        hint = "Give `pull-request` its number, and `head-sha` the whole id of the commit that you have read."
        raise UsageError("A dispatched review needs a pull request and its head commit.", hint)
    pull = read_pull(workflow, int(number))
    if pull.head.sha != head:
        hint = "Read what was pushed since, then start the review with that commit."
        raise UsageError(f"The head of pull request {number} is {pull.head.sha}, not {head}.", hint)
    return Target("dispatch", pull, head, pull.base.sha, pull.open_base)


def _issue(workflow: Workflow, number: int) -> str:
    try:
        issue = workflow.api.get(Issue, f"issues/{number}")
    except ApiError as error:
        workflow.warn(f"The reviewer was not given linked issue {number}.", error)
        return ""
    text = "" if issue.pull_request else workflow.redact(f"Issue {number}: {issue.title}\n\n{issue.body}")
    if len(text) > _ISSUE_LENGTH:
        workflow.warn(f"The reviewer got only the first {_ISSUE_LENGTH:,} characters of issue {number}.")
    return text[:_ISSUE_LENGTH].strip()


def _commit(workflow: Workflow, path: str) -> str:
    if not re.fullmatch(_COMMIT, commit := str(workflow.field(path))):
        raise UsageError(f"The event's `{path}` is not a commit id.", "Check GITHUB_EVENT_PATH.")
    return commit


def _tip(repo: Repository, workflow: Workflow, target: Target) -> str:
    if not (branch := target.base_branch) and target.occasion != "queue":
        return target.base
    try:
        return _remote_refs(repo, workflow, f"refs/heads/{branch}")[f"refs/heads/{branch}"]
    except (GitError, KeyError) as error:
        if target.occasion == "queue":  # the event's base would leave the entries beneath unreviewed
            raise GitError(f"The tip of {branch} could not be read ({error}).", _CHECK_ORIGIN) from None
        workflow.warn(f"The tip of {branch} could not be read, so the rules are the event's base's.", error)
        return target.base


def _remote_refs(repo: Repository, workflow: Workflow, pattern: str) -> dict[str, str]:
    listed = repo.text("ls-remote", "origin", pattern, env=_credentials(repo, workflow))
    return {ref: commit for commit, ref in (row.split("\t") for row in listed.splitlines())}


def _has_history(repo: Repository, base: str, head: str) -> bool:
    """Finding a merge base is not enough: a better one may lie beyond a shallow clone's boundary."""
    if not all(repo.resolve(f"{commit}^{{commit}}") for commit in (base, head)):
        return False
    return _boundary(repo).isdisjoint(repo.text("rev-list", f"{base}...{head}").split())


def _boundary(repo: Repository) -> set[str]:
    shallow = repo.common_dir / "shallow"
    return set(shallow.read_text().split() if shallow.exists() else ())


def _credentials(repo: Repository, workflow: Workflow) -> dict[str, str]:
    """In the environment, so that the token is on no command line and in no file."""
    key = f"http.{workflow.server}/.extraHeader"
    basic = b64encode(f"x-access-token:{workflow.token}".encode()).decode()
    taken = int(repo.env.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(taken + 2)}
    # The empty value drops a header that the checkout left behind; GitHub refuses two.
    for number, value in enumerate(("", f"Authorization: Basic {basic}"), taken):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env
