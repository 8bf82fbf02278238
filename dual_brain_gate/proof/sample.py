"""A few of a project's own tests, to tell whether any test can run there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from dual_brain_gate.domain.codebase import Runner, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages import is_test
from dual_brain_gate.workspace import Workspace


def test_files(workspace: Workspace, runner: Runner, sources: Sequence[str], tree: str) -> Iterator[str]:
    """This runner's, those closest to the sources first."""
    listing, related = workspace.files(tree), dict.fromkeys(runner.related(sources))
    for path in chain(related, (path for path in listing if is_test(path) and path not in related)):
        with suppress(CannotRunError):
            is_own = path in listing and workspace.bench.runner_for(path) is runner
            if is_own and (path in related or runner.test_path(path, sources[0]) == path):
                yield path


def shows_life(results: Iterable[TestResult]) -> bool:
    return any(result.outcome in ("passed", "assertion") for result in results)


def trouble_of(run: TestRun, path: str) -> TestResult:
    """The first result that says what went wrong, or else the runner's own last word, laid on `path`."""
    lines = [line.strip() for line in run.output.split("\n") if line.strip()]
    errors = [line for line in lines if re.match(r"(E +)?[\w.]+\.[A-Z]\w+: |.*rror", line)]
    said = (errors or lines or ["it gave no result"])[-1]
    own = TestResult(path, "", "broken", said, run.output)
    return next((result for result in run.results if result.message), own)
