"""What the runners of several languages share in reading a run's results."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from dual_brain_gate.domain.codebase import Outcome, TestResult, TestRun
from dual_brain_gate.languages import is_test

# How C, Go, Rust and Node word it when the sandbox withholds the network, a file or memory.
_DENIED = re.compile(
    r"\b(EPERM|EACCES|EROFS|ENETUNREACH|EADDRNOTAVAIL|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENOMEM)\b"
    r"|(?i:operation not permitted|read-only file system|network is unreachable|connection refused"
    r"|failure in name resolution|no such host|out of memory|cannot allocate memory|not a git repository)"
    # Not the bare words: an application says "permission denied" too, and a test may expect just that.
    r"|/\S*: [Pp]ermission denied|(code:|os error|Errno) 13\b|memory allocation of \d+ bytes failed"
)
ALL_OUTPUT = 32 * 2**20
TIMED_OUT = TestRun((), finished=False, timed_out=True)
Record = TypeVar("Record")
Place = tuple[str, int]  # a file and a line


def is_denied(text: str) -> bool:
    return _DENIED.search(text) is not None


def read_written(path: Path, within: Path) -> bytes:
    """A file that sandboxed code wrote. It could as well have left a link to a private one."""
    return path.read_bytes() if path.is_file() and path.resolve().is_relative_to(within) else b""


def read_text(path: Path, within: Path) -> str:
    return read_written(path, within).decode(errors="replace")


def records(text: str, read: Callable[[Any], Record]) -> tuple[list[Record], bool]:
    """A harness's lines of JSON, and whether it finished. A line that is only a string is such a signal."""
    lines, found = text.split("\n"), []
    with suppress(ValueError, TypeError):  # cut off by the time limit
        for line in lines:
            found += [] if line.startswith('"') else [read(json.loads(line))]
    return found, '"finished"' in lines


def failure(result: TestResult, place: Place, *, is_assertion: bool, is_lacking: bool) -> TestResult:
    """`place` is where the project's code raised, and `is_lacking` that the environment is to blame."""
    outcome: Outcome = "broken"
    if is_lacking:
        outcome = "environment"
    elif result.name and (place[0] or is_assertion):
        outcome = "crash" if place[0] else "assertion"
    return result._replace(outcome=outcome, raised_in=place[0], raised_at=place[1])


def with_distinct_names(results: Iterable[TestResult]) -> Iterator[TestResult]:
    seen: Counter[str] = Counter()
    for result in results:
        seen[result.id] += 1
        is_taken = result.name and seen[result.id] > 1
        yield result._replace(name=f"{result.name} ({seen[result.id]})") if is_taken else result


def frames_in(root: Path, trace: str) -> list[Place]:
    """Each place in the snapshot that a stack trace names, in the trace's order."""
    pattern = re.escape(root.as_posix()) + r"/([^:?\n]+)(?:\?[^:\n]*)?:(\d+)"
    return [(path, int(line)) for path, line in re.findall(pattern, trace.replace("\\", "/"))]


def first_in_project(frames: Iterable[Place]) -> Place:
    installed = re.compile(r"(^|/)((node_modules|vendor)/|\.pnp\.)")
    return next((f for f in frames if not is_test(f[0]) and not installed.search(f[0])), ("", 0))


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:300]


def combine(runs: Iterable[TestRun]) -> TestRun:
    """Several runs as one. Given a generator, it starts none after one has timed out."""
    results: list[TestResult] = []
    finished, output = True, ""
    for run in runs:
        results += run.results
        if run.timed_out:
            return TestRun(tuple(results), False, True, run.output)
        output = run.output if finished else output
        finished &= run.finished
    return TestRun(tuple(results), finished, False, output)


def compile_error(result: TestResult, places: Iterable[tuple[Path, int]], root: Path) -> TestResult:
    """Puts the failure of a whole file on the project's code, if the compiler names a place there."""
    files = ((Path(os.path.normpath(file)), line) for file, line in places)
    inside = ((f.relative_to(root).as_posix(), n) for f, n in files if f.is_relative_to(root) and f.is_file())
    path, line = first_in_project(inside)
    return result._replace(raised_in=path, raised_at=line, ran_project=False) if path else result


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
