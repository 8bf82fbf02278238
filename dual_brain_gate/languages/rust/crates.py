"""What the tree's manifests and sources say about its crates."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.runners import beside, nearest, prefix_of
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.languages.syntax.values import settings_in

_NOT_CODE = re.compile(r'//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\])*"')
_READS_SOURCE = re.compile(r'(include_str!|include_bytes!|read_to_string|read|open)\([^;]*\.rs"')
_INCLUDED = re.compile(r'\binclude!\(\s*"([^"]+)"')
_PUBLIC = re.compile(r"^pub (?:const |async |unsafe )*(?:fn|struct|enum|trait|mod|type) (\w+)")
_ROOT = r"(^|/)src/(lib|main|bin/[^/]+(/main)?)\.rs$"
_KEYWORDS = {"self", "as", "use", "crate", "super", "pub"}


def manifest(codebase: Codebase, folder: str) -> dict[str, Any]:
    settings = settings_in(".toml", codebase.read(f"{prefix_of(folder)}Cargo.toml"))
    return {name: table for name, table in settings.items() if isinstance(table, dict)}


def crate_of(codebase: Codebase, path: str) -> str:
    return nearest(codebase, path, ["Cargo.toml"]) or "."


def library_name(codebase: Codebase, folder: str) -> str:
    found = manifest(codebase, folder)
    return str(found.get("lib", {}).get("name") or found.get("package", {}).get("name", "")).replace("-", "_")


def related_tests(codebase: Codebase, changed: Sequence[str]) -> list[str]:
    """The changed files' own tests, the rest of their crates, then the crates that depend on those."""
    manifests = {folder: manifest(codebase, folder) for folder in _folders(codebase)}
    crates = list(dict.fromkeys(crate_of(codebase, path) for path in changed if not is_test(path)))
    for crate in crates:  # grows as it goes
        name = manifests.get(crate, {}).get("package", {}).get("name")
        crates += [f for f, other in manifests.items() if f not in crates and name in _dependencies(other)]
    matches = codebase.grep(("#[test]", "::test]", "::test(", "test!(", "#[rstest]"), globs=["*.rs"])
    holders = dict.fromkeys(match.path for match in matches)
    tests = [path for path in holders if path in changed or crate_of(codebase, path) in crates]
    tests.sort(key=lambda path: -1 if path in changed else crates.index(crate_of(codebase, path)))
    # A file without tests must still compile, and so must the programs and libraries that use it.
    roots = (p for p in codebase.files() if re.search(_ROOT, p) and crate_of(codebase, p) in crates)
    return list(dict.fromkeys([*tests, *(path for path in changed if path.endswith(".rs")), *roots]))


def project_names(codebase: Codebase, test: str, path: str) -> set[str]:
    """The names through which this test file reaches the project's code."""
    code = _NOT_CODE.sub("", test)
    names = set()
    for module, file in (*loaded_modules(test).items(), *(("", each) for each in _INCLUDED.findall(test))):
        loaded = beside(path, file)
        if file and not is_test(loaded):
            names |= {module} | defined_names(codebase.read(loaded))
    for folder in _folders(codebase):
        if not (crate := library_name(codebase, folder)):
            continue
        names.add(crate)
        for imported in re.findall(rf"\buse\s+(?:::)?{re.escape(crate)}\b([^;]*);", code):
            names |= set(re.findall(r"\w+", imported)) - _KEYWORDS
            if "*" in imported:
                public = codebase.grep(["pub"], "-w", globs=[f"{prefix_of(folder)}*.rs"])
                names |= {name for match in public for name in _PUBLIC.findall(match.text)}
    return names


def loaded_modules(test: str) -> dict[str, str]:
    """Those that stand in other files, each with its `#[path]`."""
    found = re.findall(r'(?:#\[path\s*=\s*"([^"]+)"\]\s*(?:#\[.*\]\s*)*)?(?:pub\S* )?\bmod (\w+);', test)
    return {module: file for file, module in found}


def defined_names(source: str) -> set[str]:
    """Outside its tests."""
    tests = syntax.inline_tests("source.rs", source)
    found = syntax.definitions("source.rs", source)
    return {d.name for d in found if "." not in d.name and not any(a <= d.first <= b for a, b in tests)}


def imported_from_crate(test: str) -> set[str]:
    imported = " ".join(re.findall(r"\buse\s+(?:crate|super)\b([^;]*);", test))
    return set(re.findall(r"\w+", imported)) - _KEYWORDS


def calls_project(test: str, function: str, names: set[str]) -> bool:
    """Judged from the text, which the compiler has checked: the function, or a helper of it, uses a name."""
    if _READS_SOURCE.search(test):
        return False
    lines = test.split("\n")
    bodies = {
        bare(found.name): "\n".join(lines[found.first - 1 : found.last])
        for found in syntax.definitions("test.rs", test)
    }
    reached = [function]
    for name in reached:  # grows as it goes
        body = re.sub(r"\buse\s[^;]*;", "", bodies.get(name, ""))
        if uses(body, names):
            return True
        reached += sorted(set(re.findall(r"\w+", body)) & bodies.keys() - set(reached))
    return False


def uses(code: str, names: set[str]) -> bool:
    return "CARGO_BIN_EXE_" in code or not names.isdisjoint(re.findall(r"\w+", _NOT_CODE.sub("", code)))


def _folders(codebase: Codebase) -> list[str]:
    found = (p for p in codebase.files() if posixpath.basename(p) == "Cargo.toml")
    return [posixpath.dirname(path) or "." for path in found if not re.search(r"(^|/)vendor/", path)]


def _dependencies(crate: dict[str, Any]) -> set[str]:
    listed = {**crate.get("dependencies", {}), **crate.get("dev-dependencies", {})}
    return {entry.get("package", name) if isinstance(entry, dict) else name for name, entry in listed.items()}
