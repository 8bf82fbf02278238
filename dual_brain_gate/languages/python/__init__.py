"""Python: read by the standard library's parser, checked by ty, and tested with pytest or unittest."""

from __future__ import annotations

import builtins
import posixpath
import re
from functools import cache
from typing import TYPE_CHECKING

from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.base import Language, Syntax, lazy

if TYPE_CHECKING:
    from dual_brain_gate.domain.codebase import Codebase

_SOURCE_ROOTS = ("", "src/", "lib/")


class Python(Language):
    name = "python"
    suffixes = (".py", ".pyi")
    test_files = r"(^|/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$|^test\.py$"
    package_file = "__init__"
    resolves_names = True
    runners = ("python",)
    manifests = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "tox.ini")
    has_interpreter = True
    how_to_equip = "Install the project's dependencies, or name its interpreter with `--python`."
    check_references = lazy("python.references:check")
    describe_installed = lazy("python.installed:describe")
    name_resolver = lazy("python.plans:Resolver")
    runner = lazy("python.runner:PythonRunner")
    layout = lazy("python.layout:PythonLayout")
    check_interpreters = lazy("python.environment:check_all")
    _newer_python = lazy("python.environment:newer_python")

    def syntax(self, path: str) -> Syntax:
        from dual_brain_gate.languages.python import syntax

        return syntax

    def prepare(self, codebase: Codebase) -> None:
        from dual_brain_gate.languages.python import parsing

        parsing.defer_to(cache(lambda: self._newer_python(codebase)))

    def is_built_in(self, name: str) -> bool:
        return hasattr(builtins, name)

    def imported_paths(self, line: str, folder: str) -> list[str]:
        if match := re.match(r"from (\.*)([\w.]*) import (.*)", line):
            dots, modules = match[1], [f"{match[2]}.{name}" for name in ("", *re.findall(r"\w+", match[3]))]
        else:
            dots, modules = "", re.findall(r"[\w.]+", line) if line.startswith("import ") else []
        roots = [posixpath.join(folder, *[".."] * (len(dots) - 1))] if dots else _SOURCE_ROOTS
        return [posixpath.normpath(posixpath.join(at, *name.split("."))) for at in roots for name in modules]

    def can_test(self, path: str) -> bool:
        return path.endswith(".py")

    def project_of(self, codebase: Codebase, path: str) -> Project:
        found = super().project_of(codebase, path)
        # A config in the folder of tests makes no project of it. pytest still finds that file.
        is_tests = found and posixpath.basename(found.path) in ("test", "tests")
        if found and is_tests and f"{found.path}/pyproject.toml" not in codebase.files():
            found = super().project_of(codebase, found.path)
        return found or Project(runner="python")


LANGUAGE = Python()
