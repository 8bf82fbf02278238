"""What an agent's turns or earlier commits have had reviewed is not paid for twice.

Reviews are followed file by file, since a working tree holds more than what is committed from it.
"""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from dual_brain_gate import triggers
from dual_brain_gate.domain.change import Change, Entry
from dual_brain_gate.domain.decision import Decision, Triage
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report, Request, Reviewed
from dual_brain_gate.git import trees
from dual_brain_gate.git.diff import compare
from dual_brain_gate.store import tasks, turns
from dual_brain_gate.store.ledger import Ledger, reviews_of
from dual_brain_gate.store.tasks import Task
from dual_brain_gate.workspace import Workspace

Review = TypeVar("Review")
Versions = Mapping[str, Entry | None]  # by path; None where there is no such file
_CONVERSATIONS = 5
_LONGEST_TURN = 6 * 3600  # seconds; an interrupted turn never says that it has ended


def with_request(workspace: Workspace, request: Request) -> Request:
    """A commit that holds a turn's work is reviewed on what the user asked, and not by that turn's model."""
    repo, change = workspace.repo, workspace.change
    for turn in () if request.text else turns.latest(repo)[:_CONVERSATIONS]:
        is_live = turn.state == "running" and time.time() - turn.began < _LONGEST_TURN
        ends = (turn.base_tree, change.new_tree if is_live else turn.seen_tree)
        if ends[0] != ends[1] and all(map(repo.resolve, ends)):
            before, after, now = map(repo.listing, (*ends, change.new_tree))
            if any(before.get(f.path) != after.get(f.path) == now.get(f.path) for f in change.files):
                authors = ",".join(filter(None, (request.author_model, *turn.authors)))
                return request._replace(text=turn.request, author_model=authors)
    return request


def after_turns(workspace: Workspace, request: Request, triage: Triage, task: Task) -> tuple[Triage, Task]:
    """A skip, if what no turn's review has read would be one. What blocked those turns is open either way."""
    repo, change = workspace.repo, workspace.change
    if request.force or request.done or not (reviews := turns.reviews(repo)):
        return triage, task
    reached = {}
    used: dict[str, turns.TurnReview] = {}
    for path in _paths(change):
        steps = ((review, review.steps.get(path, ())) for review in reviews)
        start, end = (turns.version(repo, tree, path) for tree in (change.base_tree, change.new_tree))
        version, way = _furthest(start, end, steps)
        if way and (not version or repo.resolve(version.split()[1])):
            reached[path] = Entry(*version.split()) if version else None
            used |= {review.key: review for review in way}
    if not used:
        return triage, task
    blocking = (finding for review in used.values() for finding in review.blocking)
    task = task._replace(open=tasks.with_open(Task(), (*blocking, *task.open), "").open)
    reviewers = ", ".join(dict.fromkeys(review.reviewer for review in used.values()))
    reason = f"{reviewers} reviewed this when the agent's turn ended"
    return _unless_more(workspace, request, triage, reached, reason), task


def is_squash(workspace: Workspace) -> bool:
    """Only for such a commit is the ledger worth reading."""
    repo, tree = workspace.repo, workspace.change.new_tree
    return (repo.git_dir / "SQUASH_MSG").exists() or repo.resolve("ORIG_HEAD^{tree}") == tree


def after_commits(workspace: Workspace, request: Request, triage: Triage) -> Triage:
    """A skip, if the change joins commits that have passed, and what it adds to them would be one."""
    repo, change = workspace.repo, workspace.change
    if request.force or request.done or triage.decision.action != "review":
        return triage
    entries = Ledger(repo).entries()
    reports = [entry.report for entry in reviews_of(repo, change, entries)]
    if reports and all(report.status == "passed" for report in reports):
        reached: Versions = {path: repo.listing(change.new_tree).get(path) for path in _paths(change)}
    else:
        reached, reports = _file_by_file(workspace, [entry.report for entry in reversed(entries)])
    if not reports:
        return triage
    reason = f"{reports[-1].reviewer} reviewed this in {counted(len(reports), 'earlier commit')}"
    return _unless_more(workspace, request, triage, reached, reason)


def _file_by_file(workspace: Workspace, reports: Sequence[Report]) -> tuple[Versions, list[Report]]:
    """How far passed reviews have read each file, and which did. A part of a change may need its rest."""
    repo, change, paths = workspace.repo, workspace.change, _paths(workspace.change)

    def blobs(trees_of: Change | Reviewed, path: str) -> list[str]:
        return [repo.resolve(f"{tree}:{path}") for tree in (trees_of.base_tree, trees_of.new_tree)]

    read = (
        (r, {f.path for f in r.decision.files if f.action == "review"})
        for r in reports
        if r.status == "passed"
    )
    whole = [
        (report, files)
        for report, files in read
        if files <= paths and repo.resolve(report.change.base_tree) and repo.resolve(report.change.new_tree)
    ]
    reached, used = {}, dict[Reviewed, Report]()
    for path in paths:
        start, end = blobs(change, path)
        _, way = _furthest(start, end, ((r, blobs(r.change, path)) for r, files in whole if path in files))
        if way:
            reached[path] = repo.listing(way[-1].change.new_tree).get(path)
            used |= {report.change: report for report in way}
    return reached, list(used.values())


def _paths(change: Change) -> set[str]:
    return {path for file in change.files for path in (file.old_path, file.path)}


def _unless_more(
    workspace: Workspace, request: Request, triage: Triage, reached: Versions, reason: str
) -> Triage:
    """A skip for that reason, unless what differs from the reviewed versions needs a review itself."""
    repo, change = workspace.repo, workspace.change
    read = trees.tree_with(repo, change.base_tree, reached)
    rest = change._replace(base_tree=read, files=compare(repo, read, change.new_tree))
    since = triggers.decide(workspace.of(rest), request, Task()).decision
    if since.action == "review":
        return triage
    reason += f"; since then, {since.reason}" if rest.files else ""
    files = (
        file._replace(action="skip", rule="reviewed", reason=reason) if file.action == "review" else file
        for file in triage.decision.files
    )
    return Triage(Decision("skip", "reviewed", reason, files=tuple(files)), notes=triage.notes)


def _furthest(
    start: str, end: str, steps: Iterable[tuple[Review, Sequence[str]]]
) -> tuple[str, list[Review]]:
    """The version to which reviews lead from `start` (`end`, or else the newest), and those reviews."""
    ways: dict[str, list[Review]] = {start: []}
    newest = start
    for review, step in steps:
        if step and step[0] in ways:
            ways |= {version: [*ways[step[0]], review] for version in step[1:]}
            newest = step[-1]
    version = end if end in ways else newest
    return version, ways[version]
