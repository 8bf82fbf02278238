"""Python: read by the standard library's parser, checked by ty, and tested with pytest or unittest."""

from __future__ import annotations

import builtins
import posixpath
import re
from functools import cache
from typing import TYPE_CHECKING

from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.base import Language, Syntax

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from dual_brain_gate.domain.codebase import Codebase, Diagnosis, Runner
    from dual_brain_gate.languages.faults import Checked
    from dual_brain_gate.languages.joining import Layout
    from dual_brain_gate.languages.mentions import NameResolver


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

    def syntax(self, path: str) -> Syntax:
        from dual_brain_gate.languages.python import syntax

        return syntax

    def prepare(self, codebase: Codebase) -> None:
        def newer_python() -> str:
            from dual_brain_gate.languages.python import interpreter

            return interpreter.newer_python(codebase)

        from dual_brain_gate.languages.python import parsing

        parsing.defer_to(cache(newer_python))

    def is_built_in(self, name: str) -> bool:
        return hasattr(builtins, name)

    def imported_paths(self, line: str, folder: str) -> list[str]:
        if match := re.match(r"from (\.*)([\w.]*) import (.*)", line):
            dots, modules = match[1], [f"{match[2]}.{name}" for name in ("", *re.findall(r"\w+", match[3]))]
        else:
            dots, modules = "", re.findall(r"[\w.]+", line) if line.startswith("import ") else []
        roots = [posixpath.join(folder, *[".."] * (len(dots) - 1))] if dots else _SOURCE_ROOTS
        return [
            posixpath.normpath(posixpath.join(root, *name.split("."))) for root in roots for name in modules
        ]

    def check_references(self, codebase: Codebase, is_wanted: Callable[[str], bool]) -> Checked:
        from dual_brain_gate.languages.python import references

        return references.check(codebase, is_wanted)

    def describe_installed(
        self, codebase: Codebase, name: list[str], mask: Callable[[str], str]
    ) -> list[str]:
        from dual_brain_gate.languages.python import installed

        return installed.describe(codebase, name, mask)

    def name_resolver(self, codebase: Codebase) -> NameResolver:
        from dual_brain_gate.languages.python.plans import Resolver

        return Resolver(codebase)

    def can_test(self, path: str) -> bool:
        return path.endswith(".py")

    def project_of(self, codebase: Codebase, path: str) -> Project:
        found = super().project_of(codebase, path)
        # A config in the folder of tests makes no project of it. pytest still finds that file.
        is_tests = found and posixpath.basename(found.path) in ("test", "tests")
        if found and is_tests and f"{found.path}/pyproject.toml" not in codebase.files():
            found = super().project_of(codebase, found.path)
        return found or Project(runner="python")

    def layout(self, path: str) -> Layout:
        from dual_brain_gate.languages.python.layout import PythonLayout

        return PythonLayout()

    def runner(self, codebase: Codebase, project: Project) -> Runner:
        from dual_brain_gate.languages.python.runner import PythonRunner

        return PythonRunner(codebase, project)

    def check_interpreters(self, codebase: Codebase, projects: Sequence[Project]) -> Iterable[Diagnosis]:
        from dual_brain_gate.languages.python import interpreter

        return interpreter.check_all(codebase, projects)


LANGUAGE = Python()
