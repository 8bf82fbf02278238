"""The trigger/skip table: whether a change is worth a review."""

from dual_brain_gate.triggers.fixes import says_fix
from dual_brain_gate.triggers.table import decide

__all__ = ["decide", "says_fix"]
