"""The contract between the proof and a test runner."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from dual_brain_gate.proof.sandbox import Command, Completed
from dual_brain_gate.proof.snapshot import Overlay

# assertion: the test's own check failed.  crash: an exception came out of project code.
# broken: it did not load or compile, or failed in its own code.
# environment: it lacked what the sandbox withholds, or a package that is not installed.
Outcome = Literal["passed", "assertion", "crash", "broken", "environment", "skipped"]


class TestResult(NamedTuple):
    path: str  # the test's file, from the repository's root
    name: str  # empty when the whole file failed to load
    outcome: Outcome
    message: str = ""  # one line
    output: str = ""
    seconds: float = 0.0
    # Dotted, as `syntax.definitions` names it; empty where the runner cannot tell.
    definition: str = ""
    # Whether it called the project's code and did not read its source text. Needed only when traced.
    ran_project: bool = True
    raised_in: str = ""  # the innermost project frame of the exception
    raised_at: int = 0

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}" if self.name else self.path

    @property
    def failed(self) -> bool:
        return self.outcome in ("assertion", "crash", "broken")


class TestRun(NamedTuple):
    results: tuple[TestResult, ...]
    finished: bool  # every selected test has a result
    timed_out: bool = False
    output: str = ""  # the runner's own, for when the results do not explain themselves

    @property
    def by_id(self) -> Mapping[str, TestResult]:
        return {result.id: result for result in self.results}


class Selection(NamedTuple):
    files: tuple[str, ...]
    only: tuple[str, ...] = ()  # ids; a runner that cannot filter may run the whole files
    first: tuple[str, ...] = ()  # tests that mention these names should run first, if the runner can order
    traced: bool = False  # a reviewer's test, for which `ran_project` must be found out


class Site(NamedTuple):
    """Where one run happens."""

    root: Path  # the snapshot
    scratch: Path  # writable, and kept for the whole review: for results and build caches
    execute: Callable[[Command], Completed]  # in the sandbox, within this run's time


class Runner(Protocol):
    """One project's tests. Its constructor raises CannotRunError when the toolchain is missing."""

    name: str

    def advice(self, source_path: str) -> str:
        """One or two sentences that tell the reviewer how to write and name a test for this file."""

    def test_path(self, proposed: str, source_path: str) -> str:
        """`proposed` if this runner would collect a test there, else a path where it would."""

    def related(self, changed: Sequence[str]) -> list[str]:
        """The new tree's test files that may exercise these files, closest first."""

    def extras(self) -> Overlay:
        """What the tests need in the snapshot that git does not track."""

    def run(self, selection: Selection, site: Site) -> TestRun:
        """Read results test by test; an exit code proves nothing."""
