"""The sentences that the terminal and the Markdown report share."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from dual_brain_gate.domain.findings import Claim, Finding, Proof
from dual_brain_gate.domain.phrases import counted, some
from dual_brain_gate.domain.report import Report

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
    return f"{finding.place.path}:{finding.place.line}" if finding.place.line else finding.place.path


def proof(proof: Proof) -> str:
    """What the gate knows of a claim, and how it knows."""
    source = f"Established by the {proof.claim.origin} check." if proof.claim.established else ""
    cause = f"{proof.message.rstrip('.')}." if proof.message and not proof.shows_failure else ""
    return " ".join(filter(None, (source, proof.note, cause, proof.remedy)))


def before_and_after(proof: Proof) -> list[tuple[str, str]]:
    if not proof.needs_ruling or not proof.before:
        return []
    before = {"passed": "the test passed", "failed": "the test failed too", "new": "this code is new"}
    return [("before", before[proof.before]), ("now", f"it fails: {proof.message}".rstrip(": "))]


def output(proof: Proof) -> str:
    differs = proof.output_with_edits not in ("", proof.output)
    return proof.output + (f"\n\nWith the edits:\n{proof.output_with_edits}" if differs else "")


def has_patch(proof: Proof) -> bool:
    return proof.outcome == "fixed" and bool(proof.claim.edits)


def fix_lines(claim: Claim) -> Iterator[str]:
    """The edits as a short diff, for reading."""
    from difflib import unified_diff

    path = claim.place.path
    for edit in claim.edits:
        if edit.path != path:
            path = edit.path
            yield f"@@ {path}"
        old, new = edit.old.strip("\r\n").splitlines(), edit.new.strip("\r\n").splitlines()
        yield from (line for line in list(unified_diff(old, new, n=1))[2:] if not line.startswith("@@"))


def unreviewed(report: Report) -> list[str]:
    by_reason = defaultdict(list)
    for entry in report.unreviewed:
        by_reason["" if entry.cause == "failure" else f" ({entry.why})"].append(entry.path)
    return [some(files, _NAMED_FILES) + why for why, files in by_reason.items()]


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
    if usage.cached_tokens:
        spent.append(f"{usage.cached_tokens:,} of them cached")
    if usage.cost is not None:
        spent.append(f"cost {usage.cost:.4f}")
    cost = f"{', '.join(spent)}, {report.seconds:.1f} s"
    if not report.reviewer:
        return f"Spent: {cost}."
    return f"Reviewer: {report.reviewer} ({cost})." + (f" Author: {report.author}." if report.author else "")


def verdict(report: Report, program: str = PROGRAM) -> str:
    """The last line. It counts what is not shown, and says what could not run and what to type."""
    counts = {
        "blocking": len(report.blocking),
        "not blocking": len(report.shown) - len(report.blocking),
        "could not be tried": sum(bool(entry.id) for entry in report.untried),
        "dismissed": len(report.dismissed),
        "of them silenced": sum(finding.dismissal == "silenced" for finding in report.dismissed),
    }
    tally = ", ".join(f"{number} {label}" for label, number in counts.items() if number)
    stop = "." if tally or report.untried else ""
    opening = {
        "skipped": f"skipped ({report.decision.rule}): {report.decision.reason}{stop}",
        "not_reviewed": "NOT REVIEWED: this change has not had all of its review.",
        "pending": f"pending: the review goes on; see `{program} status`.",
        "checked": "checked: built-in checks only; no model reviewed this change.",
    }.get(report.status, f"{report.status}.")
    is_clean = report.status in ("passed", "checked") and not report.untried
    sentences = [opening, f"Findings: {tally}." if tally else ("Nothing found." if is_clean else "")]
    if first := next((entry for entry in report.untried if entry.obstacle != "test"), None):
        what = f"the test of {first.id}" if first.id else first.title
        sentences += [f"Could not run {what}: {first.cause.rstrip('.')}.", first.remedy]
    return " ".join(" ".join([*sentences, again(report, program)]).split())


def again(report: Report, program: str) -> str:
    return (
        f"To finish the review, also after the commit: `{program} {report.again}`"
        if report.again and program
        else ""
    )


def is_ci() -> bool:
    return os.environ.get("CI", "").lower() not in ("", "0", "false")


def overruling(program: str = PROGRAM) -> str:
    """What lifts a block, with `{id}` to fill in. A rejection made in CI would end with the job."""
    if is_ci():
        return "a maintainer runs the job again with `DUAL_BRAIN_LIFT={id}`, or `--lift {id}`"
    return f'`{program} reject {{id}} --why "REASON"`'


def how_to_name_a_model(report: Report) -> str:
    if not any(entry.cause == "no-model" for entry in report.unreviewed):
        return ""
    return "For a second model's review, pass `--model PROVIDER/NAME` or set DUAL_BRAIN_MODEL."
