"""Files that count toward no trigger."""

import ast

from dual_brain_gate.core import paths
from dual_brain_gate.core.change import FileChange
from dual_brain_gate.core.decision import FileDecision
from dual_brain_gate.syntax import python


def set_aside(file: FileChange) -> FileDecision | None:
    if paths.matches(file.path, ("*.md", "*.rst")) and not paths.matches(
        file.path, ("AGENTS.md", "CLAUDE.md")
    ):
        return FileDecision(file.path, "skip", "docs", "only prose changed")
    if file.path.endswith(".py") and file.status == "modified" and file.hunks:
        old, new = python.parse(file.old_text), python.parse(file.new_text)
        if old and new and ast.dump(old) == ast.dump(new):
            if any("#" in line for hunk in file.hunks for line in hunk.removed + hunk.added):
                return FileDecision(file.path, "skip", "comments", "only comments changed")
            return FileDecision(file.path, "skip", "formatting", "the syntax tree is the same")
    return None
