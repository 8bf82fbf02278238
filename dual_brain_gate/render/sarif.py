"""The report as SARIF 2.1.0, with the properties that GitHub's code scanning reads."""

import re
from typing import Any
from urllib.parse import quote

from dual_brain_gate import __version__
from dual_brain_gate.domain.findings import FROM_MODEL, Finding
from dual_brain_gate.domain.report import Report
from dual_brain_gate.render import wording

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_KINDS = {
    "correctness": "The code does not do what it should",
    "security": "The code is open to abuse",
    "coverage": "No test covers this behaviour",
    "design": "There is a simpler or clearer way",
    "risk": "A risk for a person to weigh",
}


def render(report: Report) -> dict[str, Any]:
    """Dismissed findings are left out: code scanning ignores SARIF's suppressions and would show them."""
    # GitHub refuses a whole upload for one result without a file, so such a finding stands on a changed one.
    changed = sorted(report.decision.files, key=lambda file: file.action != "review")
    home = changed[0].path if changed else ""
    rules = {_rule_id(finding): _rule(finding) for finding in report.shown}
    notices = [("error", failure) for failure in report.failures]
    notices += [("warning", f"Unreviewed: {files}") for files in wording.unreviewed(report)]
    notices += [("warning", f"Could not run {entry.title}: {entry.cause}") for entry in report.untried]
    notices += [("note", note) for note in report.notes]
    notices += [("note", finding.title) for finding in report.shown if not (finding.place.path or home)]
    run = {
        "tool": {"driver": {"name": wording.PROGRAM, "version": __version__, "rules": list(rules.values())}},
        "invocations": [
            {
                "executionSuccessful": not report.failures,
                "toolExecutionNotifications": [
                    {"level": level, "message": _message(text)} for level, text in notices
                ],
            }
        ],
        "results": [
            _result(finding, section, list(rules).index(_rule_id(finding)), finding.place.path or home)
            for section, findings in wording.sections(report)
            for finding in findings
            if finding.place.path or home
        ],
        "properties": {"status": report.status, "rule": report.decision.rule, "reviewer": report.reviewer},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule_id(finding: Finding) -> str:
    """Not the model's `pattern`: an alert is matched by its rule, and a model words it anew each time."""
    return (
        finding.claim.kind
        if finding.claim.origin == FROM_MODEL
        else f"{finding.claim.kind}/{finding.claim.origin}"
    )


def _rule(finding: Finding) -> dict[str, Any]:
    source = (
        "the reviewing model"
        if finding.claim.origin == FROM_MODEL
        else f"the built-in {finding.claim.origin} check"
    )
    return {
        "id": _rule_id(finding),
        "shortDescription": {"text": _KINDS[finding.claim.kind]},
        "fullDescription": {"text": f"{_KINDS[finding.claim.kind]}. Reported by {source}."},
        "help": {"text": "The Complement Report holds the proof, and the fix where there is one."},
        "properties": {"tags": [finding.claim.kind]},
    }


def _result(finding: Finding, section: str, rule_index: int, path: str) -> dict[str, Any]:
    paragraphs = (
        finding.title,
        finding.ruling.why if finding.ruling else "",
        finding.claim.detail,
        wording.proof(finding.proof),
        finding.why,
        "This is about the change as a whole, not this file." if not finding.place.path else "",
    )
    place = {
        "artifactLocation": {"uri": quote(path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": max(1, finding.place.line)},
    }
    return {
        "ruleId": _rule_id(finding),
        "ruleIndex": rule_index,
        "level": "error" if finding.blocking else "note" if section == "SUGGESTED" else "warning",
        "message": _message("\n\n".join(filter(None, paragraphs))),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"findingId/v1": finding.id},
        "properties": {
            "section": section.lower(),
            "severity": finding.claim.severity,
            "proof": finding.proof.outcome,
            "pattern": finding.claim.pattern,
        },
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder."""
    text = re.sub(r"[{}]", r"\g<0>\g<0>", wording.printable(text))
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}
