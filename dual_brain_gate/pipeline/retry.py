"""Retrying is no way past the gate: what blocked an earlier attempt is tried again by its saved test."""

import re
from collections.abc import Sequence

from dual_brain_gate import syntax, synthesis
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.change import split_lines
from dual_brain_gate.core.finding import FROM_MODEL, Confirmation, Finding, Trial
from dual_brain_gate.core.memory import Lessons
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.proof import anchor
from dual_brain_gate.proof.prover import Prover
from dual_brain_gate.state.tasks import Task


def recheck(job: Job, prover: Prover, task: Task, fresh: Sequence[Finding], lessons: Lessons) -> Evidence:
    """The model's open findings. Those of a built-in check are found again by running the check."""
    blocking_anyway = {finding.id for finding in fresh if synthesis.judge(job, finding, lessons)[1].blocking}
    saved = (f for f in task.open if f.origin == FROM_MODEL and f.id not in blocking_anyway)
    return Evidence().merge(*(_recheck(job, prover, finding, lessons) for finding in saved))


def _recheck(job: Job, prover: Prover, saved: Finding, lessons: Lessons) -> Evidence:
    finding, quote_remains = _follow(job, saved)
    if synthesis.is_rejected(job, finding, lessons):
        return Evidence(findings=(finding,))
    finding = prover.prove(finding)
    if finding.proof == "refuted":
        evidence = f"its test now passes ({finding.test_path})"
        return Evidence(confirmed=(Confirmation(f"Fixed: {finding.title}", evidence, fixes=finding.id),))
    in_change = job.change.file(finding.path) is not None
    if not (saved.proven or saved.unresolved):  # it blocked for its severity, under `--fail-on high`
        return Evidence(findings=(finding,) if quote_remains and in_change else ())
    if finding.proven:
        return Evidence(findings=(finding._replace(unresolved=not finding.trial.intended),))
    if not in_change and not finding.trial.obstacle:
        return Evidence()  # the code is no longer part of this commit
    names = (each.name for each in syntax.definitions(finding.path, anchor.text_of(job, finding.path)))
    is_deleted = any(file.path == finding.path and file.status == "deleted" for file in job.change.files)
    remains = not is_deleted and (saved.definition in names or _is_only_renamed(job, finding))
    unresolved = quote_remains or remains or bool(finding.trial.obstacle)
    state = "its test does not show it fixed" if unresolved else "that code is gone"
    trial = finding.trial._replace(note=f"It blocked an earlier attempt, and {state}. {finding.trial.note}")
    return Evidence(findings=(finding._replace(unresolved=unresolved, trial=trial),))


def _is_only_renamed(job: Job, finding: Finding) -> bool:
    """Whether the change still writes the faulty line, with a few of its names replaced."""
    file, quoted = job.change.file(finding.path), re.findall(r"\w+|\S", finding.quote)
    for line in file.added_lines().values() if file else ():
        if len(tokens := re.findall(r"\w+|\S", line)) == len(quoted):
            swapped = [old + new for old, new in zip(quoted, tokens, strict=True) if old != new]
            if len(swapped) <= len(quoted) / 3 and all(pair.isidentifier() for pair in swapped):
                return True
    return False


def _follow(job: Job, saved: Finding) -> tuple[Finding, bool]:
    """The finding in today's tree, under its old id, and whether its quoted code is still there."""
    finding = saved._replace(proof="not_run", trial=Trial(), unresolved=False)
    files = sorted(job.change.files, key=lambda file: saved.path not in (file.path, file.old_path))
    deleted = {file.path for file in files if file.status == "deleted"}
    for path in dict.fromkeys([saved.path, *(file.path for file in files)]):
        if path not in deleted and (place := anchor.find_quote(job, path, finding.quote)):
            placed = anchor.place_at(job, finding._replace(path=path), *place)
            if path == saved.path or placed.definition == saved.definition:  # the function has moved
                return placed._replace(id=saved.id), True
    file = next((file for file in files if saved.path in (file.path, file.old_path)), None)
    finding = finding._replace(path=file.path if file else saved.path)
    line = max(1, min(saved.line, len(split_lines(anchor.text_of(job, finding.path)))))
    moved = anchor.place_at(job, finding, line)
    return moved._replace(id=saved.id, touched="line" if file else ""), False
