"""What a run leaves behind: its artifacts, and a line in the journal. This is the one way out for a report:
all that is printed, stored or posted is made from what it returns."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.domain.report import Artifacts, Evidence, Report, Request, Reviewed
from dual_brain_gate.domain.settings import DEFAULT_DEADLINE
from dual_brain_gate.render import markdown
from dual_brain_gate.store import files, journal, runs
from dual_brain_gate.workspace import Workspace

_JOURNALED = (
    "id",
    "kind",
    "pattern",
    "path",
    "origin",
    "proof",
    "blocking",
    "why",
    "dismissal",
    "touched",
    "memory_ids",
)


def publish(
    workspace: Workspace,
    request: Request,
    verbatim: Report,
    evidence: Evidence | None,
    out: Path | None,
    again: Mapping[str, Any],
) -> Report:
    """A verdict stands even when it cannot be saved. Without `evidence` the run is not over.

    `again` holds the options for `run --again`, if there are any.
    """
    change, deadline = workspace.change, workspace.deadline
    report = schema.map_prose(verbatim, workspace.redact)._replace(
        change=Reviewed.of(change), seconds=round(deadline.elapsed, 2)
    )
    patch = _patch(workspace, verbatim)
    if patch is None and any(finding.claim.edits for finding in report.completed):
        note = "There is no fix.patch, because it would hold a secret. `dual-brain-gate apply` still works."
        report = report._replace(notes=(*report.notes, note))
    unread = {each.path for each in report.unreviewed if each.cause == "failure"}
    is_too_large = any(file.content == "oversized" and file.path in unread for file in change.files)
    may_end = len(report.failures) > is_too_large  # that one failure would only come again
    if (
        again
        and not (report.decision.is_small and report.status == "skipped")
        and (may_end or any(each.obstacle not in ("test", "forbidden") for each in report.untried))
    ):
        longer = f" --deadline {max(DEFAULT_DEADLINE, 2 * deadline.seconds):g}" if deadline.expired else ""
        report = report._replace(again=f"run --again {change.new_tree[:10]}{longer}")
    try:
        folder = runs.new_folder(workspace.repo, trivial=report.status in ("skipped", "pending"))
        pairs = zip(verbatim.findings, report.findings, strict=True)
        originals = {raw.id: _code(raw) for raw, shown in pairs if _code(raw) != _code(shown)}
        options = {
            name: schema.map_prose(value, workspace.redact) for name, value in again.items() if report.again
        }
        for name, content in ((runs.VERBATIM, originals), (runs.OPTIONS, options)):
            _replace(folder / name, json.dumps(content).encode() if content else None)
        stored = _write(folder, report, patch, tests_from=verbatim)
        report = _write(out, report, patch, tests_from=report) if out else stored
        if evidence is not None:
            _journal(workspace, request, report, evidence)
    except OSError as error:
        note = f"The report could not be saved ({error}). Free some space, or check the folder's permissions."
        report = report._replace(notes=(*report.notes, note))
    return report


def record(workspace: Workspace, key: str, report: Report, verbatim: Report, is_late: bool) -> None:
    """Into the ledger, so that a push neither pays for this change again nor forgets what blocks it."""
    from dual_brain_gate.store.ledger import Entry, Ledger, key_of

    findings = tuple(for_storage(finding, workspace.redact) for finding in verbatim.findings)
    with suppress(OSError):  # then the push reviews it
        Ledger(workspace.repo).record(
            Entry(key or key_of(workspace.change), report._replace(findings=findings), is_late)
        )


def for_storage(finding: Finding, redact: Callable[[str], str]) -> Finding:
    """For the git directory alone: redacted, but for what will be run again."""
    return schema.map_prose(finding, redact).with_code(finding.claim.test, finding.claim.edits)


def _code(finding: Finding) -> tuple[object, ...]:
    return finding.claim.test, finding.claim.edits


def _patch(workspace: Workspace, report: Report) -> bytes | None:
    if not (edits := [edit for finding in report.completed for edit in finding.claim.edits]):
        return None
    from dual_brain_gate.git import diff, trees
    from dual_brain_gate.git.edits import edited_files

    repo, tree = workspace.repo, workspace.change.new_tree
    fixed = trees.edited_tree(repo, tree, edited_files(repo, tree, edits))
    for context in (3, 1):
        patch = diff.patch_between(repo, tree, fixed, context)
        if workspace.redact(text := patch.decode(errors="replace")) == text:
            return patch
    return None


def _write(folder: Path, report: Report, patch: bytes | None, tests_from: Report) -> Report:
    folder = folder.absolute()
    tested = (
        f.claim
        for f in tests_from.shown
        if f.claim.test and f.proof.outcome in ("fixed", "reproduced", "covered")
    )
    tests = {folder / "proposed-tests" / claim.test_path: claim.test for claim in tested}
    for path, test in tests.items():
        files.write(path, test.encode(errors="replace"))
    _replace(folder / "fix.patch", patch)
    patch_path = str(folder / "fix.patch") if patch else None
    report = report._replace(
        artifacts=Artifacts(str(folder / "report.md"), patch_path, tuple(map(str, tests)))
    )
    files.write(folder / "report.md", markdown.render(report).encode(errors="replace"))
    files.write(folder / "report.json", json.dumps(report.to_json(), indent=2).encode())
    return report


def _replace(path: Path, data: bytes | None) -> None:
    if data:
        files.write(path, data)
    else:
        path.unlink(missing_ok=True)


def _journal(workspace: Workspace, request: Request, report: Report, evidence: Evidence) -> None:
    skipped_by = ""
    if report.decision.rule == "user-skip":
        skipped_by = request.skipped_by or workspace.repo.text("config", "user.name", ok=(0, 1))
    findings = ((finding.section, schema.finding_to_json(finding)) for finding in report.findings)
    journal.append(
        workspace.repo,
        "run",
        status=report.status,
        rule=report.decision.rule,
        reason=report.decision.reason,
        skipped_by=skipped_by,
        base_commit=report.change.base_commit,
        new_tree=report.change.new_tree,
        reviewer=report.reviewer,
        author=report.author,
        skill=request.skill,
        usage=schema.encode(report.usage),
        seconds=report.seconds,
        findings=[
            {"section": section, **{name: each[name] for name in _JOURNALED}} for section, each in findings
        ],
        confirmed=[claim.claim for claim in report.confirmed if claim.path and not claim.subtask],
        decisions=report.decisions,
        memory_used=evidence.memory_used,
        memory_verified=evidence.memory_verified,
    )
