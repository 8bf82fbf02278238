"""Any other language: a command from the config that writes JUnit XML."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import (
    AS_IS,
    Codebase,
    Command,
    Overlay,
    Selection,
    Site,
    TestResult,
    TestRun,
)
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.runners import is_under, junit, prefix_of, reading
from dual_brain_gate.languages.syntax import bare

_HINT = "Correct its entry under `projects:` in the config."
_COMMENT = re.compile(r"(?m)^\s*(//|#|--|/?\*).*")
_READS_FILES = re.compile(r"(?i)\b(read\w*|open|file_get_contents|grep|cat)\b")
_NOT_FOUND = (126, 127)  # the shell's codes for a program that does not start


class CommandRunner:
    name = "the test command"

    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase = codebase
        self._project = project
        try:
            self._words = shlex.split(project.command)
        except ValueError as error:
            raise CannotRunError(
                f"The test command for {project.path} is malformed: {error}.", _HINT
            ) from None
        if not self._words:
            raise CannotRunError(f"There is no test `command` for {project.path}.", _HINT)
        files = [path for path in codebase.files() if is_under(path, project.path)]
        self._tests = [path for path in files if self._is_test(path)]
        self._sources = [path for path in files if not self._is_test(path) and not is_test(path)]

    def advice(self, source_path: str) -> str:
        like = f" like those in {self._tests[0]}" if self._tests else ""
        example = self.test_path("", source_path)
        return f"Write tests{like}, for `{self._project.command}`, in a new file such as {example}."

    def test_path(self, proposed: str, source_path: str) -> str:
        if is_under(proposed, self._project.path) and self._is_test(proposed):
            return proposed
        stem, suffix = posixpath.splitext(posixpath.basename(source_path))
        if not self._tests:
            return f"{prefix_of(self._project.path)}tests/{stem}_review_test{suffix}"
        # An existing test's folder and name, with a word added where its pattern allows one.
        folder, name = posixpath.split(next(iter(self.related([source_path])), self._tests[0]))
        word = "Review" if name[0].isupper() else "review_"
        marked = (word + name, re.sub(r"^(test_?|Test)", rf"\g<0>{word}", name))
        options = [posixpath.join(folder, each) for each in marked]
        return next((path for path in options if self._is_test(path)), options[0])

    def related(self, changed: Sequence[str]) -> list[str]:
        """Changed tests, then those named after the files, then those that mention them."""
        stems = {_stem(path) for path in changed}
        found = [path for path in self._tests if path in changed]
        found += [path for path in self._tests if any(s and s.lower() in _stem(path).lower() for s in stems)]
        mentioning = {match.path for match in self._codebase.grep(stems, "-wi")}
        return list(dict.fromkeys(found + [path for path in self._tests if path in mentioning]))

    def extras(self) -> Overlay:
        return AS_IS

    def run(self, selection: Selection, site: Site) -> TestRun:
        files = site.present(selection.files)
        if not files:
            return TestRun((), True)
        run = self._start(files, selection.traced, site)
        if len(files) > 1 and not run.finished and not run.timed_out:
            # Some reports do not name a test's file, and some tools stop at a file that does not load.
            return reading.combine(self._start([path], selection.traced, site) for path in files)
        return run

    def _start(self, files: Sequence[str], traced: bool, site: Site) -> TestRun:
        folder = site.root / self._project.path
        reports = Path(mkdtemp(dir=site.scratch))
        before = _xml_files(folder)
        done = site.execute(Command(tuple(self._arguments(files, reports)), folder))
        written = [(path, site.scratch) for path in reports.rglob("*.xml")]
        written += [(path, site.root) for path, _ in _xml_files(folder) - before]
        tree = junit.Tree(site.root.as_posix(), self._project.path, self._sources, self._tests)
        results = [
            result
            for path, within in sorted(written)
            for result in junit.read_report(reading.read_written(path, within), files, tree)
        ]
        if not written and done.code in _NOT_FOUND:
            hint = "Install its program; if that is outside the system's folders, add it to `sandbox_read`."
            raise CannotRunError(f"The test command did not start: {reading.first_line(done.output)}.", hint)
        if traced:
            ran = self._calls_project(reading.read_text(site.root / files[0], site.root))
            results = [result._replace(ran_project=ran or bool(result.raised_in)) for result in results]
        if len(files) == 1 and not results and done.code and not done.timed_out:
            message = f"the command wrote no result: {reading.first_line(done.output)}"
            results = [TestResult(path, "", "broken", message, done.output) for path in files]
        return TestRun(tuple(results), bool(results) and not done.timed_out, done.timed_out, done.output)

    def _is_test(self, path: str) -> bool:
        inside = path.removeprefix(prefix_of(self._project.path))
        return paths.matches(inside, self._project.tests) if self._project.tests else is_test(path)

    def _arguments(self, files: Sequence[str], reports: Path) -> Iterator[str]:
        values = {"{report}": str(reports / "junit.xml"), "{reports}": str(reports)}
        values["{names}"] = ",".join(map(_stem, files))
        for word in self._words:
            if word == "{files}":
                yield from (path.removeprefix(prefix_of(self._project.path)) for path in files)
            else:
                yield re.sub(r"\{\w+\}", lambda found: values.get(found[0], found[0]), word)

    def _calls_project(self, test: str) -> bool:
        """Judged from the text: it names a module or a changed function, and reads no source."""
        code = _COMMENT.sub("", test)
        suffixes = {_suffix(file.path) for file in self._codebase.change.files}
        names = [posixpath.basename(path) for path in self._sources if _suffix(path) in suffixes]
        if any(_READS_FILES.search(line) and name in line for line in code.split("\n") for name in names):
            return False
        changed = (
            d.name for f in self._codebase.change.files for d in syntax.definitions(f.path, f.new_text)
        )
        known = {_stem(name) for name in names} | {bare(name) for name in changed}
        body = re.sub(r"(?m)^\s*(import|package|using|use)\s.*", "", code)
        return not known.isdisjoint(re.findall(r"[\w-]+", body))


def _xml_files(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*.xml")}


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1]
