"""Runs in the sandbox under the project's interpreter (3.8 or later), so it imports nothing of the gate's.

The runner copies this package to a folder of its own and adds plan.json. One line is appended to
results.jsonl as each test ends, so a time limit loses no result.
"""

from __future__ import annotations

import json
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
_SOURCE_READERS = re.compile(r"^<frozen importlib|/(traceback|warnings)\.py$|/(_pytest|logging|unittest)/")


class Recorder:
    """Watches what a test does with the project's code, and writes down how it ended."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.root = plan["root"] + os.sep
        self.count = 0
        self.called_project = False
        self.called_in_setup = False  # a shared fixture runs once, for all the tests that follow
        self.read_source = False
        self._is_test = re.compile(plan["test_pattern"]).search
        if plan["traced"]:
            sys.addaudithook(self._audit)

    def relative(self, filename: str) -> str:
        if ".." in filename:  # imported after `sys.path.append("tests/..")`
            filename = os.path.normpath(filename)
        return filename[len(self.root) :].replace(os.sep, "/") if filename.startswith(self.root) else ""

    def in_project(self, filename: str) -> bool:
        path = self.relative(filename)
        return bool(path) and not self._is_test(path)

    @contextmanager
    def watching(self) -> Iterator[None]:
        if self.plan["traced"] and not self.called_project:
            threading.setprofile(self._profile)
            sys.setprofile(self._profile)
        try:
            yield
        finally:
            sys.setprofile(None)

    def _profile(self, frame: FrameType, event: str, arg: object) -> None:
        if event != "call" or not self.in_project(frame.f_code.co_filename):
            return
        for filename in _callers(frame):
            if filename.startswith("<frozen importlib"):
                return  # importing a module is not yet a test of it
            if self.relative(filename) and not self.in_project(filename):
                break
        self.called_project = True
        sys.setprofile(None)

    def note_data_used_by(self, test: object) -> None:
        """A constant, a pattern or a dataclass is project code too, though no frame of it ever runs."""
        names = getattr(getattr(test, "__code__", None), "co_names", ()) if self.plan["traced"] else ()
        for module in list(sys.modules.values()) if names and not self.called_project else ():
            members = getattr(module, "__dict__", {})
            if self.in_project(str(members.get("__file__"))):
                for value in (members[name] for name in names if name in members and name[:2] != "__"):
                    is_own_class = isinstance(value, type) and value.__module__ == module.__name__
                    is_data = not (callable(value) or isinstance(value, ModuleType))
                    self.called_project |= is_own_class or is_data

    def _audit(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen" and re.search(r"python|" + re.escape(sys.prefix), str(args[:2])):
            self.called_project = True
        elif event == "open" and str(args[0]).endswith(".py") and self.in_project(os.path.abspath(args[0])):
            for filename in _callers(sys._getframe(1)):
                if self.in_project(filename) or _SOURCE_READERS.search(filename.replace(os.sep, "/")):
                    return
                if self.relative(filename):
                    self.read_source = True
                    return

    def describe(self, error: BaseException, is_assertion: bool) -> dict[str, Any]:
        """How a test failed: by its own check, by an exception out of the project, or by its own mistake."""
        chain = [error]
        while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
            chain.append(cause)
        lines = [f"{type(each).__name__}: {each}" for each in chain]
        places = [self._innermost_project_frame(each) for each in chain]
        path, line = next(filter(None, places), ("", 0))
        outcome = "crash" if places[0] else "assertion" if is_assertion else "broken"
        details = {"message": lines[0].split("\n")[0][:300], "causes": "\n".join(lines)[:4000]}
        return {"outcome": outcome, "raised_in": path, "raised_at": line, **details}

    def _innermost_project_frame(self, error: BaseException) -> tuple[str, int] | None:
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        places = [(self.relative(filename), line) for filename, line in frames if self.in_project(filename)]
        return places[-1] if places else None

    def record(self, path: str, name: str, details: dict[str, Any]) -> None:
        definition = name.split("[")[0].replace("::", ".")
        ran_project = self.called_project and not self.read_source
        result = {"path": path, "name": name, "definition": definition, "ran_project": ran_project}
        self.write({**result, **details})
        self.called_project = self.called_in_setup
        self.count += 1

    def record_unloaded(self, path: str, output: str, skipped: bool = False) -> None:
        message = re.sub(r"^E\s+", "", output.strip().split("\n")[-1])
        outcome = "skipped" if skipped else "broken"
        self.record(path, "", {"outcome": outcome, "message": message, "causes": message, "output": output})

    def write(self, value: object) -> None:
        # Not through `open`, which a test may have replaced by a mock.
        results = os.open(os.path.join(HERE, "results.jsonl"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(results, json.dumps(value).encode() + b"\n")
        os.close(results)

    def choose(self, tests: list[tuple[str, str, Any, Any]]) -> list[Any]:
        """From (path, name, function, test) rows, the tests to run, the most relevant first."""
        order = {path: position for position, path in enumerate(self.plan["files"])}
        only, first = set(self.plan["only"]), set(self.plan["first"])
        done = set(self.plan["done"])
        rows = [row for row in tests if row[0] in order and "::".join(row[:2]) not in done]
        if only:  # a file, a test, or a test with all of its parameters
            rows = [r for r in rows if {r[0], "::".join(r[:2]), r[0] + "::" + r[1].split("[")[0]} & only]
        # Whole classes move, so that tests which share state keep their order.
        relevant = {
            (path, name.split("::")[0].split("[")[0])
            for path, name, function, _ in rows
            if first.intersection(_names_in(name, function))
        }
        rest = {row[:2] for row in rows if (row[0], row[1].split("::")[0].split("[")[0]) not in relevant}
        narrowed = {path for path, _ in relevant if self.plan["only_first"]}
        if any(path in narrowed for path, _ in rest):
            self.write("left out")
        rows = [row for row in rows if row[0] not in narrowed or row[:2] not in rest]
        rows.sort(key=lambda row: (row[:2] in rest, order[row[0]]))
        return [row[3] for row in rows]


def documented_by(doctest: str, namespace: dict[str, Any]) -> str:
    """`Cart.total`, of `shop.cart.Cart.total`. Empty for the examples of a whole file."""
    module = f"{namespace.get('__name__')}."
    return doctest[len(module) :] if doctest.startswith(module) else ""


def _names_in(name: str, function: Any) -> set[str]:
    """A test's own name, and those that its code mentions."""
    names = {re.split(r"::|\.", name.split("[")[0])[-1]}
    pending = [getattr(getattr(function, "__wrapped__", function), "__code__", None)]
    for code in pending:
        names.update(getattr(code, "co_names", ()))
        pending += [each for each in getattr(code, "co_consts", ()) if hasattr(each, "co_names")]
    return names


def _callers(frame: FrameType | None) -> Iterator[str]:
    while frame:
        yield frame.f_code.co_filename
        frame = frame.f_back
