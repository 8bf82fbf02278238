"""Stage the fixes and tests of the last report's COMPLETED findings.

It makes all of its edits or none, and leaves your unstaged edits unstaged.
"""

import argparse
from collections.abc import Sequence
from contextlib import suppress

from dual_brain_gate import memory
from dual_brain_gate.commands import _output
from dual_brain_gate.core.finding import Edit, Finding
from dual_brain_gate.core.phrases import counted
from dual_brain_gate.core.report import Report
from dual_brain_gate.errors import EditError, GitError, UsageError
from dual_brain_gate.git import staging, trees
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.render.wording import printable
from dual_brain_gate.state import runs, tasks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="only these findings")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    chosen = _choose(repo, args.ids)
    edits = [edit for report, finding in chosen for edit in _edits(repo, report, finding)]
    try:
        changed, unstaged = staging.apply_edits(repo, edits, chosen[0][0].change)
    except EditError as error:
        hint = "Stage your edits, or move that file away, and run `dual-brain-gate run` for a fix that fits."
        raise UsageError(f"Nothing was applied. {error.message}", hint) from None
    except GitError as error:
        raise UsageError(f"Nothing was applied. {error.message}") from None
    if not changed:
        print("Nothing to do: that is applied already.")
        return 0

    print(f"Applied {counted(len(chosen), 'finding')}:")
    for report, finding in chosen:
        files = ", ".join(dict.fromkeys(edit.path for edit in _edits(repo, report, finding)))
        print(printable(f"  [{finding.id}] {finding.title}\n    {files}"))
        _note_applied(repo, report, finding)
        _output.say(memory.record_verdict(repo, report, finding, "accept", "applied"))
    if unstaged:
        print(printable(f"Not staged, like the lines that were reviewed: {', '.join(unstaged)}"))
        print("Read it with `git diff HEAD`, then `git add` those files or use `git commit -a`.")
    else:
        print("It is staged. Read it with `git diff --cached`, then commit.")
    return 0


def _choose(repo: Repository, ids: Sequence[str]) -> list[tuple[Report, Finding]]:
    if not ids:
        report = runs.last(repo)
        rejected = memory.rejected_ids(repo)
        standing = [(report, finding) for finding in report.completed if finding.id not in rejected]
        if not standing:
            hint = "`dual-brain-gate report` shows it; `apply ID` takes a finding of an earlier one."
            raise UsageError("Nothing was applied: the last report has no COMPLETED finding left.", hint)
        return standing
    chosen = runs.find(repo, ids)
    for report, finding in chosen:
        if finding.proof not in ("fixed", "covered") or finding in report.dismissed:
            hint = "`dual-brain-gate report` shows what is known of it."
            raise UsageError(f"Nothing was applied: {finding.id} has no verified fix.", hint)
    return chosen


def _edits(repo: Repository, report: Report, finding: Finding) -> list[Edit]:
    """With its test, unless the reviewed change had that very test already."""
    is_new = finding.test and repo.read_one(report.change.new_tree, finding.test_path) is None
    return [*finding.edits, *([Edit(finding.test_path, "", finding.test)] if is_new else [])]


def _note_applied(repo: Repository, report: Report, finding: Finding) -> None:
    """Move the task's reviewed tree along, so that the next attempt needs no model call."""
    task = tasks.load(repo, report.change)
    if task.reviewed_tree:
        with suppress(EditError):  # an older report's fix: the next attempt is reviewed afresh
            files = edited_files(repo, task.reviewed_tree, _edits(repo, report, finding))
            tree = trees.edited_tree(repo, task.reviewed_tree, files)
            tasks.save(repo, report.change, task._replace(reviewed_tree=tree, applied=True))
