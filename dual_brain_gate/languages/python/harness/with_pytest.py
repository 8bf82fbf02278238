"""Results from pytest, through a plugin."""

from __future__ import annotations

import doctest
import importlib.util
import io
import os
import sys
from typing import Any

import pytest

from . import HERE, Recorder, documented_by


class Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.details: dict[str, Any] = {}

    def locate(self, node: Any) -> tuple[str, str]:
        path = str(getattr(node, "path", None) or node.fspath)
        return self.recorder.relative(path), node.nodeid.partition("::")[2]

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        rows = [(*self.locate(item), getattr(item, "function", None), item) for item in items]
        # pytest takes any file that it is given for a test file, and a function `test_connection` for a test.
        sources = self.recorder.plan["doctests_only"]
        items[:] = self.recorder.choose([r for r in rows if r[0] not in sources or hasattr(r[3], "dtest")])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        report = (yield).get_result()
        path = self.locate(collector)[0]
        for file in () if report.passed else self.recorder.plan["files"]:
            if file == path or file.startswith(path + "/"):
                self.recorder.record_unloaded(file, str(report.longrepr), report.skipped)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Any:
        with self.recorder.watching():
            yield
        self.recorder.called_in_setup = self.recorder.called_project

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Any:
        with self.recorder.watching():
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        self.details["seconds"] += report.duration
        if report.passed or self.details["outcome"] not in ("passed", "skipped"):
            return
        self.details["outcome"] = "skipped" if report.skipped else "broken"
        if report.failed and call.excinfo:
            error = call.excinfo.value
            if type(error).__name__ == "MultipleDoctestFailures":
                error = error.failures[0]
            if isinstance(error, doctest.DocTestFailure):
                got = error.got.strip() or "nothing"
                error = AssertionError(f"{error.example.source.strip()} gave {got}")
            elif isinstance(error, doctest.UnexpectedException):
                error = error.exc_info[1]
            is_assertion = call.when == "call" and isinstance(error, (AssertionError, pytest.fail.Exception))
            self.details.update(self.recorder.describe(error, is_assertion))
            self.details["output"] = report.longreprtext

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Any:
        self.details = {"outcome": "passed", "seconds": 0.0}
        if hasattr(item, "dtest"):
            self.details["definition"] = documented_by(item.dtest.name, item.dtest.globs)
        if (yield).excinfo is None:  # not after pytest.exit() or an interrupt
            self.recorder.note_data_used_by(getattr(item, "function", None))
            self.recorder.record(*self.locate(item), self.details)


def run(recorder: Recorder, files: list[str]) -> bool:
    args = [*files, "-q", "--tb=short", "--maxfail=0", "--continue-on-collection-errors", "-p", "no:randomly"]
    args += ["-o", "cache_dir=" + os.path.join(HERE, "cache")]
    for name in map(os.path.basename, recorder.plan["doctests"]):
        args.append("--doctest-modules" if name.endswith(".py") else "--doctest-glob=" + name)
    if recorder.plan["traced"]:  # a reviewer's test has none of the marks by which the project selects
        args += ["-m", "", "-k", ""]
    overrides = (("xdist", "-n0"), ("pytest_cov", "--no-cov"))
    switches = [switch for plugin, switch in overrides if importlib.util.find_spec(plugin)]
    code = pytest.main(args + switches, [Plugin(recorder)])
    if code == pytest.ExitCode.USAGE_ERROR and not recorder.count:
        # The project's own options may name a plugin that is not installed.
        errors = sys.stderr = io.StringIO()
        code = pytest.main([*args, "-o", "addopts="], [Plugin(recorder)])
        if code == pytest.ExitCode.USAGE_ERROR and not recorder.count:  # as when a conftest.py does not load
            for path in recorder.plan["files"]:
                recorder.record_unloaded(path, errors.getvalue())
    return code not in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
