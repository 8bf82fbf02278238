"""Which files hold a Python project's tests, by its own rules, and which of them bear on a change."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import module_stem
from dual_brain_gate.languages.python import LANGUAGE
from dual_brain_gate.languages.runners import folders_above, prefix_of, with_importers

_HOPS = 4
_TEST_COMMANDS = (*LANGUAGE.manifests, "Makefile", "justfile", "noxfile.py", ".github/workflows/*", "*.sh")
_ALL_DOCTESTS = r"--doctest-(modules|plus)|-m doctest\b|DocTestSuite\("


def is_test_module(path: str) -> bool:
    return re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$", path) is not None


class Collection:
    def __init__(self, codebase: Codebase, folder: str) -> None:
        self._codebase, self._folder = codebase, folder

    def is_test(self, path: str) -> bool:
        return is_test_module(path) or paths.matches(path, self._own_names)

    def related(self, changed: Sequence[str]) -> list[str]:
        """Tests named after the files, then those that import them, then those that import the importers."""
        tests = dict.fromkeys(filter(self.is_test, self._codebase.files()))
        stems = {module_stem(path) for path in changed}
        found = [path for path in tests if re.sub(r"^test_|_tests?$", "", module_stem(path)) in stems]
        for path in with_importers(changed, self._importers, _HOPS):
            if posixpath.basename(path) == "conftest.py":
                found += [test for test in tests if test.startswith(path.removesuffix("conftest.py"))]
            elif path in tests or path in self.doctests:
                found.append(path)
        return list(dict.fromkeys(found))

    @cached_property
    def doctests(self) -> frozenset[str]:
        """The files with examples, of the kinds whose examples the project runs."""
        globs = ["*.py"] if re.search(_ALL_DOCTESTS, self._commands) else []
        globs += re.findall(r"""--doctest-glob[= ]['"]?([\w*.-]+)""", self._commands)
        examples = self._codebase.grep([">>> "], "-m1", globs=[f"*{each}" for each in globs]) if globs else ()
        return frozenset(match.path for match in examples)

    @cached_property
    def _own_names(self) -> list[str]:
        """pytest's `python_files` and unittest's pattern. A bare `*.py` would make every module a test."""
        text = "\n".join(
            self._codebase.read(at + name) for at in self._prefixes for name in LANGUAGE.manifests
        )
        values = re.findall(r"(?m)^(?:ini_options\.)?python_files\s*=(.*(?:\n[ \t]+\S.*)*)", text)
        values += re.findall(r"unittest discover\b.* (?:-p|--pattern)[= ](\S+)", self._commands)
        return [name for name in re.findall(r"[\w*/-]+\.py", " ".join(values)) if name != "*.py"]

    @cached_property
    def _commands(self) -> str:
        """The lines that may say how the project runs its tests."""
        globs = [at + name for at in self._prefixes for name in (*_TEST_COMMANDS, "*test*.py")]
        needles = ("--doctest-", "-m doctest", "DocTestSuite(", "unittest discover")
        lines = (match.text.strip() for match in self._codebase.grep(needles, globs=globs))
        return "\n".join(line for line in lines if not line.startswith(("#", ";")))

    @property
    def _prefixes(self) -> list[str]:
        return [prefix_of(folder) for folder in folders_above(f"{prefix_of(self._folder)}_")]

    def _importers(self, modules: Sequence[str]) -> list[str]:
        """Importing `a.b` also runs `a/__init__.py`, so a match on any part of the dotted name counts."""
        pages = sorted(path for path in self.doctests if not path.endswith(".py"))
        matches = self._codebase.grep(set(map(module_stem, modules)), "-w", globs=["*.py", *pages])
        # The second form is one name on its own line, inside the brackets of `from a import (...)`.
        statement = r"\s*(>>> )?(from\s+\S+\s+import\b|import\s|\w+( as \w+)?,\s*$)|.*import_module\("
        return [match.path for match in matches if re.match(statement, match.text)]
