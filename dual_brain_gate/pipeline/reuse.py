"""What an agent's turns or earlier commits have had reviewed is not paid for twice.

Reviews are followed file by file, since a working tree holds more than what is committed from it.
"""

import time
from collections.abc import Iterable, Sequence
from typing import TypeVar

from dual_brain_gate import triggers
from dual_brain_gate.domain.change import Change, Entry
from dual_brain_gate.domain.decision import Decision, Triage
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report, Request, Reviewed
from dual_brain_gate.git import trees
from dual_brain_gate.git.diff import compare
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import tasks, turns
from dual_brain_gate.store.ledger import Ledger, reviews_of
from dual_brain_gate.store.tasks import Task
from dual_brain_gate.workspace import Workspace

Review = TypeVar("Review")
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
    for path in {path for file in change.files for path in (file.old_path, file.path)}:
        steps = ((review, review.steps.get(path, ())) for review in reviews)
        version, way = _furthest(*_versions(repo, change, path), steps)
        if way and (not version or repo.resolve(version.split()[1])):
            reached[path] = Entry(*version.split()) if version else None
            used |= {review.key: review for review in way}
    if not used:
        return triage, task
    blocking = (finding for review in used.values() for finding in review.blocking)
    task = task._replace(open=tasks.with_open(Task(), (*blocking, *task.open), "").open)

    read = trees.tree_with(repo, change.base_tree, reached)
    rest = change._replace(base_tree=read, files=compare(repo, read, change.new_tree))
    since = triggers.decide(workspace.of(rest), request, Task()).decision
    if since.action == "review":
        return triage, task
    reviewers = ", ".join(dict.fromkeys(review.reviewer for review in used.values()))
    reason = f"{reviewers} reviewed this when the agent's turn ended"
    reason += f"; since then, {since.reason}" if rest.files else ""
    return _reviewed(triage, reason), task


def after_commits(workspace: Workspace, request: Request, triage: Triage) -> Triage:
    """A skip, for a squash of commits that have passed. Only then is the ledger worth reading."""
    repo, change = workspace.repo, workspace.change
    is_squash = (repo.git_dir / "SQUASH_MSG").exists() or repo.resolve("ORIG_HEAD^{tree}") == change.new_tree
    if request.force or request.done or triage.decision.action != "review" or not is_squash:
        return triage
    entries = Ledger(repo).entries()
    reports = [entry.report for entry in reviews_of(repo, change, entries)] or _file_by_file(
        workspace, triage, [entry.report for entry in reversed(entries)]
    )
    if not reports or any(report.status != "passed" for report in reports):
        return triage
    return _reviewed(
        triage, f"{reports[-1].reviewer} reviewed this in {counted(len(reports), 'earlier commit')}"
    )


def _file_by_file(workspace: Workspace, triage: Triage, reports: Sequence[Report]) -> list[Report]:
    """Those that lead to each file that needs a review. A skipped commit between them leaves no report."""
    repo, used = workspace.repo, dict[Reviewed, Report]()
    for path in (file.path for file in triage.decision.files if file.action == "review"):
        start, end = _versions(repo, workspace.change, path)
        steps = (
            (report, _versions(repo, report.change, path))
            for report in reports
            if any(file.path == path for file in report.decision.files)
            and repo.resolve(report.change.base_tree)
            and repo.resolve(report.change.new_tree)
        )
        version, way = _furthest(start, end, steps)
        if version != end or not way:
            return []
        used |= {report.change: report for report in way}
    return list(used.values())


def _versions(repo: Repository, change: Change | Reviewed, path: str) -> tuple[str, str]:
    return turns.version(repo, change.base_tree, path), turns.version(repo, change.new_tree, path)


def _reviewed(triage: Triage, reason: str) -> Triage:
    files = (
        file._replace(action="skip", rule="reviewed", reason=reason) if file.action == "review" else file
        for file in triage.decision.files
    )
    return Triage(Decision("skip", "reviewed", reason, files=tuple(files)))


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
