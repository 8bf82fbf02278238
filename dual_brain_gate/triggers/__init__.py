"""The trigger table: whether a change is worth a review. The first rule that applies to it wins."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from dual_brain_gate.domain.change import Change, FileChange
from dual_brain_gate.domain.decision import Action, Decision, FileDecision, Triage
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Request
from dual_brain_gate.git.diff import compare
from dual_brain_gate.languages import is_test
from dual_brain_gate.store.tasks import Task
from dual_brain_gate.triggers.aside import Sorter, Verdict
from dual_brain_gate.triggers.reading import Reading
from dual_brain_gate.workspace import Workspace

MAX_REVIEWS = 2
_ASIDE = ("formatting", "comments", "docs", "generated", "ignored", "binary", "mode")
_RISKS = ("security", "architecture", "broken", "always-review", "unreadable")
_HARMLESS = ("typo", "config-value", "rename")
_FIX = r"(?i)\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regression|crash(?:es)?)\b"
_COSMETIC = r"(?i)\b(typos?|spelling|grammar|lint\w*|formatting|whitespace|docs?|docstrings?|comments?)\b"
_UNREADABLE = {
    "oversized": "is too large to compare",
    "submodule": "is a submodule, whose changes lie in another repository",
    "binary": "is code, but not text",
    "lfs": "is code, but kept in Git LFS",
}


class Case:
    """A change as the table sees it: what is set aside, and what is to be said of each file that is left."""

    def __init__(self, workspace: Workspace, request: Request, files: Sequence[FileChange]) -> None:
        self.workspace, self.request, self._sorter = workspace, request, Sorter(workspace)
        self._renamed = [file for file in files if file.status == "renamed"]
        self.aside: dict[str, Verdict] = {}
        self.left: list[Reading] = []
        self.size, self._clock = 0, workspace.deadline.with_grace(1 / 4)
        self.rewrites: list[str] = []  # edits that may loosen a check; found along with the verdicts
        for file in files:
            reading, verdict = self._sorter.sort(file, parse=not self._clock.expired)
            if verdict:
                self.aside[file.path] = verdict
            else:
                self.left.append(reading)
                self.size += reading.size

    @property
    def _is_hurried(self) -> bool:
        """Once a huge change is sure to be reviewed, the time that is left belongs to the review."""
        return self.size > self.workspace.settings.threshold and self._clock.expired

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """For the files that are left, the first row that fits each by itself, where one does."""
        return {r.file.path: verdict for r in self.left if (verdict := self._verdict(r))}

    @cached_property
    def _stranded(self) -> dict[str, str]:
        from dual_brain_gate.triggers import broken

        return broken.stranded(self.workspace, self.workspace.change.files)

    def _verdict(self, reading: Reading) -> Verdict | None:
        # Noise needs none of these.
        from dual_brain_gate.triggers import architecture, broken, loosening, security, trivial

        file = reading.file
        if reading.size and self._is_hurried:
            return None
        if reason := security.reason(reading, self.workspace.settings.security_rules):
            return "security", reason
        if reason := architecture.reason(reading):
            return "architecture", reason
        if file.status in ("renamed", "deleted") and (importer := self._stranded.get(file.old_path)):
            return "broken", f"{file.old_path} is gone, but {importer} still imports it"
        if reason := broken.reason(self.workspace, reading):
            return "broken", reason
        if self._sorter.is_always_reviewed(file):
            return "always-review", f"the `always_review` setting covers {file.path}"
        if file.content in _UNREADABLE:
            return "unreadable", f"{file.path} {_UNREADABLE[file.content]}"
        harmless = trivial.verdict(reading, self._renamed)
        # A longer change is reviewed anyway, and drops a name or a check without being about security.
        is_small = reading.size <= self.workspace.settings.threshold
        only_values = harmless is not None and harmless[0] == "config-value"
        shape = loosening.found(reading, only_values) if is_small and (only_values or not harmless) else None
        if shape and shape.is_plain:
            return "security", shape.reason
        self.rewrites += [shape.reason] if shape else []
        return None if shape else harmless


class Rule(NamedTuple):
    name: str
    action: Action
    priority: str
    reason: Callable[[Case, Task], str]  # empty when the rule does not apply


def _summary(verdicts: list[tuple[str, str]], name: str) -> str:
    rules = Counter(rule for rule, _ in verdicts)
    if name not in rules:
        return ""
    if len({reason for _, reason in verdicts}) == 1:
        return verdicts[0][1] + (f", in {len(verdicts):,} files" if len(verdicts) > 1 else "")
    return "nothing changed but " + ", ".join(f"{rule} ({counted(n, 'file')})" for rule, n in rules.items())


def _all_aside(name: str) -> Rule:
    return Rule(name, "skip", "", lambda case, _: "" if case.left else _summary([*case.aside.values()], name))


def _any_file(name: str) -> Rule:
    def reason(case: Case, task: Task) -> str:
        return next((reason for rule, reason in case.verdicts.values() if rule == name), "")

    return Rule(name, "review", "high", reason)


def _all_harmless(name: str) -> Rule:
    def reason(case: Case, task: Task) -> str:
        verdicts = [*case.verdicts.values()]
        return _summary(verdicts, name) if len(verdicts) == len(case.left) else ""

    return Rule(name, "skip", "", reason)


def _review_cap(case: Case, task: Task) -> str:
    workspace = case.workspace
    if (
        task.reviews < MAX_REVIEWS
        or workspace.change.source == "range"
        or not workspace.repo.resolve(task.reviewed_tree)
    ):
        return ""
    since = Case(
        workspace, case.request, compare(workspace.repo, task.reviewed_tree, workspace.change.new_tree)
    )
    is_lifted = (
        since.size > workspace.settings.threshold
        or any(reading.file.status == "added" for reading in since.left)
        or any(rule in ("security", "unreadable") for rule, _ in since.verdicts.values())
    )
    reason = (
        f"this task has had {task.reviews} reviews, and {counted(since.size, 'line')} changed since the last"
    )
    return "" if is_lifted else f"{reason}; --force asks for another"


def _size(case: Case, task: Task) -> str:
    limit = case.workspace.settings.threshold
    return f"{counted(case.size, 'line')} changed, more than {limit}" if case.size > limit else ""


def _bug_fix(case: Case, task: Task) -> str:
    removed, added = sum(len(r.removed) for r in case.left), sum(len(r.added) for r in case.left)
    said = says_fix(case.request) if max(removed, added) > 1 else ""
    return said and f"{said}, and {counted(case.size, 'line')} changed"


RULES = (
    Rule("empty", "skip", "", lambda case, _: "" if case.workspace.change.files else "nothing changed"),
    Rule("forced", "review", "high", lambda case, _: "--force was given" if case.request.force else ""),
    Rule(
        "task-done",
        "review",
        "medium",
        lambda case, _: "the task is said to be done" if case.request.done else "",
    ),
    *map(_all_aside, _ASIDE),
    Rule("review-cap", "skip", "", _review_cap),
    *map(_any_file, _RISKS),
    *map(_all_harmless, _HARMLESS),
    Rule("size", "review", "high", _size),
    Rule("bug-fix", "review", "medium", _bug_fix),
    Rule("logic", "review", "medium", lambda case, _: next(iter(case.rewrites), "")),
    Rule("small", "skip", "", lambda case, _: f"only {counted(case.size, 'line')} changed"),
)


def decide(workspace: Workspace, request: Request, task: Task) -> Triage:
    if request.skip:  # before the table, so that a waiver never waits for a parser
        reason = request.skip
        waived = tuple(
            FileDecision(file.path, "skip", "user-skip", reason) for file in workspace.change.files
        )
        return Triage(
            Decision("skip", "user-skip", reason, files=waived), notes=_staged_by_mistake(workspace.change)
        )
    case = Case(workspace, request, workspace.change.files)
    rule, reason = next((rule, reason) for rule in RULES if (reason := rule.reason(case, task)))
    to_read = _reading_order(case) if rule.action == "review" else ()
    files = _file_decisions(case, rule, reason, {file.path for file in to_read})
    decision = Decision(rule.action, rule.name, reason, rule.priority, files)
    # After a block, the test that caused it must run again whatever it names.
    small = tuple(reading.file for reading in case.left if decision.is_small and not task.open)
    return Triage(decision, to_read, small, _staged_by_mistake(workspace.change))


def _staged_by_mistake(change: Change) -> tuple[str, ...]:
    notes = []
    for folder in (f.path for f in change.files if f.content == "packages" and f.status == "added"):
        from shlex import quote

        what = "installed packages" if folder.endswith("node_modules") else "a virtual environment"
        verb = "is staged" if change.source == "staged" else "is part of this change"
        notes.append(
            f"{folder}/ ({what}) {verb}, and is not reviewed. If that is a mistake, add it to .gitignore"
            f" and unstage it: `git rm -rqf --cached {quote(f':/{folder}')}`"
        )
    return tuple(notes)


def _reading_order(case: Case) -> tuple[FileChange, ...]:
    def risk(reading: Reading) -> tuple[int, bool, int]:
        rule = case.verdicts.get(reading.file.path, ("", ""))[0]
        rank = _RISKS.index(rule) if rule in _RISKS else len(_RISKS) + (rule in _HARMLESS)
        return rank, is_test(reading.file.path), -reading.size

    files = case.workspace.change.files
    # A task may have asked for documentation.
    wanted = ("docs", "comments") if case.request.done else ()
    prose = [file for file in files if case.aside.get(file.path, ("", ""))[0] in wanted]
    return (*(reading.file for reading in sorted(case.left, key=risk)), *prose) or files


def _file_decisions(case: Case, winner: Rule, why: str, read: set[str]) -> tuple[FileDecision, ...]:
    sizes = {reading.file.path: reading.size for reading in case.left}
    decisions = []
    for file in case.workspace.change.files:
        own = case.verdicts.get(file.path) if winner.name != "review-cap" else None
        if file.path in case.aside:
            rule, reason = (winner.name, why) if file.path in read else case.aside[file.path]
        elif own and (own[0] in _RISKS or winner.action == "skip"):
            rule, reason = own
        elif winner.name == "review-cap":
            rule, reason = winner.name, why
        else:
            rule, reason = winner.name, f"{counted(sizes[file.path], 'line')} changed"
            if winner.name in _RISKS:
                rule, reason = "alongside", f"{reason}, beside a file that needs a review"
            if sizes[file.path] < file.size:
                reason += f"; {file.size - sizes[file.path]:,} more only in layout or comments"
        action: Action = "review" if file.path in read else "skip"
        decisions.append(FileDecision(file.path, action, rule, reason))
    return tuple(decisions)


def says_fix(request: Request) -> str:
    """Where and in what word, or "". Of a commit's body, only lines such as `Fixes #12` count."""
    said = [("request", request.text)]
    for message in request.messages:
        subject, *body = message.split("\n")
        closing = (line for line in body if line.lower().startswith("fix"))
        said += [("commit message", line) for line in (subject, *closing)]
    for source, text in said:
        if text and not re.match(r"(docs|style)[:(]", text):
            for match in re.finditer(_FIX, text):
                if not re.search(_COSMETIC, " ".join(text[match.end() :].split()[:3])):
                    return f"the {source} says `{match[0]}`"
    return ""
