"""The report as SARIF 2.1.0."""

from typing import Any

from dual_brain_gate.core.report import Report


def render(report: Report) -> dict[str, Any]:
    results = [
        {"ruleId": f.kind, "level": "error" if f.blocking else "warning", "message": {"text": f.title}}
        for f in report.shown
    ]
    return {
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": "dual-brain-gate"}}, "results": results}],
    }
