"""Python tests: pytest, or unittest where the project's interpreter has no pytest."""

import json
import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from dual_brain_gate.domain import paths, schema
from dual_brain_gate.domain.codebase import Codebase, Command, Overlay, Selection, Site, TestResult, TestRun
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import module_stem, test_pattern
from dual_brain_gate.languages.python import LANGUAGE
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.runners import (
    ignored_among,
    prefix_of,
    reading,
    upwards,
    with_importers,
)
from dual_brain_gate.languages.runners.toolchains import BUILT_FILE, search_path

_HARNESS = Path(__file__).with_name("harness")
_DENIED = (
    r"\[Errno (1|13|30|99|101|111|-2|-3)\]|gaierror|MemoryError"
    r"|unable to open database file|not a git repository|InvalidGitRepository|git\b.* exit status 128"
)
_HOPS = 4
_TEST_COMMANDS = (*LANGUAGE.manifests, "Makefile", "justfile", "noxfile.py", ".github/workflows/*", "*.sh")
_ALL_DOCTESTS = r"--doctest-(modules|plus)|-m doctest\b|DocTestSuite\("


class PythonRunner:
    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase, self._folder, self._listing = codebase, project.path, codebase.files()
        self._collection = _Collection(codebase, project.path)
        self._environment = Environment(codebase, project)
        self._interpreter = self._environment.interpreter
        self.name = "pytest" if self._interpreter.has("pytest") else "unittest"

    def advice(self, source_path: str) -> str:
        style = "pytest" if self.name == "pytest" else "unittest.TestCase (pytest is not installed)"
        module = self._environment.module_of(source_path)
        example = self.test_path("", source_path)
        version = ".".join(map(str, self._interpreter.version))
        return (
            f"Write {style} tests for Python {version}, in a new file such as {example}."
            f" {source_path} imports as `{module}`."
        )

    def test_path(self, proposed: str, source_path: str) -> str:
        if _is_test_module(proposed):
            return proposed
        stem = module_stem(source_path)
        prefix = prefix_of(self._folder)
        tests = (p for p in self._listing if p.startswith(prefix) and _is_test_module(p))
        usual = Counter(map(posixpath.dirname, tests)).most_common(1)
        return posixpath.join(usual[0][0] if usual else f"{prefix}tests", f"test_{stem}_review.py")

    def related(self, changed: Sequence[str]) -> list[str]:
        return self._collection.related(changed)

    def extras(self) -> Overlay:
        """Version files and compiled modules that a build put into the packages, and git ignores."""
        root = self._codebase.root
        packages = [posixpath.dirname(path) for path in self._listing if path.endswith("/__init__.py")]
        built = [
            f"{package}/{name}"
            for package in packages
            if (root / package).is_dir()
            for name in os.listdir(root / package)
            if re.fullmatch(BUILT_FILE, name) and f"{package}/{name}" not in self._listing
        ]
        ignored = ignored_among(self._codebase, built)
        return {path: (root / path).read_bytes() for path in ignored if not (root / path).is_symlink()}

    def run(self, selection: Selection, site: Site) -> TestRun:
        work = Path(mkdtemp(dir=site.scratch), "dual_brain_harness")
        shutil.copytree(_HARNESS, work)
        doctests = [] if selection.traced else [f for f in selection.files if f in self._collection.doctests]
        plan = {
            **selection._asdict(),
            "runner": self.name,
            "doctests": doctests,
            "doctests_only": [path for path in doctests if not self._collection.is_test(path)],
            "root": str(site.root),
            "working_trees": [str(tree) for tree in self._codebase.working_trees],
            "installed": [str(path) for path in self._interpreter.readable],
            "test_pattern": test_pattern(),
        }
        (work / "plan.json").write_text(json.dumps(plan))
        # Under Landlock a checkout cannot be listed, so Python finds its packages through these links.
        linked = work.parent / "linked"
        for name, target in self._interpreter.linked_files.items():
            link = linked / name
            if link.parent.resolve() == link.parent and not link.exists():  # never inside an earlier link
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        executable = self._interpreter.executable
        roots = (site.root / root for root in self._environment.roots)
        env = {
            "PATH": search_path(executable.parent),
            "PYTHONPATH": os.pathsep.join(map(str, [*roots, linked, work.parent])),
            "PYTHONUSERBASE": self._interpreter.user_base,
            # An edit of the same size within one second would otherwise run from stale bytecode.
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
        }
        cwd = site.root / self._folder if (site.root / self._folder).is_dir() else site.root
        argv = (str(executable), "-m", work.name)
        done = site.execute(Command(argv, cwd, env, tuple(self._interpreter.readable)))
        written = reading.read_text(work / "results.jsonl", site.scratch)
        results, finished = reading.records(written, lambda record: self._result(record, site.root))
        if not selection.traced:
            results = [_with_failed_import(result, cwd, site.root) for result in results]
        return TestRun(tuple(results), finished, done.timed_out, done.output, '"left out"\n' in written)

    def _result(self, record: dict[str, Any], root: Path) -> TestResult:
        result = schema.decode(TestResult, record)
        lacks = result.failed and self._lacks_environment(record.get("causes", ""), root)
        return result._replace(outcome="environment") if lacks else result

    def _lacks_environment(self, causes: str, root: Path) -> bool:
        if missing := re.search(r"No module named '(\w+)'", causes):
            known = (*self._listing, *(file.old_path for file in self._codebase.change.files))
            return not any(re.search(rf"(^|/){missing[1]}(/.*)?\.py$", path) for path in known)
        if absent := re.search(r"No such file or directory: '([^']+)'", causes):
            return self._exists_outside(absent[1].removeprefix(f"{root}{os.sep}"))
        if variable := re.search(r"KeyError: '([A-Z][A-Z0-9_]+)'", causes):
            return variable[1] in os.environ
        return re.search(_DENIED, causes) is not None

    def _exists_outside(self, path: str) -> bool:
        """A program, a file of this machine's, or one that git ignores: no commit would bring it along."""
        if not paths.is_inside(path):
            return os.path.exists(path)
        is_there = (self._codebase.root / path).exists()
        return bool(shutil.which(path) or (is_there and ignored_among(self._codebase, [path])))


def _with_failed_import(result: TestResult, cwd: Path, root: Path) -> TestResult:
    """Names the project's module that raised while a test file loaded."""
    if result.name or result.outcome != "broken":
        return result
    frames = re.findall(r'(?m)^(?:\s*File ")?(\S[^:"\n]*\.py)(?::|", line )(\d+)[:,] in ', result.output)
    places = ((cwd / file, int(line)) for file, line in reversed(frames))
    return reading.compile_error(result, places, root)._replace(ran_project=True)


def _is_test_module(path: str) -> bool:
    return re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$", path) is not None


class _Collection:
    """Which files hold the project's tests, by its own rules, and which of them bear on a change."""

    def __init__(self, codebase: Codebase, folder: str) -> None:
        self._codebase, self._prefixes = codebase, [prefix_of(each) for each in upwards(folder)]

    def is_test(self, path: str) -> bool:
        return _is_test_module(path) or paths.matches(path, self._own_names)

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
        manifests = (at + name for at in self._prefixes for name in LANGUAGE.manifests)
        text = "\n".join(map(self._codebase.read, manifests))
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

    def _importers(self, modules: Sequence[str]) -> list[str]:
        """Importing `a.b` also runs `a/__init__.py`, so a match on any part of the dotted name counts."""
        pages = sorted(path for path in self.doctests if not path.endswith(".py"))
        matches = self._codebase.grep(set(map(module_stem, modules)), "-w", globs=["*.py", *pages])
        # The second form is one name on its own line, inside the brackets of `from a import (...)`.
        statement = r"\s*(>>> )?(from\s+\S+\s+import\b|import\s|\w+( as \w+)?,\s*$)|.*import_module\("
        return [match.path for match in matches if re.match(statement, match.text)]
