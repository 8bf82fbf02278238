"""Files that a build makes: they are in no tree, yet the code may refer to them."""

import os
from collections.abc import Sequence

from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.git.repository import SUBMODULE_MODE, SYMLINK_MODE


def may_be_built(job: Job, candidates: Sequence[str]) -> bool:
    """Whether git would ignore one of these paths, or cannot see it behind a submodule or a link."""
    inside = [path for path in candidates if paths.is_inside(path)]
    listing = job.repo.listing(job.change.new_tree)
    parents = {
        "/".join(path.split("/")[:depth]) for path in inside for depth in range(1, path.count("/") + 2)
    }
    if any(listing[each].mode in (SUBMODULE_MODE, SYMLINK_MODE) for each in parents if each in listing):
        return True
    query = os.fsencode("".join(f"{path}\0" for path in inside))
    return bool(job.repo.run("check-ignore", "--no-index", "-z", "--stdin", stdin=query, ok=(0, 1, 128)))
