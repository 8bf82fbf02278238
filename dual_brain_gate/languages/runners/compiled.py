"""What Go and Rust share: a build cache that outlives the review, and test programs that a panic ends."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from dual_brain_gate.domain.codebase import TestResult, TestRun

ALL_OUTPUT = 32 * 2**20


def build_cache(name: str, scratch: Path) -> Path:
    """The gate's own, never the toolchain's: the user's builds must not trust what a review wrote."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with suppress(OSError):
        folder = home / "dual-brain-gate" / name
        folder.mkdir(parents=True, exist_ok=True)
        if home.is_absolute() and os.access(folder, os.W_OK):
            return folder.resolve()
    (scratch / name).mkdir(parents=True, exist_ok=True)
    return scratch / name


def run_to_the_end(names: Sequence[str], run: Callable[[Sequence[str]], TestRun]) -> TestRun:
    """One test can take the whole program down, so it is started again for those that had no turn."""
    results: list[TestResult] = []
    output = ""
    while names:
        attempt = run(names)
        results += attempt.results
        output = attempt.output
        answered = {result.name for result in attempt.results}
        left = [name for name in names if name not in answered]
        if attempt.timed_out or len(left) == len(names):
            return TestRun(tuple(results), False, attempt.timed_out, output)
        names = left
    return TestRun(tuple(results), True, False, output)
