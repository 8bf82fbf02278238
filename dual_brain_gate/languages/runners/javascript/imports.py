"""Which JavaScript and TypeScript tests reach a file, through imports and through names."""

import posixpath
import re
from collections.abc import Iterable, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.runners.projects import JAVASCRIPT_SUFFIXES, nearest, package_json

_HOPS = 6
_GLOBS = tuple(f"*{suffix}" for suffix in JAVASCRIPT_SUFFIXES)
_SPECIFIER = re.compile(r"""\b(?:from|import|require|mock|requireActual)\s*\(?\s*['"]([^'"]+)['"]""")


class ImportGraph:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        tree = codebase.change.new_tree
        self._importers: dict[str, list[str]] = {}
        for match in codebase.grep(("from", "import", "require"), "-w", globs=_GLOBS, tree=tree):
            for specifier in _SPECIFIER.findall(match.text):
                self._importers.setdefault(_key(match.path, specifier), []).append(match.path)
        # A folder of tests also holds helpers and fixtures, which define no test.
        matches = codebase.grep(("test", "it", "describe"), "-w", globs=_GLOBS, tree=tree)
        definers = (m.path for m in matches if re.match(r"\s*(await |void )?(test|it|describe)[.(]", m.text))
        self.tests = [p for p in dict.fromkeys(definers) if paths.is_test(p) and "node_modules/" not in p]

    def related_tests(self, changed: Sequence[str]) -> list[str]:
        """Changed tests, those named after the files, those that import them, and so on outwards."""
        stems = {stem(path) for path in changed}
        reached = dict.fromkeys([*changed, *(test for test in self.tests if stem(test) in stems)])
        frontier, seen = list(changed), set(changed)
        for _ in range(_HOPS):
            importers = (path for name in self._names(frontier) for path in self._importers.get(name, ()))
            frontier = [path for path in dict.fromkeys(importers) if path not in seen]
            seen.update(frontier)
            reached |= dict.fromkeys(frontier)
        tests = set(self.tests)
        return [path for path in reached if path in tests]

    def _names(self, files: Iterable[str]) -> list[str]:
        """All that an import of these files might say. Aliases differ by project, so any ending counts."""
        names = []
        for path in files:
            module = _without_suffix(path)
            parts = module.split("/")
            names += [f"/{module}", *("/".join(parts[start:]) for start in range(len(parts)))]
            if not paths.is_test(path) and (package := nearest(self._codebase, path, ["package.json"])):
                name = str(package_json(self._codebase, package).get("name"))
                names += [
                    f"/{package}",
                    *(key for key in self._importers if f"{key}/".startswith(f"{name}/")),
                ]
        return list(dict.fromkeys(names))


def stem(path: str) -> str:
    return re.sub(r"[.](test|spec)$", "", posixpath.basename(_without_suffix(path)))


def _key(importer: str, specifier: str) -> str:
    if specifier.startswith("."):
        return "/" + _without_suffix(
            posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
        )
    return _without_suffix(re.sub(r"^([@~]/|#|\$)", "", specifier))


def _without_suffix(path: str) -> str:
    bare = posixpath.splitext(path)[0] if path.endswith(JAVASCRIPT_SUFFIXES) else path
    return "." if bare == "index" else bare.removesuffix("/index")
