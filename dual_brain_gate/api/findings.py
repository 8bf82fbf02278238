"""What a user does with a finding: apply its fix, accept it or reject it. Each returns what was done."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from dual_brain_gate import memory
from dual_brain_gate.domain.change import Change
from dual_brain_gate.domain.errors import EditError, GitError, UsageError
from dual_brain_gate.domain.findings import Claim, Edit, Finding
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Report
from dual_brain_gate.git import trees
from dual_brain_gate.git.edits import Applied, apply_edits, edited_files, working_file_after
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory import sync, verdicts
from dual_brain_gate.proof import anchor, identity, placing
from dual_brain_gate.store import runs, tasks
from dual_brain_gate.store.ledger import Ledger
from dual_brain_gate.workspace import Workspace


def apply(repo: Repository, ids: Sequence[str]) -> list[str]:
    found = _with_fixes(repo, ids)
    try:
        try:
            chosen, (changed, unstaged) = _apply(repo, found, at_home=True)
        except EditError:  # such as unstaged work just where a test would go
            chosen, (changed, unstaged) = _apply(repo, found, at_home=False)
    except EditError as error:
        hint = "Stage your edits, or move that file away, and run `dual-brain-gate run` for a fix that fits."
        raise UsageError(f"Nothing was applied. {error.message}", hint) from None
    except GitError as error:
        raise UsageError(f"Nothing was applied. {error.message}") from None
    if not changed:
        return ["Nothing to do: that is applied already."]

    said = [f"Applied {counted(len(chosen), 'finding')}:"]
    for report, finding, edits in chosen:
        paths = ", ".join(dict.fromkeys(edit.path for edit in edits))
        said += [f"  [{finding.id}] {finding.title}", f"    {paths}"]
        _note_applied(repo, report, finding, edits)
        said += memory.record_verdict(repo, report, finding, "accept", "applied")
    if not unstaged:
        return [*said, "It is staged. Read it with `git diff --cached`, then commit."]
    said.append(f"Not staged, like the lines that were reviewed: {', '.join(unstaged)}")
    return [*said, "Read it with `git diff HEAD`, then `git add` those files or use `git commit -a`."]


def give_verdict(
    repo: Repository,
    choice: Literal["accept", "reject"],
    ids: Sequence[str],
    why: str,
    by_agent: bool = False,
) -> list[str]:
    if choice == "reject" and not why.strip():
        raise UsageError("A rejection needs its reason, which is recorded.", 'Add --why "REASON".')
    said = []
    for report, finding in [_find(repo, each) for each in dict.fromkeys(ids)]:
        said.append(f"{choice.title()}ed {finding.id}: {finding.title}")
        if finding.blocking:
            said.append("  It no longer blocks." if choice == "reject" else "  It blocks until it is fixed.")
        said += memory.record_verdict(repo, report, finding, choice, why, by_agent)
    return [*said, *share_verdicts(repo)]


def share_verdicts(repo: Repository) -> list[str]:
    """A verdict counts from the journal, so trouble with the tracked files is no failure."""
    try:
        said = sync.update(repo)
    except (UsageError, OSError) as error:
        return [f"The verdict counts, but the memory was not updated. {error}"]
    return [*said, f"Commit {GATE_FOLDER}/ to share this with your team."] if said else []


def rejections_added(repo: Repository, change: Change) -> tuple[Verdict, ...]:
    """The rejections that the new tree has and the base lacks. They do not count until they are merged."""
    base, new = (verdicts.shared(repo, tree, []) for tree in (change.base_tree, change.new_tree))
    standing = set(verdicts.latest(base).values())
    return tuple(v for v in verdicts.latest(new).values() if v.verdict == "reject" and v not in standing)


def scopes_of(workspace: Workspace, claim: Claim) -> tuple[str, ...]:
    """Digests of the definition around the quoted code, today's first. Empty when that code is gone."""
    was, squeezed = claim.place, "".join(claim.place.quote.split())
    moved = (
        file.path
        for file in workspace.change.files
        if file.old_path == was.path
        or (file.status in ("added", "renamed") and squeezed in "".join(file.new_text.split()))
    )
    for path in (was.path, *moved):
        placed = anchor.locate(workspace, claim._replace(place=was._replace(path=path, line=0), test=""))
        if placed.place.line:
            return identity.digests(workspace, placed)
    return ("",)


def _with_fixes(repo: Repository, ids: Sequence[str]) -> list[tuple[Report, Finding]]:
    if not ids:
        rejected = memory.rejected_ids(repo)
        last = runs.last(repo, verbatim=True)
        # A later commit's report may stand before that of a late review.
        for report in (last,) if last.completed else _late_reports(repo)[:1]:
            if standing := [(report, finding) for finding in report.completed if finding.id not in rejected]:
                return standing
        hint = "`dual-brain-gate report` shows it; `apply ID` takes a finding of an earlier one."
        raise UsageError("Nothing was applied: the last report has no COMPLETED finding left.", hint)
    chosen = [_find(repo, each, verbatim=True) for each in dict.fromkeys(ids)]
    for _, finding in chosen:
        if finding.proof.outcome not in ("fixed", "covered") or finding.dismissal:
            hint = "`dual-brain-gate report` shows what is known of it."
            raise UsageError(f"Nothing was applied: {finding.id} has no verified fix.", hint)
    return chosen


def _find(repo: Repository, wanted: str, verbatim: bool = False) -> tuple[Report, Finding]:
    """A finding that stops a push may be older than the reports that are kept, or from another worktree."""
    try:
        report, finding = runs.find(repo, wanted, verbatim)
    except UsageError:
        for entry in Ledger(repo).entries():
            if found := [each for each in entry.report.findings if each.id == wanted]:
                return _as_committed(entry.report), found[0]
        raise
    return report if repo.resolve(report.change.new_tree) else _as_committed(report), finding


def _late_reports(repo: Repository) -> list[Report]:
    """Newest first, those with a fix for code that the last commit still has."""

    def is_there(finding: Finding) -> bool:
        return all(e.old.encode() in (repo.read_one("HEAD", e.path) or b"") for e in finding.claim.edits)

    late = (entry.report for entry in Ledger(repo).entries() if entry.is_late)
    return [_as_committed(report) for report in late if any(map(is_there, report.completed))]


def _as_committed(report: Report) -> Report:
    return report._replace(change=report.change._replace(source="range"))


def _apply(
    repo: Repository, found: Sequence[tuple[Report, Finding]], at_home: bool
) -> tuple[list[tuple[Report, Finding, list[Edit]]], Applied]:
    chosen = []
    edits: list[Edit] = []
    for report, finding in found:
        own = [*finding.claim.edits]
        own += _test_edits(repo, report, finding.claim, [*edits, *own], at_home)
        chosen.append((report, finding, own))
        edits += own
    return chosen, apply_edits(repo, edits, found[0][0].change)


def _test_edits(
    repo: Repository, report: Report, claim: Claim, earlier: Sequence[Edit], at_home: bool
) -> list[Edit]:
    """None if the reviewed change had that very test already."""
    if not claim.test:
        return []
    is_inline = placing.is_inline(claim.test_path)
    if not is_inline and repo.read_one(report.change.new_tree, claim.test_path) is not None:
        return []
    home = working_file_after(repo, claim.test_file, earlier)
    if claim.test_home and at_home:
        return placing.joined(claim, home)[0]
    return placing.apart(claim, home)


def _note_applied(repo: Repository, report: Report, finding: Finding, edits: Sequence[Edit]) -> None:
    """Move the task's reviewed tree along, so that the next attempt needs no model call."""

    def advanced(task: tasks.Task) -> tasks.Task:
        with suppress(EditError, GitError):  # an older report's fix: the next attempt is reviewed afresh
            if tree := task.reviewed_tree:
                fixed = trees.edited_tree(repo, tree, edited_files(repo, tree, edits))
                return task._replace(reviewed_tree=fixed, applied=True)
        return task

    def carried_on(task: tasks.Task) -> tasks.Task:
        start = earlier._replace(reviews=0, reviewed_tree=repo.resolve("HEAD^{tree}"))
        return advanced(task if task.asked else start._replace(open=task.open, blocked_at=task.blocked_at))

    tasks.update(repo, report.change, advanced)
    # A late finding's fix is a commit of its own. The report at hand may only have tried that finding again.
    if (head := repo.resolve("HEAD")) != report.change.base_commit:
        finders = (
            e.report for e in Ledger(repo).entries() if any(f.id == finding.id for f in e.report.findings)
        )
        asked = (tasks.saved(repo, each.change) for each in (report, *finders))
        if (earlier := next((task for task in asked if task.asked), tasks.Task())).asked:
            tasks.update(repo, report.change._replace(source="staged", base_commit=head), carried_on)
