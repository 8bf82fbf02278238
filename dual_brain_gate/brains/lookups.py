"""Answering the right brain's lookups from the frozen tree."""

from collections.abc import Sequence

from dual_brain_gate.brains.context import Section
from dual_brain_gate.brains.replies import Lookup
from dual_brain_gate.proof.lab import Lab


def answer(lab: Lab, lookups: Sequence[Lookup], budget: int) -> tuple[Section, ...]:
    """Lookups in the code and the installed packages; those in memory are not answered here."""
    job, sections = lab.job, []
    for lookup in lookups:
        if lookup.kind == "file":
            text = job.redact(job.repo.read(job.change.new_tree, lookup.query) or "", lookup.query)
        else:
            matches = job.repo.grep(job.change.new_tree, [lookup.query])[:20]
            text = "\n".join(f"{m.path}:{m.line}: {job.redact(m.text, m.path)}" for m in matches)
        sections.append(
            Section(f"{lookup.kind}: {lookup.query}", text[: budget // len(lookups)] or "not found")
        )
    return tuple(sections)
