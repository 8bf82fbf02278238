"""The sentences that the terminal and the Markdown report share."""

import re
from collections import defaultdict
from collections.abc import Iterator

from dual_brain_gate.core.finding import DEFECT_KINDS, FROM_MODEL, Finding
from dual_brain_gate.core.phrases import counted, some
from dual_brain_gate.core.report import NO_MODEL, Report

PROGRAM = "dual-brain-gate"
# Control characters, which could drive a terminal, and those that reverse the direction of text.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_NAMED_FILES = 8


def printable(text: str) -> str:
    text = text.replace("\r\n", "\n")
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text)


def sections(report: Report) -> tuple[tuple[str, tuple[Finding, ...]], ...]:
    return ("COMPLETED", report.completed), ("FLAGGED", report.flagged), ("SUGGESTED", report.suggested)


def place(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def proof(finding: Finding) -> str:
    """What the gate knows of a finding, and how it knows."""
    if finding.origin != FROM_MODEL:
        source = f"Established by the {finding.origin} check." if finding.established else ""
        return f"{source} {finding.trial.note}".strip()
    if finding.kind in ("risk", "design") or not finding.trial.note:
        return ""
    return f"{finding.proof.replace('_', ' ')}. {finding.trial.note}"


def has_patch(finding: Finding) -> bool:
    return finding.proof == "fixed" and bool(finding.edits)


def fix_lines(finding: Finding) -> Iterator[str]:
    """The edits as a short diff, for reading."""
    from difflib import unified_diff

    path = finding.path
    for edit in finding.edits:
        if edit.path != path:
            path = edit.path
            yield f"@@ {path}"
        old, new = edit.old.strip("\r\n").splitlines(), edit.new.strip("\r\n").splitlines()
        yield from (line for line in list(unified_diff(old, new, n=1))[2:] if not line.startswith("@@"))


def unreviewed(report: Report) -> list[str]:
    by_reason = defaultdict(list)
    for entry in report.unreviewed:
        by_reason[entry.why].append(entry.path)
    lines = []
    for why, files in by_reason.items():
        is_said = any(why.removeprefix("In part: ") in failure for failure in report.failures)
        lines.append(some(files, _NAMED_FILES) + ("" if is_said else f" ({why})"))
    return lines


def provenance(report: Report) -> str:
    """Who reviewed, how independently, and at what cost."""
    usage = report.usage
    if not report.reviewer and not usage.calls:
        return ""
    spent = [counted(usage.calls, "call")]
    if usage.cached_replies:
        spent.append(f"{usage.cached_replies} cached")
    if usage.calls:
        spent.append(counted(usage.input_tokens + usage.output_tokens, "token"))
    if usage.cost is not None:
        spent.append(f"cost {usage.cost:.4f}")
    cost = f"{', '.join(spent)}, {report.seconds:.1f} s"
    if not report.reviewer:
        return f"Spent: {cost}."
    author = (
        f"Author: {report.author}." if report.author else "Author unknown, so independence is unverified."
    )
    return f"Reviewer: {report.reviewer} ({cost}). {author}"


def verdict(report: Report) -> str:
    """The last line. It counts what is not shown and what could not be tried."""
    untried = [
        finding
        for finding in report.shown
        if finding.origin == FROM_MODEL
        and finding.kind in (*DEFECT_KINDS, "coverage")
        and finding.proof in ("not_run", "inconclusive")
    ]
    silenced = sum(finding.why.startswith("silenced") for finding in report.dismissed)
    counts = {
        "blocking": len(report.blocking),
        "not blocking": len(report.shown) - len(report.blocking),
        "could not be tried": len(untried),
        "dismissed": len(report.dismissed),
        "of them silenced": silenced,
    }
    tally = ", ".join(f"{number} {label}" for label, number in counts.items() if number)
    findings = f"Findings: {tally}." if tally else "Nothing found."
    if report.status == "skipped":
        return f"skipped ({report.decision.rule}): {report.decision.reason}" + (
            f". {findings}" if tally else ""
        )
    if report.status == "not_reviewed":
        return "NOT REVIEWED: this change has not had its review." + (f" {findings}" if tally else "")
    if report.status == "checked":
        return f"checked: built-in checks only; no model reviewed this change. {findings}"
    return f"{report.status}. {findings}"


def how_to_name_a_model(report: Report) -> str:
    if not any(entry.why == NO_MODEL for entry in report.unreviewed):
        return ""
    return "For a second model's review, pass `--model PROVIDER/NAME` or set DUAL_BRAIN_MODEL."
