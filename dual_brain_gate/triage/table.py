"""The ordered rules. The first that applies to the change wins."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.core.change import FileChange
from dual_brain_gate.core.decision import Action, Decision, FileDecision, Triage
from dual_brain_gate.state.tasks import Task
from dual_brain_gate.triage.aside import set_aside

_SENSITIVE = r"(?i)\b(eval|exec)\(|subprocess|pickle|passw|secret|authenticat|authoriz|verify\s*=\s*False"


class Case(NamedTuple):
    job: Job
    task: Task
    aside: dict[str, FileDecision]
    left: tuple[FileChange, ...]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.left)


class Rule(NamedTuple):
    name: str
    action: Action
    priority: str
    reason: Callable[[Case], str]  # empty when the rule does not apply


def _only(name: str) -> Rule:
    def reason(case: Case) -> str:
        reasons = [file.reason for file in case.aside.values() if file.rule == name]
        return reasons[0] if reasons and not case.left else ""

    return Rule(name, "skip", "", reason)


def _security(case: Case) -> str:
    for file in case.left:
        if file.path.startswith(f"{paths.GATE_FOLDER}/config"):
            return f"{file.path} is the gate's own config"
        for hunk in file.hunks:
            if signal := re.search(_SENSITIVE, "\n".join(hunk.removed + hunk.added)):
                return f"{signal[0]} at {file.path}:{hunk.new_start}"
    return ""


RULES = (
    Rule("user-skip", "skip", "", lambda case: case.job.skip),
    Rule("empty", "skip", "", lambda case: "" if case.job.change.files else "nothing changed"),
    Rule("forced", "review", "high", lambda case: "--force was given" if case.job.force else ""),
    Rule(
        "task-done", "review", "medium", lambda case: "the task is said to be done" if case.job.done else ""
    ),
    *map(_only, ("formatting", "comments", "docs")),
    Rule("security", "review", "high", _security),
    Rule("size", "review", "high", lambda c: f"{c.size} lines changed" * (c.size > c.job.settings.threshold)),
    Rule("small", "skip", "", lambda case: f"only {case.size} lines changed"),
)


def decide(job: Job, task: Task) -> Triage:
    aside = {file.path: verdict for file in job.change.files if (verdict := set_aside(file))}
    case = Case(job, task, aside, tuple(file for file in job.change.files if file.path not in aside))
    rule, reason = next((rule, job.redact(reason)) for rule in RULES if (reason := rule.reason(case)))
    to_read = (case.left or job.change.files) if rule.action == "review" else ()
    files = tuple(
        aside[file.path]
        if file.path in aside and file not in to_read
        else FileDecision(file.path, rule.action, rule.name, reason)
        for file in job.change.files
    )
    return Triage(Decision(rule.action, rule.name, reason, rule.priority, files), to_read)
