"""Any other language: a command from the config that writes JUnit XML."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import mkdtemp

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase, Command, Overlay, Selection, Site, TestResult, TestRun
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.javascript.installed import InstalledModules
from dual_brain_gate.languages.runners import prefix_of, reading
from dual_brain_gate.languages.runners.by_name import NamedTests, stem

_HINT = "Correct its entry under `projects:` in the config."
_NOT_FOUND = (126, 127)  # the shell's codes for a program that does not start


class CommandRunner(NamedTests):
    name = "the test command"

    def __init__(self, codebase: Codebase, project: Project) -> None:
        super().__init__(codebase, project)
        try:
            self._words = shlex.split(project.command)
        except ValueError as error:
            message = f"The test command for {project.path} is malformed: {error}."
            raise CannotRunError(message, _HINT) from None
        if not self._words:
            raise CannotRunError(f"There is no test `command` for {project.path}.", _HINT)
        has_modules = any((tree / project.path / "node_modules").is_dir() for tree in codebase.working_trees)
        self._modules = InstalledModules(codebase, project.path) if has_modules else None

    def extras(self) -> Overlay:
        return self._modules.overlay if self._modules else {}

    def advice(self, source_path: str) -> str:
        like = f" like those in {self._tests[0]}" if self._tests else ""
        example = self.test_path("", source_path)
        return f"Write tests{like}, for `{self._project.command}`, in a new file such as {example}."

    def _new_test(self, source_path: str) -> str:
        if not self._tests:
            suffix = posixpath.splitext(source_path)[1]
            return f"{prefix_of(self._project.path)}tests/{stem(source_path)}_review_test{suffix}"
        # An existing test's folder and name, with a word added where its pattern allows one.
        folder, name = posixpath.split(self._closest_test(source_path))
        word = "Review" if name[0].isupper() else "review_"
        marked = (word + name, re.sub(r"^(test_?|Test)", rf"\g<0>{word}", name))
        options = [posixpath.join(folder, each) for each in marked]
        return next((path for path in options if self._is_test(path)), options[0])

    def run(self, selection: Selection, site: Site) -> TestRun:
        files = selection.files
        node = self._modules.command(site) if self._modules else None
        run = self._start(node, files, selection.traced, site)
        if len(files) > 1 and not run.finished and not run.timed_out:
            # Some reports do not name a test's file, and some tools stop at a file that does not load.
            return reading.combine(self._start(node, [path], selection.traced, site) for path in files)
        return run

    def _start(self, node: Command | None, files: Sequence[str], traced: bool, site: Site) -> TestRun:
        folder = site.root / self._project.path
        reports = Path(mkdtemp(dir=site.scratch))
        before = _xml_files(folder)
        argv = tuple(self._arguments(files, reports))
        done = site.execute(node._replace(argv=argv) if node else Command(argv, folder))
        written = [(path, site.scratch) for path in reports.rglob("*.xml")]
        written += [(path, site.root) for path, _ in _xml_files(folder) - before]
        results = self._reported((reading.read_written(*each) for each in sorted(written)), files, site)
        if not written and done.code in _NOT_FOUND:
            hint = "Install its program; if that is outside the system's folders, add it to `sandbox_read`."
            raise CannotRunError(f"The test command did not start: {reading.first_line(done.output)}.", hint)
        if traced:
            results = self._judged_by_text(results, reading.read_text(site.root / files[0], site.root))
        if len(files) == 1 and not results and done.code and not done.timed_out:
            message = f"the command wrote no result: {reading.first_line(done.output)}"
            results = [TestResult(path, "", "broken", message, done.output) for path in files]
        return TestRun(tuple(results), bool(results) and not done.timed_out, done.timed_out, done.output)

    def _is_test(self, path: str) -> bool:
        inside = path.removeprefix(prefix_of(self._project.path))
        return paths.matches(inside, self._project.tests) if self._project.tests else is_test(path)

    def _arguments(self, files: Sequence[str], reports: Path) -> Iterator[str]:
        values = {"{report}": str(reports / "junit.xml"), "{reports}": str(reports)}
        values["{names}"] = ",".join(map(stem, files))
        for word in self._words:
            if word == "{files}":
                yield from (path.removeprefix(prefix_of(self._project.path)) for path in files)
            else:
                yield re.sub(r"\{\w+\}", lambda found: values.get(found[0], found[0]), word)


def _xml_files(folder: Path) -> set[tuple[Path, int]]:
    return {(path, path.lstat().st_mtime_ns) for path in folder.rglob("*.xml")}
