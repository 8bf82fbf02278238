"""Results from unittest."""

from __future__ import annotations

import importlib
import os
import sys
import time
import traceback
import unittest
from typing import Any

from . import Recorder, documented_by


class Result(unittest.TestResult):
    def __init__(self, recorder: Recorder, pending: dict[int, tuple[str, str]]) -> None:
        super().__init__()
        self.recorder = recorder
        self.pending = pending  # path and name of each test that has no result yet
        self.start_watching()

    def start_watching(self) -> None:
        """Ahead of the next test, since the set-up of its class or module is part of it."""
        self.watch = self.recorder.watching()
        self.watch.__enter__()

    def startTest(self, test: Any) -> None:
        self.details: dict[str, Any] = {"outcome": "passed"}
        examples = getattr(test, "_dt_test", None)
        self.place = {"definition": documented_by(examples.name, examples.globs)} if examples else {}
        self.started = time.perf_counter()
        self.recorder.called_in_setup = self.recorder.called_project

    def stopTest(self, test: Any) -> None:
        self.watch.__exit__(None, None, None)
        self.recorder.note_data_used_by(getattr(test, test._testMethodName, None))
        seconds = time.perf_counter() - self.started
        self.recorder.record(*self.pending.pop(id(test)), {**self.details, **self.place, "seconds": seconds})
        self.start_watching()

    def addError(self, test: Any, err: Any) -> None:
        output = self._exc_info_to_string(err, test)  # type: ignore[attr-defined]
        if id(test) not in self.pending:  # a class or module fixture; its tests get no result
            print(output)
        elif self.details["outcome"] == "passed":
            self.details = self.recorder.describe(err[1], isinstance(err[1], AssertionError))
            self.details["output"] = output

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: Any = None) -> None:
        self.details = {"outcome": "skipped"}

    addExpectedFailure = addUnexpectedSuccess = addSkip  # type: ignore[assignment]


def run(recorder: Recorder, files: list[str]) -> bool:
    rows = []
    for path, file in zip(recorder.plan["files"], files):  # noqa: B905 (no `strict` before 3.10)
        try:
            tests = load(file, path in recorder.plan["doctests"])
        except (Exception, SystemExit) as error:
            is_skipped = isinstance(error, unittest.SkipTest)
            recorder.record_unloaded(path, traceback.format_exc(limit=-3), is_skipped)
            continue
        for test in tests:
            method = test._testMethodName
            if hasattr(test, "_dt_test"):
                rows.append((path, test.id(), None, test))
            elif path not in recorder.plan["doctests_only"]:
                rows.append((path, f"{type(test).__name__}::{method}", getattr(test, method, None), test))
    chosen = recorder.choose(rows)
    chosen_ids = set(map(id, chosen))
    pending = {id(test): (path, name) for path, name, _, test in rows if id(test) in chosen_ids}
    unittest.TestSuite(chosen).run(Result(recorder, pending))
    return not pending


def load(file: str, has_doctests: bool) -> list[Any]:
    module = import_file(file) if file.endswith(".py") else None
    tests = flatten(unittest.defaultTestLoader.loadTestsFromModule(module)) if module else []
    if module and not has_doctests:
        return tests
    import doctest  # which takes a third of a short run

    examples = doctest.DocTestSuite(module) if module else doctest.DocFileSuite(file, module_relative=False)
    return tests + flatten(examples)


def import_file(file: str) -> Any:
    folder, name = os.path.split(file[: -len(".py")])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    sys.path.insert(0, folder)
    sys.modules.pop(name, None)  # two folders may each hold a test_util.py
    return importlib.import_module(name)


def flatten(suite: Any) -> list[Any]:
    return [test for item in suite for test in flatten(item)] if hasattr(suite, "addTest") else [suite]
