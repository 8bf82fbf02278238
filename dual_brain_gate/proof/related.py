"""The project's own tests that bear on the change: run once within a budget, then again for each patch."""

import posixpath
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.codebase import AS_IS, Overlay, Runner, Selection, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Untried
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.base import Language
from dual_brain_gate.proof.naming import tests_naming
from dual_brain_gate.workspace import Workspace

TITLE = "the related tests"
_DATA = (".json", ".yaml", ".yml", ".toml", ".ini", ".csv", ".xml", ".sql", ".html", ".j2")
_MANIFESTS = ("package*.json", "tsconfig*.json", "pyproject.toml", "Cargo.toml", ".*")
_SAMPLE = 3  # test files


class Stop(NamedTuple):
    """A run that ended before all of its tests had a result."""

    runner: Runner
    files: tuple[str, ...]
    run: TestRun


class RelatedTests:
    def __init__(self, workspace: Workspace, small: Sequence[FileChange] = ()) -> None:
        """For a `small` change, only those that name what changed in it."""
        self._naming = tests_naming(workspace, small) if small else None
        self.results: dict[Runner, dict[str, TestResult]] = defaultdict(dict)  # on the new tree
        self.untried: list[Untried] = []
        self.stops: list[Stop] = []
        self._workspace, self._change = workspace, workspace.change
        self._covered: set[str] = set()
        self._started: set[str] = set()
        self._lock = threading.Lock()

    @property
    def budget(self) -> float:
        """It must leave time for the proofs."""
        return min(self._workspace.settings.test_budget, self._workspace.deadline.remaining / 3)

    def cover(self, changed: Iterable[str] = ()) -> None:
        """Run whichever tests of the change, and of these files, have not run yet."""
        own = (path for file in self._change.files for path in (file.path, file.old_path))
        if self._naming and not self._naming.files:
            return
        with self._lock:
            by_runner: dict[Runner, list[str]] = defaultdict(list)
            fresh = [path for path in dict.fromkeys((*own, *changed)) if path not in self._covered]
            for path in (*fresh, *self._readers_of(fresh)):
                if runner := self._runner_for(path):
                    by_runner[runner].append(path)
            # In a monorepo a test of another package may reach the change; its own project runs it.
            tests: dict[Runner, dict[str, None]] = defaultdict(dict)
            for runner, sources in by_runner.items():
                for file in runner.related(sources):
                    if file not in self._started and (not self._naming or file in self._naming.files):
                        tests[self._runner_for(file) or runner][file] = None
            budget = Deadline(self.budget)
            for position, (runner, files) in enumerate(tests.items(), 1):
                # The closest come first, and get most of it.
                self._run(runner, tuple(files), budget.remaining * (1 if position == len(tests) else 2 / 3))
            self._covered.update(fresh)

    def broken_by(self, edited: Overlay) -> list[TestResult]:
        """Tests that pass on the change and do not with these files edited."""
        self.cover(edited)
        broken = []
        for runner, results in tuple(self.results.items()):
            suspects = self._affordable([result for result in results.values() if result.outcome == "passed"])
            for _ in range(2):  # the second round clears flaky tests, and those behind one that hung
                if suspects:
                    after = self.rerun(runner, suspects, self._change.new_tree, edited)
                    suspects = [test for test in suspects if after[test.id].outcome != "passed"]
            if suspects:
                broken += [after[test.id] for test in suspects]
        return broken

    def trouble_like(self, runner: Runner, path: str, failed: TestRun) -> str:
        """Why the project's own tests cannot run, if that explains this run of a test for `path`."""
        self.cover()
        own = list(self.results[runner].values())
        messages = {result.message for result in failed.results}
        if alike := [r.message for r in own if r.outcome == "environment" and r.message in messages]:
            return alike[0]
        if _shows_life(own):
            return ""
        # At the base, since it may be the change that broke them all.
        base, listing = self._change.base_tree, self._workspace.files(self._change.base_tree)
        named = (each for each in listing if is_test(each) and runner.test_path(each, path) == each)
        files = (each for each in (*runner.related([path]), *named) if each in listing)
        sample = [each for each in dict.fromkeys(files) if self._runner_for(each) is runner][:_SAMPLE]
        if not sample:  # then only an error from the project's own code, or no result at all, can tell
            lacking = [
                result for result in failed.results if result.outcome == "environment" and result.raised_in
            ]
            return (
                lacking[0].message if lacking else "" if failed.results or failed.finished else _cause(failed)
            )
        run = self._workspace.bench.run(runner, Selection(tuple(sample)), base)
        is_idle = run.finished and all(result.outcome == "skipped" for result in run.results)
        return "" if _shows_life(run.results) or run.timed_out or is_idle else _cause(run)

    def rerun(
        self, runner: Runner, tests: Sequence[TestResult], tree: str, overlay: Overlay = AS_IS
    ) -> dict[str, TestResult]:
        """A result for each of these tests, whether or not it ran. A file's result sums up its tests."""
        if not tests:
            return {}
        files = tuple(dict.fromkeys(test.path for test in tests))
        seconds = self._workspace.settings.test_timeout + 2 * sum(test.seconds for test in tests)
        selection = Selection(files, tuple(test.id for test in tests))
        run = self._workspace.bench.run(runner, selection, tree, overlay, seconds)
        found = dict(run.by_id)
        for path in files:
            outcomes = {result.outcome for result in run.results if result.path == path}
            found.setdefault(path, TestResult(path, "", "passed" if "passed" in outcomes else "skipped"))
        return {
            test.id: found.get(test.id)
            or (found[test.path] if found[test.path].failed else test._replace(outcome="skipped", output=""))
            for test in tests
        }

    def _readers_of(self, changed: Sequence[str]) -> list[str]:
        """Source files that name a changed data file or template."""
        data = [path for path in changed if path.endswith(_DATA) and not paths.matches(path, _MANIFESTS)]
        matches = self._workspace.grep(map(posixpath.basename, data), "-w")
        return [path for path in dict.fromkeys(match.path for match in matches) if syntax.language_of(path)]

    def _runner_for(self, path: str) -> Runner | None:
        """One missing toolchain must not keep the other languages' tests from running."""
        try:
            return self._workspace.bench.runner_for(path)
        except CannotRunError as error:
            if all(entry.cause != error.message for entry in self.untried):
                self.untried.append(Untried(path, TITLE, error.message, "runner", error.hint))
            return None

    def _run(self, runner: Runner, files: tuple[str, ...], seconds: float) -> None:
        run, title = TestRun((), finished=False, timed_out=True), f"{TITLE} in {some(files)}"
        if self._workspace.settings.test_budget:
            changed = (each for file in self._change.files for each in syntax.changed_definitions(file))
            selection = Selection(files, first=tuple(syntax.bare(each.name) for each in changed))
            if self._naming:
                selection = Selection(files, first=self._naming.names, only_first=True)
            run = self._workspace.bench.run(runner, selection, self._change.new_tree, seconds=seconds)
            self.results[runner].update(run.by_id)
            self.stops += [Stop(runner, files, run)] if run.timed_out or not run.finished else []
        if run.timed_out:
            cause = f"They ran out of budget after {len(run.results)}."
            self.untried.append(
                Untried(files[0], title, cause, "budget", "Raise `test_budget` in the config.")
            )
        elif not run.finished:
            cause = f"{runner.name} stopped early: {_cause(run._replace(results=()))}"
            self.untried.append(Untried(files[0], title, cause, "runner", how_to_equip(files[0])))
        if lacking := [result for result in run.results if result.outcome == "environment"]:
            path, title = lacking[0].path, some([result.id for result in lacking])
            self.untried.append(Untried(path, title, lacking[0].message, "environment", how_to_equip(path)))
        self._started.update(files)

    def _affordable(self, tests: list[TestResult]) -> list[TestResult]:
        """The most relevant tests that leave time for the other patches."""
        left = self._workspace.deadline.remaining / 4
        return [test for test in tests if (left := left - test.seconds) > 0]


def how_to_equip(test_path: str) -> str:
    return (syntax.language_of(test_path) or Language).how_to_equip


def _shows_life(results: Iterable[TestResult]) -> bool:
    return any(result.outcome in ("passed", "assertion") for result in results)


def _cause(run: TestRun) -> str:
    messages = [result.message for result in run.results if result.message]
    errors = [line.strip() for line in run.output.split("\n") if "rror" in line]
    return next(iter(messages + errors[-1:]), run.output.strip().rpartition("\n")[2] or "it gave no result")
