"""The small protocol through which a language reads the change and runs its tests."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from dual_brain_gate.domain.change import Change, Entry, Match
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline

# What an overlay puts at a path: a file's bytes, a link to a place outside, or nothing at all.
Overlay = Mapping[str, bytes | Path | None]
AS_IS: Overlay = {}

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
    left_out: bool = False  # because of `only_first`

    @property
    def by_id(self) -> Mapping[str, TestResult]:
        return {result.id: result for result in self.results}


class Selection(NamedTuple):
    files: tuple[str, ...]
    only: tuple[str, ...] = ()  # ids; a runner that cannot filter may run the whole files
    first: tuple[str, ...] = ()  # tests that mention these names should run first, if the runner can order
    traced: bool = False  # a reviewer's test, for which `ran_project` must be found out
    only_first: bool = False  # in a file that has such tests, the others need not run
    done: tuple[str, ...] = ()  # ids that need not run again

    def includes(self, path: str, name: str) -> bool:
        return not self.only or path in self.only or f"{path}::{name}" in self.only


class Command(NamedTuple):
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = {}  # added to the allow-listed environment
    readable: tuple[Path, ...] = ()  # toolchains and installed dependencies
    writable: tuple[Path, ...] = ()
    output_bytes: int = 64 * 1024  # how much of the output's end to keep
    is_build: bool = False  # a compiler, whose time is not a test's


class Completed(NamedTuple):
    code: int
    output: str  # the end of stdout and stderr together
    timed_out: bool


class Site(NamedTuple):
    """Where one run happens."""

    root: Path  # the snapshot
    scratch: Path  # writable, and kept for the whole review: for results and build caches
    execute: Callable[[Command], Completed]  # in the sandbox, within this run's time


class Diagnosis(NamedTuple):
    """One line of `doctor`."""

    status: Literal["ok", "warning", "broken"]
    found: str
    mend: str = ""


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
        """Its files exist. Read results test by test; an exit code proves nothing."""


class Codebase(Protocol):
    """The two frozen trees. Where `tree` is left empty, it is the new one."""

    change: Change
    settings: Settings
    deadline: Deadline
    root: Path
    working_trees: tuple[Path, ...]  # this one, then the main one if this is a linked worktree
    rules_tree: str  # set when the change may be a stranger's: config and memory then come from there

    def files(self, tree: str = "") -> Mapping[str, Entry]: ...

    def read(self, path: str, tree: str = "") -> str:
        """Empty where the tree has no such text file."""

    def read_bytes(self, path: str, tree: str = "") -> bytes | None: ...

    def grep(
        self, needles: Iterable[str], *options: str, globs: Iterable[str] = (), tree: str = ""
    ) -> list[Match]: ...

    def git(self, *args: str, stdin: Iterable[str] = ()) -> list[str]:
        """The paths that a git command lists with `-z`, such as `check-ignore`. None if it fails."""

    def checkout(
        self, tree: str, overlay: Overlay = AS_IS, seconds: float | None = None
    ) -> AbstractContextManager[Site]:
        """The snapshot holds this tree until the block ends. Its commands share `seconds` between them."""

    def lacks_content(self, path: str) -> bool:
        """Whether the file is locked or not downloaded, so that nothing is known of what it holds."""

    def without_secrets(self, output: str) -> str:
        """What a program said about the snapshot, without the private values that it may have read there."""

    def tidy(self, output: str) -> str:
        """A program's output, short, masked, and the same from one run to the next."""
