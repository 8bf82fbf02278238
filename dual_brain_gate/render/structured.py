"""The JSON forms."""

from typing import Any

from dual_brain_gate.core import codec
from dual_brain_gate.core.decision import Decision
from dual_brain_gate.core.report import SCHEMA, Report


def report_object(report: Report) -> dict[str, Any]:
    return {"schema": SCHEMA, **codec.encode(report)}


def decision_object(decision: Decision) -> dict[str, Any]:
    return {"schema": SCHEMA, "decision": codec.encode(decision)}
