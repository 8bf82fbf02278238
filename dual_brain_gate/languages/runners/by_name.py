"""For languages whose imports do not show what a test uses: tests are found and placed by their names."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from dual_brain_gate.domain.codebase import AS_IS, Codebase, Overlay, Site, TestResult
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.runners import is_under, junit
from dual_brain_gate.languages.syntax import bare

_COMMENT = re.compile(r"(?m)^\s*(//|#|--|/?\*).*")
_READS_FILES = re.compile(r"(?i)\b(read\w*|open|file_get_contents|grep|cat)\b")


class NamedTests:
    """Part of a `Runner`."""

    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase = codebase
        self._project = project
        files = [path for path in codebase.files() if is_under(path, project.path)]
        self._tests = [path for path in files if self._is_test(path)]
        self._sources = [path for path in files if not self._is_test(path) and not is_test(path)]

    def _is_test(self, path: str) -> bool:
        """Whether the runner would collect it."""
        raise NotImplementedError

    def _new_test(self, source_path: str) -> str:
        raise NotImplementedError

    def test_path(self, proposed: str, source_path: str) -> str:
        is_usable = is_under(proposed, self._project.path) and self._is_test(proposed)
        return proposed if is_usable else self._new_test(source_path)

    def related(self, changed: Sequence[str]) -> list[str]:
        """Changed tests, then those named after the files, then those that mention them."""
        stems = {stem(path) for path in changed}
        found = [path for path in self._tests if path in changed]
        found += [path for path in self._tests if any(s and s.lower() in stem(path).lower() for s in stems)]
        words = stems | {each.replace("_", "") for each in stems}  # line_item.rb holds LineItem
        mentioning = {match.path for match in self._codebase.grep(words, "-wi")}
        found += [path for path in self._tests if path in mentioning]
        # Code that no test names is reached through other code, and nothing here tells by which tests.
        suffixes = {posixpath.splitext(path)[1] for path in set(changed).intersection(self._sources)}
        return list(dict.fromkeys(found or (p for p in self._tests if posixpath.splitext(p)[1] in suffixes)))

    def extras(self) -> Overlay:
        return AS_IS

    def _closest_test(self, source_path: str) -> str:
        return next(iter(self.related([source_path]) or self._tests), "")

    def _reported(self, reports: Iterable[bytes], files: Sequence[str], site: Site) -> list[TestResult]:
        tree = junit.Tree(site.root.as_posix(), self._project.path, self._sources, self._tests)
        return [result for report in reports for result in junit.read_report(report, files, tree)]

    def _judged_by_text(self, results: Iterable[TestResult], test: str) -> list[TestResult]:
        """It ran the project if it names a module or a changed function, and reads no source."""
        files = self._codebase.change.files
        changed = (each.name for file in files for each in syntax.definitions(file.path, file.new_text))
        known = {stem(name) for name in self._source_names()} | {bare(name) for name in changed}
        body = re.sub(r"(?m)^\s*(import|package|using|use)\s.*", "", _COMMENT.sub("", test))
        ran = not known.isdisjoint(re.findall(r"[\w-]+", body)) and not self._reads_source(test)
        return [result._replace(ran_project=ran or bool(result.raised_in)) for result in results]

    def _reads_source(self, test: str) -> bool:
        reading = filter(_READS_FILES.search, _COMMENT.sub("", test).split("\n"))
        return any(name in line for line in reading for name in self._source_names())

    def _source_names(self) -> list[str]:
        suffixes = {posixpath.splitext(file.path)[1] for file in self._codebase.change.files}
        return [posixpath.basename(p) for p in self._sources if posixpath.splitext(p)[1] in suffixes]


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
