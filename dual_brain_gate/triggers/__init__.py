"""The trigger/skip table: whether a change is worth a review."""

from dual_brain_gate.triggers.table import decide, says_fix

__all__ = ["decide", "says_fix"]
