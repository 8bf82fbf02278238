"""A review gate for git: a second model reviews the change, and its findings are run before they count."""

from typing import TYPE_CHECKING

from dual_brain_gate.domain.errors import GateError

if TYPE_CHECKING:
    from dual_brain_gate.api import accept, apply, plan, reject, review, status, triage

__version__ = "0.2.0"
__all__ = ["GateError", "accept", "apply", "plan", "reject", "review", "status", "triage"]


def __getattr__(name: str) -> object:
    """The API is loaded on first use, so that the command line pays only for what its verb needs."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from dual_brain_gate import api

    return getattr(api, name)
