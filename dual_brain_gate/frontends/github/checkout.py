"""Fetching what a shallow checkout lacks. No ref moves, and no file of the pull request is checked out."""

from base64 import b64encode
from contextlib import suppress

from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.errors import GitError
from dual_brain_gate.frontends.github.target import Target
from dual_brain_gate.frontends.github.workflow import Workflow
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository

_CHECK_ORIGIN = "The job needs `contents: read`, and this repository as its checkout's `origin`."
_DEPTHS = ("--depth=32", "--depth=512", "--unshallow")
_QUIETLY = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")


def change_of(repo: Repository, workflow: Workflow, target: Target) -> tuple[Change, str]:
    """The change from the merge base, and the tree that holds the rules for it.

    That is the base branch's tip: an author chooses the merge base, and could choose one with laxer rules.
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


def queue_entries(repo: Repository, workflow: Workflow, branch: str) -> dict[str, str]:
    """The branches of its merge queue, by commit."""
    refs = _remote_refs(repo, workflow, f"refs/heads/gh-readonly-queue/{branch}/*")
    return {commit: ref for ref, commit in refs.items()}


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
    with suppress(FileNotFoundError):
        return set((repo.common_dir / "shallow").read_text().split())
    return set()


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
