"""Python tests: pytest, or unittest where the project's interpreter has no pytest."""

import json
import os
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

from dual_brain_gate.domain import paths, schema
from dual_brain_gate.domain.codebase import Codebase, Command, Overlay, Selection, Site, TestResult, TestRun
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import module_stem, test_pattern
from dual_brain_gate.languages.python.collection import Collection, is_test_module
from dual_brain_gate.languages.python.environment import import_roots, module_name
from dual_brain_gate.languages.python.interpreter import find_interpreter
from dual_brain_gate.languages.runners import prefix_of, reading
from dual_brain_gate.languages.runners.toolchains import BUILT_FILE

_HARNESS = Path(__file__).with_name("harness")
_DENIED = (
    r"\[Errno (1|13|30|99|101|111|-2|-3)\]|gaierror|MemoryError"
    r"|unable to open database file|not a git repository|InvalidGitRepository|git\b.* exit status 128"
)


class PythonRunner:
    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase = codebase
        self._folder = project.path
        self._listing = codebase.files()
        self._collection = Collection(codebase, project.path)
        self._interpreter = find_interpreter(codebase, project.path, project.python)
        self.name = "pytest" if self._interpreter.has("pytest") else "unittest"

    def advice(self, source_path: str) -> str:
        style = "pytest" if self.name == "pytest" else "unittest.TestCase (pytest is not installed)"
        module = module_name(source_path, self._listing, self._roots())
        example = self.test_path("", source_path)
        version = ".".join(map(str, self._interpreter.version))
        return (
            f"Write {style} tests for Python {version}, in a new file such as {example}."
            f" {source_path} imports as `{module}`."
        )

    def test_path(self, proposed: str, source_path: str) -> str:
        if is_test_module(proposed):
            return proposed
        stem = module_stem(source_path)
        prefix = prefix_of(self._folder)
        tests = (p for p in self._listing if p.startswith(prefix) and is_test_module(p))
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
        ignored = self._codebase.git("check-ignore", "-z", "--stdin", stdin=built) if built else []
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
        for name, target in self._interpreter.linked_files:
            link = linked / name
            if link.parent.resolve() == link.parent and not link.exists():  # never inside an earlier link
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(target)
        executable = self._interpreter.executable
        env = {
            "PATH": os.pathsep.join([str(executable.parent), *os.get_exec_path()]),
            "PYTHONPATH": os.pathsep.join(
                map(str, [*(site.root / root for root in self._roots()), linked, work.parent])
            ),
            "PYTHONUSERBASE": self._interpreter.user_base,
            # An edit of the same size within one second would otherwise run from stale bytecode.
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONHASHSEED": "0",
        }
        cwd = site.root / self._folder if (site.root / self._folder).is_dir() else site.root
        argv = (str(executable), "-m", work.name)
        done = site.execute(Command(argv, cwd, env, self._interpreter.readable))
        results, finished = self._read_results(work / "results.jsonl", site)
        if not selection.traced:
            results = tuple(_with_failed_import(result, cwd, site.root) for result in results)
        left_out = reading.read_written(work / "results.jsonl", site.scratch).count(b'"left out"\n') > 0
        return TestRun(results, finished, done.timed_out, done.output, left_out)

    def _roots(self) -> tuple[str, ...]:
        own = import_roots(self._folder, self._listing)
        return tuple(dict.fromkeys(own + self._interpreter.editable_roots))

    def _read_results(self, path: Path, site: Site) -> tuple[tuple[TestResult, ...], bool]:
        results: list[TestResult] = []
        for line in reading.read_written(path, site.scratch).splitlines():
            try:
                record = json.loads(line)
                if record == "left out":
                    continue
                if record == "finished":
                    return tuple(results), True
                result = schema.decode(TestResult, record)
            except (ValueError, TypeError):
                break  # cut off by the time limit
            lacks = result.failed and self._lacks_environment(record.get("causes", ""), site.root)
            results.append(result._replace(outcome="environment") if lacks else result)
        return tuple(results), False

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
        return bool(
            shutil.which(path)
            or (is_there and self._codebase.git("check-ignore", "-z", "--stdin", stdin=[path]))
        )


def _with_failed_import(result: TestResult, cwd: Path, root: Path) -> TestResult:
    """Names the project's module that raised while a test file loaded."""
    if result.name or result.outcome != "broken":
        return result
    frames = re.findall(r'(?m)^(?:\s*File ")?(\S[^:"\n]*\.py)(?::|", line )(\d+)[:,] in ', result.output)
    places = ((cwd / file, int(line)) for file, line in reversed(frames))
    return reading.compile_error(result, places, root)._replace(ran_project=True)
