"""What a run leaves behind: its artifacts, and a line in the journal."""

import json
from collections.abc import Mapping
from pathlib import Path

from dual_brain_gate.config.job import Job
from dual_brain_gate.core import codec
from dual_brain_gate.core.report import Artifacts, Evidence, Report
from dual_brain_gate.render import markdown, structured
from dual_brain_gate.state import files, journal, runs

_TESTS = "proposed-tests"
_JOURNALED = ("id", "kind", "pattern", "path", "origin", "proof", "blocking", "why", "touched", "memory_ids")


def publish(job: Job, report: Report, evidence: Evidence, out: Path | None) -> Report:
    """A verdict stands even when it cannot be saved."""
    patch = _patch(job, report)
    if patch is None and any(finding.edits for finding in report.completed):
        note = "There is no fix.patch, because it would hold a secret. `dual-brain-gate apply` still works."
        report = report._replace(notes=(*report.notes, note))
    try:
        stored = _write(runs.new_folder(job.repo, trivial=report.status == "skipped"), report, patch)
        report = _write(out, report, patch) if out else stored
        _journal(job, report, evidence)
    except OSError as error:
        note = f"The report could not be saved ({error}). Free some space, or check the folder's permissions."
        report = report._replace(notes=(*report.notes, note))
    return report


def _patch(job: Job, report: Report) -> bytes | None:
    edits = [edit for finding in report.completed for edit in finding.edits]
    if not edits:
        return None
    from dual_brain_gate.git import diff, trees
    from dual_brain_gate.git.edits import edited_files

    tree = job.change.new_tree
    edited = edited_files(job.repo, tree, edits)
    for path in edited:
        job.redact(job.repo.read(tree, path) or "", path)  # learn the secrets that context lines may hold
    fixed = trees.edited_tree(job.repo, tree, edited)
    for context in (3, 1):
        patch = diff.patch_between(job.repo, tree, fixed, context)
        if job.redact(text := patch.decode(errors="replace")) == text:
            return patch
    return None


def _write(folder: Path, report: Report, patch: bytes | None) -> Report:
    folder = folder.absolute()
    tested = (f for f in report.shown if f.test and f.proof in ("fixed", "reproduced", "covered"))
    tests: Mapping[Path, str] = {folder / _TESTS / finding.test_path: finding.test for finding in tested}
    for path, test in tests.items():
        files.write(path, test.encode())
    if patch:
        files.write(folder / "fix.patch", patch)
    else:
        (folder / "fix.patch").unlink(missing_ok=True)
    patch_path = str(folder / "fix.patch") if patch else None
    report = report._replace(
        artifacts=Artifacts(str(folder / "report.md"), patch_path, tuple(map(str, tests)))
    )
    files.write(folder / "report.md", markdown.render(report).encode(errors="replace"))
    files.write(folder / "report.json", json.dumps(structured.report_object(report), indent=2).encode())
    return report


def _journal(job: Job, report: Report, evidence: Evidence) -> None:
    skipped_by = ""
    if report.decision.rule == "user-skip":
        skipped_by = job.skipped_by or job.repo.text("config", "user.name", ok=(0, 1))
    sections = ("completed", "flagged", "suggested", "dismissed")
    journal.append(
        job.repo,
        "run",
        status=report.status,
        rule=report.decision.rule,
        reason=report.decision.reason,
        skipped_by=skipped_by,
        base_commit=job.change.base_commit,
        new_tree=job.change.new_tree,
        reviewer=report.reviewer,
        author=report.author,
        skill=job.skill,
        usage=codec.encode(report.usage),
        seconds=report.seconds,
        findings=[
            {"section": section, **{name: getattr(finding, name) for name in _JOURNALED}}
            for section in sections
            for finding in getattr(report, section)
        ],
        confirmed=[claim.claim for claim in report.confirmed if claim.path],
        decisions=report.decisions,
        memory_used=evidence.memory_used,
        memory_verified=evidence.memory_verified,
    )
