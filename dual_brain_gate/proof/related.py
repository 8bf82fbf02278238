"""The project's own tests that bear on the change: run once within a budget, then again for each patch."""

import posixpath
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dual_brain_gate import syntax
from dual_brain_gate.core import paths
from dual_brain_gate.core.deadline import Deadline
from dual_brain_gate.errors import CannotRunError
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.proof.runners.base import Runner, Selection, TestResult, TestRun
from dual_brain_gate.proof.snapshot import AS_IS, Overlay
from dual_brain_gate.syntax import bare

_DATA = (".json", ".yaml", ".yml", ".toml", ".ini", ".csv", ".xml", ".sql", ".html", ".j2")
_MANIFESTS = ("package*.json", "tsconfig*.json", "pyproject.toml", "Cargo.toml", ".*")


class RelatedTests:
    def __init__(self, lab: Lab) -> None:
        self.results: dict[Runner, dict[str, TestResult]] = defaultdict(dict)  # on the new tree
        self.unfinished: list[str] = []  # test files that did not fit the budget
        self.troubles: list[str] = []  # runners that stopped for another reason
        self.stopped: list[tuple[Runner, tuple[str, ...], TestRun]] = []  # the runs behind both lists
        self._lab = lab
        self._job = lab.job
        self._covered: set[str] = set()
        self._started: set[str] = set()
        self._lock = threading.Lock()

    def cover(self, changed: Iterable[str]) -> None:
        """Run whichever of these files' tests have not run yet."""
        with self._lock:
            by_runner: dict[Runner, list[str]] = defaultdict(list)
            fresh = [path for path in dict.fromkeys(changed) if path not in self._covered]
            for path in (*fresh, *self._readers_of(fresh)):
                if runner := self._runner_for(path):
                    by_runner[runner].append(path)
            # In a monorepo a test of another package may reach the change; its own project runs it.
            tests: dict[Runner, dict[str, None]] = defaultdict(dict)
            for runner, sources in by_runner.items():
                for file in runner.related(sources):
                    if file not in self._started:
                        tests[self._runner_for(file) or runner][file] = None
            budget = Deadline(self._job.test_budget(self._job.deadline.remaining))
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
                    after = self.rerun(runner, suspects, self._job.change.new_tree, edited)
                    suspects = [test for test in suspects if after[test.id].outcome != "passed"]
            if suspects:
                broken += [after[test.id] for test in suspects]
        return broken

    def rerun(
        self, runner: Runner, tests: Sequence[TestResult], tree: str, overlay: Overlay = AS_IS
    ) -> dict[str, TestResult]:
        """A result for each of these tests, whether or not it ran. A file's result sums up its tests."""
        files = tuple(dict.fromkeys(test.path for test in tests))
        seconds = self._job.settings.test_timeout + 2 * sum(test.seconds for test in tests)
        run = self._lab.run(
            runner, Selection(files, tuple(test.id for test in tests)), tree, overlay, seconds
        )
        found = dict(run.by_id)
        for path in files:
            outcomes = {result.outcome for result in run.results if result.path == path}
            found.setdefault(path, TestResult(path, "", "passed" if "passed" in outcomes else "skipped"))
        return {
            test.id: found.get(test.id)
            or (found[test.path] if found[test.path].failed else test._replace(outcome="skipped", output=""))
            for test in tests
        }

    def run_whole(
        self, runner: Runner, files: Sequence[str], tree: str, seconds: float, overlay: Overlay = AS_IS
    ) -> TestRun:
        return self._lab.run(runner, Selection(tuple(files)), tree, overlay, seconds)

    def _readers_of(self, changed: Sequence[str]) -> list[str]:
        """Source files that name a changed data file or template."""
        data = [path for path in changed if path.endswith(_DATA) and not paths.matches(path, _MANIFESTS)]
        matches = self._job.repo.grep(self._job.change.new_tree, map(posixpath.basename, data), "-w")
        return [path for path in dict.fromkeys(match.path for match in matches) if syntax.language_of(path)]

    def _runner_for(self, path: str) -> Runner | None:
        """One missing toolchain must not keep the other languages' tests from running."""
        try:
            return self._lab.runner_for(path)
        except CannotRunError as error:
            self.troubles.append(str(error))
            return None

    def _run(self, runner: Runner, files: tuple[str, ...], seconds: float) -> None:
        if not self._job.settings.test_budget:
            self.unfinished += files
        else:
            selection = Selection(files, first=self._changed_names())
            run = self._lab.run(runner, selection, self._job.change.new_tree, seconds=seconds)
            self.results[runner].update(run.by_id)
            if run.timed_out or not run.finished:
                self.stopped.append((runner, files, run))
            if run.timed_out:
                self.unfinished += files
            elif not run.finished:
                last_words = run.output.strip().rpartition("\n")[2]
                self.troubles.append(f"{runner.name} stopped before all related tests had run. {last_words}")
        self._started.update(files)

    def _affordable(self, tests: list[TestResult]) -> list[TestResult]:
        """The most relevant tests that leave time for the other patches."""
        left = self._job.deadline.remaining / 4
        return [test for test in tests if (left := left - test.seconds) > 0]

    def _changed_names(self) -> tuple[str, ...]:
        files = self._job.change.files
        return tuple(bare(each.name) for file in files for each in syntax.changed_definitions(file))
