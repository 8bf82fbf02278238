"""The report as Markdown. Text from a model, a file or a test stays text."""

import re
from collections.abc import Iterator

from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.report import Report
from dual_brain_gate.render import wording


def render(report: Report) -> str:
    blocks = ["# Complement Report", f"**{escape(wording.verdict(report))}**"]
    if report.status != "skipped" or report.shown:
        blocks += _body(report)
    blocks += (f"> {escape(note)}" for note in report.notes)
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]<>&|~#]", r"\\\g<0>", " ".join(wording.printable(text).split()))
    return text.replace("@", "@\u200b")


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{wording.printable(text).rstrip()}\n{fence}"


def _body(report: Report) -> Iterator[str]:
    yield escape(f"Rule {report.decision.rule}: {report.decision.reason}. {wording.provenance(report)}")
    yield from (f"> **Warning:** {escape(failure)}" for failure in report.failures)
    yield "## CONFIRMED"
    claims = (f"{c.claim} ({f'{c.path}:{c.line}: ' if c.path else ''}{c.evidence})" for c in report.confirmed)
    yield "\n".join(f"- {escape(claim)}" for claim in claims) or "None."
    for heading, findings in wording.sections(report):
        yield f"## {heading}" + ("" if findings else "\n\nNone.")
        for finding in findings:
            yield from _finding(finding)
    lists = {
        "Decisions to record": list(report.decisions),
        "Unreviewed": [f"{entry.path}: {entry.why}" for entry in report.unreviewed],
        "Dismissed": [f"{finding.id} {finding.title} ({finding.why})" for finding in report.dismissed],
    }
    for heading, items in lists.items():
        if items:
            yield f"## {heading}\n\n" + "\n".join(f"- {escape(item)}" for item in items)


def _finding(finding: Finding) -> Iterator[str]:
    yield f"### {escape(finding.title)}"
    facts = (wording.place(finding), finding.kind, finding.severity, "blocking" if finding.blocking else "")
    yield f"`{finding.id}` {escape(', '.join(filter(None, facts)))}"
    yield fenced(finding.source) if finding.source else ""
    yield escape(finding.detail)
    yield f"Basis: {escape(finding.basis)}" if finding.has_basis else ""
    yield escape(f"{wording.proof(finding)} {finding.why}")
    if finding.test and finding.proof != "not_run":
        yield f"Test, {escape(finding.test_path)}:\n\n{fenced(finding.test)}"
    yield fenced(finding.trial.output) if finding.trial.output else ""
    yield fenced("\n".join(wording.fix_lines(finding)), "diff") if wording.has_patch(finding) else ""
    if finding.blocking:
        yield f'If this is wrong: `{wording.PROGRAM} reject {finding.id} --why "REASON"`'
