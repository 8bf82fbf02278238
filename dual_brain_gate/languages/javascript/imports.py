"""Where JavaScript and TypeScript imports lead, and so which tests reach a file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import is_test
from dual_brain_gate.languages.javascript import LANGUAGE, TESTED_SUFFIXES
from dual_brain_gate.languages.javascript.installed import dependencies, package_json
from dual_brain_gate.languages.references import Uses
from dual_brain_gate.languages.runners import beside, ignored_among, nearest, with_importers
from dual_brain_gate.languages.syntax.trees import field_of, outward, text_of
from dual_brain_gate.languages.syntax.values import settings_in

_SCRIPT_ENDINGS = (
    *(".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue"),
    *(f".{system}.{kind}" for system in ("ios", "android", "native") for kind in ("js", "jsx", "ts", "tsx")),
)
_CONFIGS = ("tsconfig.json", "tsconfig.app.json", "jsconfig.json")
_MAX_EXTENDS = 5
_HOPS = 6
_GLOBS = LANGUAGE.importer_globs
_DEFINES_A_TEST = r"(^|[;{)>])\s*(await |void )?(test|it|describe)[.(]"
_NAMED_AS_A_TEST = r"\.(test|spec)\.[cm]?[jt]sx?$"  # it may leave its tests to a shared suite
_SPECIFIER = re.compile(r"""\b(?:from|import|require|mock|requireActual)\s*\(?\s*['"]([^'"]+)['"]""")


class ImportGraph:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._importers: dict[str, list[tuple[str, str]]] = defaultdict(list)
        untracked = []
        for match in codebase.grep(("from", "import", "require"), "-w", globs=_GLOBS):
            for specifier in _SPECIFIER.findall(match.text):
                self._importers[_key(match.path, specifier)].append((match.path, specifier))
                is_own = specifier.startswith(".")
                if is_own and is_test(match.path) and not self._file(match.path, specifier):
                    untracked += [(path, match.path) for path in targets(codebase, match.path, specifier)]
        # What git ignores is built, from any of its package's sources.
        built = set(ignored_among(codebase, {path for path, _ in untracked if paths.is_inside(path)}))
        for path, test in untracked:
            if path in built:
                self._importers[f"/{self._package(path)}"].append((test, ""))
        # A folder of tests also holds helpers and fixtures, which define no test.
        matches = codebase.grep(("test", "it", "describe"), "-w", globs=_GLOBS)
        definers = (match.path for match in matches if re.search(_DEFINES_A_TEST, match.text))
        named = (path for path in codebase.files() if re.search(_NAMED_AS_A_TEST, path))
        found = dict.fromkeys((*definers, *named))
        self.tests = [path for path in found if is_test(path) and "node_modules/" not in path]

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
        return "/" + _without_suffix(beside(importer, specifier))
    return _without_suffix(re.sub(r"^([@~]/|#|\$)", "", specifier))


def _without_suffix(path: str) -> str:
    bare = posixpath.splitext(path)[0] if path.endswith(TESTED_SUFFIXES) else path
    return "." if bare == "index" else bare.removesuffix("/index")


def targets(codebase: Codebase, importer: str, name: str) -> list[str]:
    """The paths that an import spells, perhaps without their endings. None for a package."""
    name = name.partition("?")[0]
    if re.match(r"\.\.?(/|$)", name):
        return [beside(importer, name)]
    folder = nearest(codebase, importer, _CONFIGS) or "."
    aliases: dict[str, list[str]] = {}
    for config in _CONFIGS:
        aliases |= _aliases(codebase, posixpath.normpath(f"{folder}/{config}"))[0]
    patterns = {key: re.escape(key).replace(r"\*", "(.*)") for key in aliases}
    fits = {key: found for key in aliases if (found := re.fullmatch(patterns[key], name))}
    # The most exact alias wins. One that fits everything says nothing about what is a package.
    key = max(fits, key=lambda each: ("*" not in each, each.find("*")), default="*")
    if key == "*" or "${" in str(aliases[key]) or _is_dependency(codebase, importer, name):
        return []
    return [posixpath.normpath(each.replace("*", "".join(fits[key].groups()))) for each in aliases[key]]


def _aliases(codebase: Codebase, config: str, hops: int = _MAX_EXTENDS) -> tuple[dict[str, list[str]], str]:
    """Its `paths`, from the repository's root, and its `baseUrl`."""
    aliases: dict[str, list[str]] = {}
    base = ""
    try:
        settings = settings_in(config, codebase.read(config))
        parents, options = settings.get("extends", []), settings.get("compilerOptions", {})
        for parent in ([parents] if isinstance(parents, str) else parents) if hops else ():
            path = beside(config, parent.removesuffix(".json") + ".json")
            inherited, inherited_base = _aliases(codebase, path, hops - 1)
            aliases, base = inherited or aliases, inherited_base or base
            if path.endswith(".svelte-kit/tsconfig.json"):  # which SvelteKit writes, and git ignores
                aliases = {"$lib/*": [beside(config, "src/lib/*")], "$lib": [beside(config, "src/lib")]}
        if "baseUrl" in options:  # inherited paths would start from here too
            aliases, base = {}, beside(config, options["baseUrl"])
        if own := options.get("paths"):
            start = f"{base}/" if base else config
            aliases = {key: [beside(start, each) for each in paths] for key, paths in own.items()}
    except (AttributeError, TypeError):  # a setting of the wrong kind
        return {}, ""
    return aliases, base


def _is_dependency(codebase: Codebase, importer: str, name: str) -> bool:
    folders = {nearest(codebase, importer, ["package.json"]) or ".", "."}
    packages = (package for each in folders for package in dependencies(package_json(codebase, each)))
    return any(f"{name}/".startswith(f"{package}/") for package in packages)


def candidates(target: str) -> list[str]:
    # TypeScript imports `a.ts` as `a.js`.
    stems = (target, re.sub(r"\.[mc]?jsx?$", "", target), posixpath.normpath(f"{target}/index"))
    scripts = (each + ending for each in stems for ending in _SCRIPT_ENDINGS)
    return [target, *scripts, f"{target}/package.json"]


def resolve(codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
    paths = (path for target in targets(codebase, importer, name) for path in candidates(target))
    return next((path for path in paths if path in files), "")


def of_removed_name(codebase: Codebase, file: FileChange, dotted: str, uses: Uses) -> Uses:
    """`import { name }` from a module in which that word no longer stands."""
    may_pass_on = re.search(r"export \*|\.\.\.|exports\b|export =", file.new_text)
    if "." in dotted or file.status != "modified" or may_pass_on or any(m.path == file.path for m, _ in uses):
        return []
    files = codebase.files()
    imports = []
    for match, token in uses:
        if token.parent and token.parent.type.endswith("port_specifier") and field_of(token) == "name":
            statement = next(node for node in outward(token) if node.type.endswith("_statement"))
            source = re.search(LANGUAGE.import_pattern, text_of(statement))
            if source and resolve(codebase, match.path, source["name"], files) == file.path:
                imports.append((match, token))
    return imports
