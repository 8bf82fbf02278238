"""A change as the table sees it: what is set aside, and what is to be said of each file that is left."""

from collections.abc import Sequence
from functools import cached_property

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.report import Request
from dual_brain_gate.triggers.aside import Sorter, Verdict
from dual_brain_gate.triggers.reading import Reading
from dual_brain_gate.workspace import Workspace

_UNREADABLE = {
    "oversized": "is too large to compare",
    "submodule": "is a submodule, whose changes lie in another repository",
    "binary": "is code, but not text",
    "lfs": "is code, but kept in Git LFS",
}


class Case:
    def __init__(self, workspace: Workspace, request: Request, files: Sequence[FileChange]) -> None:
        self.workspace, self.request, self._sorter = workspace, request, Sorter(workspace)
        self._renamed = [file for file in files if file.status == "renamed"]
        self.aside: dict[str, Verdict] = {}
        self.left: list[Reading] = []
        self.size, self._clock = 0, workspace.deadline.with_grace(1 / 4)
        self.rewrites: list[str] = []  # edits that may loosen a check; found along with the verdicts
        for file in files:
            reading, verdict = self._sorter.sort(file, parse=not self._clock.expired)
            if verdict:
                self.aside[file.path] = verdict
            else:
                self.left.append(reading)
                self.size += reading.size

    @property
    def _is_hurried(self) -> bool:
        """Once a huge change is sure to be reviewed, the time that is left belongs to the review."""
        return self.size > self.workspace.settings.threshold and self._clock.expired

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        """For the files that are left, the first row that fits each by itself, where one does."""
        return {r.file.path: verdict for r in self.left if (verdict := self._verdict(r))}

    @cached_property
    def _stranded(self) -> dict[str, str]:
        from dual_brain_gate.triggers import broken

        return broken.stranded(self.workspace, self.workspace.change.files)

    def _verdict(self, reading: Reading) -> Verdict | None:
        # Noise needs none of these.
        from dual_brain_gate.triggers import architecture, broken, loosening, security, trivial

        file = reading.file
        if reading.size and self._is_hurried:
            return None
        if reason := security.reason(reading, self.workspace.settings.security_rules):
            return "security", reason
        if reason := architecture.reason(reading):
            return "architecture", reason
        if file.status in ("renamed", "deleted") and (importer := self._stranded.get(file.old_path)):
            return "broken", f"{file.old_path} is gone, but {importer} still imports it"
        if reason := broken.reason(self.workspace, reading):
            return "broken", reason
        if self._sorter.is_always_reviewed(file):
            return "always-review", f"the `always_review` setting covers {file.path}"
        if file.content in _UNREADABLE:
            return "unreadable", f"{file.path} {_UNREADABLE[file.content]}"
        harmless = trivial.verdict(reading, self._renamed)
        # A longer change is reviewed anyway, and drops a name or a check without being about security.
        is_small = reading.size <= self.workspace.settings.threshold
        only_values = harmless is not None and harmless[0] == "config-value"
        shape = loosening.found(reading, only_values) if is_small and (only_values or not harmless) else None
        if shape and shape.is_plain:
            return "security", shape.reason
        self.rewrites += [shape.reason] if shape else []
        return None if shape else harmless
