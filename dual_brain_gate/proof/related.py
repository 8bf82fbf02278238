"""The project's own tests that bear on the change: run once within a budget, then again for each patch.

Those that name changed code are waited for. The others run while the model thinks, and stop when it is done.
"""

import posixpath
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.codebase import AS_IS, Overlay, Runner, Selection, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Untried
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.languages import module_stem, syntax
from dual_brain_gate.languages.runners import grouped
from dual_brain_gate.proof.naming import NamingTests, tests_naming, tests_of_callers
from dual_brain_gate.proof.suite import shows_life, test_files, trouble_of, uncollected
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace

TITLE = "the related tests"
_DATA = (".json", ".yaml", ".yml", ".toml", ".ini", ".csv", ".xml", ".sql", ".html", ".j2")
_MANIFESTS = ("package*.json", "tsconfig*.json", "pyproject.toml", "Cargo.toml", ".*")
_RAISE_BUDGET = "Raise `test_budget` in the config."
_SAMPLE = 3  # test files
_REWRITE = 300  # changed lines
_GRACE = 1 / 5  # of the budget: what the other tests get when the reply is cached, or there is no model
_MAY_VARY = r"\[.*|[0-9a-fA-F]*\d[0-9a-fA-F]*"  # in a test's name: its parameters, a time, an address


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
        self._hurried = False
        self._closest_ran, self._closest_failed = threading.Event(), False

    def hurry(self) -> None:
        """The model is done."""
        self._hurried = True

    def closest_fail(self, patience: float) -> bool:
        """Waits for the tests that name changed code, and not for the others."""
        return self._closest_ran.wait(patience) and self._closest_failed

    @property
    def budget(self) -> float:
        """It must leave time for the proofs."""
        return min(self._workspace.settings.test_budget, self._workspace.deadline.remaining / 3)

    def cover(self, changed: Iterable[str] = ()) -> None:
        """Run whichever tests of the change, and of these files, have not run yet."""
        try:
            with self._lock:
                if not self._naming or self._naming.files:
                    self._cover(changed)
        finally:
            self._closest_ran.set()

    def _cover(self, changed: Iterable[str]) -> None:
        own = (path for file in self._change.files for path in (file.path, file.old_path))
        fresh = [path for path in dict.fromkeys((*own, *changed)) if path not in self._covered]
        tests, budget, others = self._tests_of(fresh), Deadline(self.budget), {}
        for position, (runner, files) in enumerate(tests.items(), 1):
            # The closest come first, and get most of it.
            seconds = budget.remaining * (1 if position == len(tests) else 2 / 3)
            others[runner] = self._run_closest(runner, tuple(files), seconds)
        if not self._closest_ran.is_set():
            self._closest_failed = any(t.failed for each in self.results.values() for t in each.values())
            self._closest_ran.set()
        grace = Deadline(budget.seconds * _GRACE)
        for runner, rest in () if self._naming else others.items():
            # Not every runner keeps to the order of its files, so the closest may need a run of its own.
            for part in (rest,) if self.results[runner] else (rest[:1], rest[1:]):
                self._run_others(runner, part, budget, lambda: self._hurried and grace.expired)
        self._started.update(file for files in tests.values() for file in files)
        self._covered.update(fresh)

    def _tests_of(self, changed: Sequence[str]) -> dict[Runner, dict[str, None]]:
        """The test files that have not been started, closest first."""
        tests: dict[Runner, dict[str, None]] = defaultdict(dict)
        for runner, sources in grouped([*changed, *self._readers_of(changed)], self._runner_for).items():
            if not runner:
                continue
            related = runner.related(sources)
            if not related and (foreign := uncollected(self._workspace, runner)):
                self._could_not_run(foreign)
            for file in related:
                if file not in self._started and (not self._naming or file in self._naming.files):
                    # In a monorepo a test of another package may reach the change; its own project runs it.
                    tests[self._runner_for(file) or runner][file] = None
        return tests

    def broken_by(self, edited: Overlay) -> list[TestResult]:
        """Tests that pass on the change and do not with these files edited."""
        self.cover(edited)
        broken = []
        for runner, results in tuple(self.results.items()):
            # The most relevant that leave time for the other patches.
            left = self._workspace.deadline.remaining / 4
            passing = (test for test in results.values() if test.outcome == "passed")
            suspects = [test for test in passing if (left := left - test.seconds) > 0]
            for _ in range(2):  # the second round clears flaky tests, and those behind one that hung
                after = self.rerun(runner, suspects, self._change.new_tree, edited)
                suspects = [test for test in suspects if after[test.id].outcome != "passed"]
            broken += [after[test.id] for test in suspects]
        return broken

    def trouble_like(self, runner: Runner, path: str, failed: TestRun) -> TestResult | None:
        """Why the project's own tests cannot run, if that explains this run of a test for `path`."""
        self.cover()
        own = list(self.results[runner].values())
        messages = {result.message for result in failed.results}
        if alike := [r for r in own if r.outcome == "environment" and r.message in messages]:
            return alike[0]
        unloaded = [r for r in own if r.failed and not r.name and r.message and r.message in messages][:1]
        for result in self.rerun(runner, unloaded, self._change.base_tree).values():
            if result.message in messages:  # so it is not the change's doing
                return result
        if shows_life(own):
            return None
        # At the base, since it may be the change that broke them all.
        base = self._change.base_tree
        sample = list(islice(test_files(self._workspace, runner, [path], base), _SAMPLE))
        if not sample:  # then only an error from the project's own code, or no result at all, can tell
            lacking = (r for r in failed.results if r.outcome == "environment" and r.raised_in)
            return next(lacking, None if failed.results or failed.finished else trouble_of(failed, ""))
        run = self._workspace.bench.run(runner, Selection(tuple(sample)), base)
        if run.finished and all(result.outcome == "skipped" for result in run.results):
            is_alike = run.results and any(result.outcome == "skipped" for result in failed.results)
            return TestResult(sample[0], "", "skipped", "each of them skips itself") if is_alike else None
        return None if shows_life(run.results) or run.timed_out else trouble_of(run, sample[0])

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
        lost = [test for test in tests if test.name and test.id not in found and test.path not in found]
        lost = [test for test in lost if re.search(_MAY_VARY, test.name) or not self._change.file(test.path)]
        if lost and run.finished:
            found |= self._renamed(runner, lost, tree, overlay, seconds)
        for path in files:
            outcomes = {result.outcome for result in run.results if result.path == path}
            found.setdefault(path, TestResult(path, "", "passed" if "passed" in outcomes else "skipped"))
        return {
            test.id: found.get(test.id)
            or (found[test.path] if found[test.path].failed else test._replace(outcome="skipped", output=""))
            for test in tests
        }

    def _renamed(
        self, runner: Runner, lost: Sequence[TestResult], tree: str, overlay: Overlay, seconds: float
    ) -> dict[str, TestResult]:
        """A test whose id holds the time of day is known by its place among those of a like name."""
        wanted = (t.id.partition("[")[0] if "[" in t.name.replace(PLACEHOLDER, "") else t.path for t in lost)
        selection = Selection(tuple(dict.fromkeys(test.path for test in lost)), tuple(dict.fromkeys(wanted)))
        run = self._workspace.bench.run(runner, selection, tree, overlay, seconds)
        known = self.results[runner]
        before = [test for test in known.values() if test.id not in run.by_id]
        now = [test for test in run.results if test.id not in known]
        pairs: list[tuple[TestResult, TestResult]] = []
        for path in selection.files:
            old, new = ([test for test in tests if test.path == path] for tests in (before, now))
            if len(old) == len(new) and not self._change.file(path):  # so a random word is no obstacle
                pairs += zip(old, new, strict=True)
            else:
                alike = _by_steady_name(new)
                for name, group in _by_steady_name(old).items():
                    pairs += zip(group, alike[name], strict=False)
        return {**run.by_id, **{old.id: new._replace(name=old.name) for old, new in pairs}}

    def _readers_of(self, changed: Sequence[str]) -> list[str]:
        """Source files that name a changed data file, template or submodule, or that git cannot search."""
        if not changed:
            return []
        data = [path for path in changed if path.endswith(_DATA) and not paths.matches(path, _MANIFESTS)]
        bench, names = self._workspace.bench, set(map(posixpath.basename, data))
        if bumped := tuple(f"{file.path}/" for file in self._change.files if file.content == "submodule"):
            old, new = map(bench.contents.files, (self._change.base_tree, self._change.new_tree))
            names |= {module_stem(p) for p in old if p.startswith(bumped) and old[p] != new.get(p)}
        readers = (*(match.path for match in self._workspace.grep(names, "-w")), *bench.secrets.decrypted)
        return [path for path in dict.fromkeys(readers) if syntax.language_of(path)]

    def _runner_for(self, path: str) -> Runner | None:
        """One missing toolchain must not keep the other languages' tests from running."""
        try:
            return self._workspace.bench.runner_for(path)
        except CannotRunError as error:
            self._could_not_run(Untried(path, TITLE, error.message, "runner", error.hint))
            return None

    @cached_property
    def _closest(self) -> NamingTests:
        """A file that is largely rewritten is not read line by line."""
        if self._naming:
            return self._naming
        found = tests_naming(self._workspace, (file for file in self._change.files if file.size <= _REWRITE))
        large = [file for file in self._change.files if file.size > _REWRITE]
        names = [syntax.bare(each.name) for file in large for each in syntax.changed_definitions(file)]
        files = {*(file.path for file in large), *(match.path for match in self._workspace.grep(names, "-w"))}
        return NamingTests((*found.names, *names), found.files | files)

    def _run_closest(self, runner: Runner, files: tuple[str, ...], seconds: float) -> tuple[str, ...]:
        """Runs the tests that name changed code, and returns the files that hold others."""
        naming = self._closest
        if naming.files.isdisjoint(files):
            naming = tests_of_callers(self._workspace, naming.names, files)
        if not (closest := tuple(file for file in files if file in naming.files)):
            return files
        run = TestRun((), finished=False, timed_out=True)
        if self._workspace.settings.test_budget:
            selection = Selection(closest, first=naming.names, only_first=True)
            run = self._workspace.bench.run(runner, selection, self._change.new_tree, seconds=seconds)
            self._record(runner, closest, run)
        if run.timed_out:
            title, cause = f"{TITLE} in {some(closest)}", f"They ran out of budget after {len(run.results)}."
            self.untried.append(Untried(closest[0], title, cause, "budget", _RAISE_BUDGET))
        return tuple(file for file in files if file not in closest or (run.left_out and run.finished))

    def _run_others(
        self, runner: Runner, files: tuple[str, ...], budget: Deadline, is_enough: Callable[[], bool]
    ) -> None:
        if files and not (budget.expired or is_enough()):
            done = (test.id for test in self.results[runner].values() if test.path in files)
            selection, tree = Selection(files, done=tuple(done)), self._change.new_tree
            run = self._workspace.bench.run(runner, selection, tree, AS_IS, budget.remaining, is_enough)
            # With no result at all, it may be the change that hangs.
            was_stopped = run.timed_out and not budget.expired and bool(run.results or self.results[runner])
            self._record(runner, files, run, was_stopped)
            if run.timed_out and not self.results[runner]:
                cause = f"{runner.name} gave no result before the rest of the review was done."
                self._could_not_run(Untried(files[0], TITLE, cause, "budget", _RAISE_BUDGET))

    def _record(self, runner: Runner, files: tuple[str, ...], run: TestRun, on_purpose: bool = False) -> None:
        """`on_purpose`: it was stopped because the rest of the review was done."""
        known, remedy = self.results[runner], self._workspace.bench.diagnoser.remedy
        lacking = [each for each in run.results if each.outcome == "environment" and each.id not in known]
        known.update(run.by_id)
        if (run.timed_out or not run.finished) and not on_purpose:
            self.stops.append(Stop(runner, files, run))
        if not (run.finished or run.timed_out):
            trouble = trouble_of(run._replace(results=()), files[0])
            title, cause = f"{TITLE} in {some(files)}", f"{runner.name} stopped early: {trouble.message}"
            self._could_not_run(Untried(files[0], title, cause, "runner", remedy(trouble)))
        if lacking:
            first, title = lacking[0], some([result.id for result in lacking])
            self._could_not_run(Untried(first.path, title, first.message, "environment", remedy(first)))

    def _could_not_run(self, entry: Untried) -> None:
        if all(other.cause != entry.cause for other in self.untried):
            self.untried.append(entry)


def _by_steady_name(tests: Iterable[TestResult]) -> dict[str, list[TestResult]]:
    groups = defaultdict(list)
    for test in tests:
        groups[re.sub(_MAY_VARY, "", test.name)].append(test)
    return groups
