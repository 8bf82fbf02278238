"""Whether git starts the gate, for `doctor`."""

from collections.abc import Iterator
from typing import Literal

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import hooks

Diagnosis = tuple[Literal["ok", "warning", "broken"], str, str]  # with what was found, and how to mend it


def check_hooks(repo: Repository) -> Iterator[Diagnosis]:
    if stages := hooks.installed_stages(repo):
        yield "ok", f"git starts the gate at {' and '.join(stages)}.", ""
    elif stages := sorted(hooks.framework_stages(repo)):
        options = "".join(f" --hook-type {stage}" for stage in stages if stages != ["pre-commit"])
        found = f"{hooks.FRAMEWORK_CONFIG} names the gate, but git does not start it."
        yield "warning", found, f"Run `pre-commit install{options}`."
    else:
        yield (
            "warning",
            "No hook starts the gate, so commits are not reviewed.",
            "Run `dual-brain-gate init`.",
        )
