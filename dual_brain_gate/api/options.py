"""A run's options, and the change and the request that they name."""

import os
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import NamedTuple

from dual_brain_gate import config
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline, stage
from dual_brain_gate.git import changes, trees
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import runs

SETTINGS = (
    "model",
    "base_url",
    "author_model",
    "depth",
    "focus",
    "fail_on",
    "on_error",
    "python",
    "deadline",
    "wait",
)


class Options(NamedTuple):
    """`run`'s options. None leaves a setting to the environment and the config."""

    base: str | None = None
    head: str | None = None
    worktree: bool = False
    again: str | None = None
    request: str | None = None
    request_file: str | PathLike[str] | None = None
    constraints: Sequence[str] | None = None
    message: str = ""  # the author's own account of the change; no model sees it
    force: bool = False
    skip: str | None = None
    lift: Sequence[str] | None = None
    done: bool = False
    hook: bool = False
    author_skill: str | None = None
    model: str | None = None
    base_url: str | None = None
    author_model: str | None = None
    depth: str | None = None
    focus: str | None = None
    fail_on: str | None = None
    on_error: str | None = None
    python: str | PathLike[str] | None = None
    deadline: float | None = None
    wait: float | None = None
    out: str | PathLike[str] | None = None
    progress: Callable[[str], None] = lambda step: None
    # For a frontend that knows more than this clone does:
    change: Change | None = None
    rules_tree: str | None = None  # holds the config and the memory; "" is the working tree
    settings: Settings | None = None  # in place of those that would be loaded
    ledger_key: str = ""  # under which the review is recorded, whatever its outcome
    is_rewrite: bool = False  # it may join commits that have had their review
    skipped_by: str = ""
    may_run_code: bool = True
    may_ask_model: bool = True
    env: Mapping[str, str] = os.environ  # where DUAL_BRAIN_SKIP and its kin speak of this change


@stage("reading the change")
def change_of(repo: Repository, options: Options, deadline: Deadline) -> Change:
    base, head = options.base, options.head
    if head is not None and (options.worktree or base is None):
        raise UsageError(
            "--head needs --base, and does not go with --worktree.", "Use --base REF --head REF."
        )
    if base == "":
        raise UsageError("--base is empty.", "Give a branch or a commit, for example --base main.")
    if options.worktree:
        return changes.worktree(repo, base, deadline)
    change = changes.between(repo, base, head or "HEAD", deadline) if base else changes.staged(repo, deadline)
    if options.done and base and head is None:  # what finishes the task may not be committed yet
        tree = trees.staged_tree(repo)
        change = change._replace(new_tree=tree, files=compare(repo, change.base_tree, tree, deadline))
    if options.done and not (base or change.files):
        hint = "Say where the task began, for example: dual-brain-gate run --done --base main"
        raise UsageError("Nothing is staged, so there is no finished task to check.", hint)
    return change


def as_before(repo: Repository, options: Options) -> Options:
    """The change and the options of an unfinished run, but for those that are given anew."""
    if options.base or options.head or options.worktree:
        raise UsageError("--again names the change itself.", "Leave out --base, --head and --worktree.")
    report, before = runs.recorded(repo, options.again or "")
    unset = {
        name: value
        for name, value in before.items()
        if name in Options._fields and not getattr(options, name)
    }
    return options._replace(**unset, change=changes.as_reviewed(repo, report.change), force=True)


def request_of(
    repo: Repository, change: Change, options: Options, constraints: Sequence[str], author_model: str
) -> Request:
    if options.skip is not None and not options.skip.strip():
        raise UsageError("--skip needs a reason, which is recorded.", 'For example: --skip "vendored code".')
    waiver = options.env.get("DUAL_BRAIN_SKIP", "").strip()
    text = config.read_text(options.request_file) if options.request_file else options.request
    further = [options.constraints] if isinstance(options.constraints, str) else options.constraints or ()
    messages: tuple[str, ...] = (options.message,) if options.message else ()
    if change.source == "range":
        messages += changes.messages(repo, change)
    lifts = [options.lift] if isinstance(options.lift, str) else options.lift or ()
    lifted = " ".join((*lifts, options.env.get("DUAL_BRAIN_LIFT", ""))).lower().replace(",", " ").split()
    return Request(
        text or options.env.get("DUAL_BRAIN_REQUEST", ""),
        tuple(dict.fromkeys((*constraints, *further))),
        options.done,
        author_model,
        messages,
        options.force,
        options.skip or ("" if waiver.lower() in ("0", "false", "no", "off") else waiver),
        options.skipped_by,
        tuple(each.strip("`[]\"'") for each in lifted),
        options.author_skill or options.env.get("DUAL_BRAIN_AUTHOR_SKILL", ""),
        options.hook,
    )
