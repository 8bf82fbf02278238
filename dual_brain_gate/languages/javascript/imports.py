"""Which tests reach a JavaScript or TypeScript file through its importers."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.javascript import LANGUAGE, TESTED_SUFFIXES
from dual_brain_gate.languages.javascript.installed import package_json
from dual_brain_gate.languages.javascript.resolution import resolve, targets
from dual_brain_gate.languages.runners import nearest, with_importers

_HOPS = 6
_GLOBS = LANGUAGE.importer_globs
_SPECIFIER = re.compile(r"""\b(?:from|import|require|mock|requireActual)\s*\(?\s*['"]([^'"]+)['"]""")


class ImportGraph:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._importers: dict[str, list[tuple[str, str]]] = defaultdict(list)
        untracked = []
        for match in codebase.grep(("from", "import", "require"), "-w", globs=_GLOBS):
            for specifier in _SPECIFIER.findall(match.text):
                self._importers[_key(match.path, specifier)].append((match.path, specifier))
                if (
                    specifier.startswith(".")
                    and is_test(match.path)
                    and not self._file(match.path, specifier)
                ):
                    untracked += [(path, match.path) for path in targets(codebase, match.path, specifier)]
        # What git ignores is built, from any of its package's sources.
        inside = {path for path, _ in untracked if paths.is_inside(path)}
        built = set(codebase.git("check-ignore", "-z", "--stdin", stdin=inside) if inside else ())
        for path, test in untracked:
            if path in built:
                self._importers[f"/{self._package(path)}"].append((test, ""))
        # A folder of tests also holds helpers and fixtures, which define no test.
        matches = codebase.grep(("test", "it", "describe"), "-w", globs=_GLOBS)
        definers = (m.path for m in matches if re.match(r"\s*(await |void )?(test|it|describe)[.(]", m.text))
        self.tests = [p for p in dict.fromkeys(definers) if is_test(p) and "node_modules/" not in p]

    def related_tests(self, changed: Sequence[str]) -> list[str]:
        """Changed tests, those named after the files, those that import them, and so on outwards."""
        stems = {(stem(path), self._package(path)) for path in changed}
        namesakes = (test for test in self.tests if (stem(test), self._package(test)) in stems)
        reached = with_importers(changed, self._importers_of, _HOPS)
        tests = set(self.tests)
        return [path for path in dict.fromkeys([*changed, *namesakes, *reached]) if path in tests]

    def _importers_of(self, files: list[str]) -> Iterator[str]:
        known = self._importers
        for path in files:
            for importer, specifier in (each for name in self._names(path) for each in known.get(name, ())):
                # Two applications may each have a `@/lib/utils`.
                is_doubtful = specifier[:2] in ("@/", "~/") and self._package(importer) != self._package(path)
                if not is_doubtful or self._file(importer, specifier) in ("", path):
                    yield importer

    def _names(self, path: str) -> list[str]:
        """All that an import of this file might say. Aliases differ by project, so any ending counts."""
        module = _without_suffix(path)
        parts = module.split("/")
        names = [f"/{module}", *("/".join(parts[start:]) for start in range(len(parts)))]
        if not is_test(path) and (package := self._package(path)):
            name = package_json(self._codebase, package).get("name")
            names += [f"/{package}", *(key for key in self._importers if f"{key}/".startswith(f"{name}/"))]
        return names

    def _package(self, path: str) -> str | None:
        return nearest(self._codebase, path, ["package.json"])

    def _file(self, importer: str, specifier: str) -> str:
        return resolve(self._codebase, importer, specifier, self._codebase.files())


def stem(path: str) -> str:
    return re.sub(r"[.](test|spec)$", "", posixpath.basename(_without_suffix(path)))


def _key(importer: str, specifier: str) -> str:
    if specifier.startswith("."):
        return "/" + _without_suffix(
            posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
        )
    return _without_suffix(re.sub(r"^([@~]/|#|\$)", "", specifier))


def _without_suffix(path: str) -> str:
    bare = posixpath.splitext(path)[0] if path.endswith(TESTED_SUFFIXES) else path
    return "." if bare == "index" else bare.removesuffix("/index")
