"""Files that a change removes or moves while other code still imports them, outside Python."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator

from dual_brain_gate.domain.change import Match
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.finders.faults import Fault
from dual_brain_gate.finders.generated import may_be_built
from dual_brain_gate.finders.languages.tokens import is_guarded, is_live
from dual_brain_gate.languages import syntax

_SCRIPT_ENDINGS = (
    *(".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json"),
    *(f".{system}.{kind}" for system in ("ios", "android", "native") for kind in ("js", "jsx", "ts", "tsx")),
)
RELATIVE_IMPORT = r"""\b(from|import|require)\s*\(?\s*["'](?P<name>\.\.?(?:/[^"']*)?)["']"""


def lost_files(codebase: Codebase) -> Iterator[Fault]:
    change = codebase.change
    gone = [file.old_path for file in change.files if file.status in ("deleted", "renamed")]
    if not gone:
        return
    before, after = codebase.files(change.base_tree), codebase.files()
    moved = {file.path: file.old_path for file in change.files if file.status == "renamed"}
    stems = {part.partition(".")[0] for path in gone for part in path.split("/")[-2:]}
    matches = codebase.grep(stems, "-w")
    # A file that moves loses its own relative imports.
    matches += codebase.grep(["./"], globs=[f":(literal){p}" for p in moved]) if moved else []
    for match in dict.fromkeys(matches):
        language = syntax.language_of(match.path)
        if not language or language.name not in _IMPORTS:
            continue
        pattern, resolve = _IMPORTS[language.name]
        for found in re.finditer(pattern, match.text):
            was = resolve(codebase, moved.get(match.path, match.path), found["name"], before)
            if (
                not was
                or resolve(codebase, match.path, found["name"], after)
                or may_be_built(codebase, [was])
            ):
                continue
            if is_live(codebase, match, found.start()):
                title = f"`{found['name']}` is still imported, but {_fate(codebase, was, match)}"
                doubt = "The code guards this line." if is_guarded(codebase, match, found.start()) else ""
                yield Fault(match.path, match.line, "missing-module", title, doubt)


def _fate(codebase: Codebase, was: str, importer: Match) -> str:
    file = next((file for file in codebase.change.files if file.old_path == was), None)
    if file is None or file.status == "modified":
        return f"no longer leads from {importer.path} to {was}"
    return f"{was} moved to {file.path}" if file.status == "renamed" else f"{was} is deleted"


def script_candidates(importer: str, name: str) -> list[str]:
    stem = posixpath.normpath(posixpath.join(posixpath.dirname(importer), name.partition("?")[0]))
    # TypeScript imports `a.ts` as `a.js`.
    stems = (stem, re.sub(r"\.[mc]?jsx?$", "", stem), posixpath.normpath(f"{stem}/index"))
    return [stem, *(each + ending for each in stems for ending in _SCRIPT_ENDINGS), f"{stem}/package.json"]


def resolve_script(codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
    return next((path for path in script_candidates(importer, name) if path in files), "")


def _resolve_go(codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
    folder = posixpath.dirname(importer)
    while folder and f"{folder}/go.mod" not in files:
        folder = posixpath.dirname(folder)
    manifest = codebase.read(posixpath.join(folder, "go.mod"))
    module = re.search(r'(?m)^module\s+"?([^\s"]+)', manifest)
    if not module or not name.startswith(f"{module[1]}/") or name in manifest:
        return ""
    package = posixpath.join(folder, name.removeprefix(f"{module[1]}/"))
    return next((path for path in files if path.endswith(".go") and posixpath.dirname(path) == package), "")


def _resolve_rust(codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
    if "#[path" in (codebase.read(importer)):
        return ""
    folders = (importer.removesuffix(".rs"), posixpath.dirname(importer))
    candidates = (posixpath.join(folder, name + end) for folder in folders for end in (".rs", "/mod.rs"))
    return next((path for path in candidates if path in files), "")


def _resolve_java(codebase: Codebase, importer: str, name: str, files: Collection[str]) -> str:
    endings = tuple(f"/{name.replace('.', '/')}.{ending}" for ending in ("java", "kt", "groovy", "scala"))
    return next((path for path in files if f"/{path}".endswith(endings)), "")


_IMPORTS: dict[str, tuple[str, Callable[[Codebase, str, str, Collection[str]], str]]] = {
    "javascript": (RELATIVE_IMPORT, resolve_script),
    "typescript": (RELATIVE_IMPORT, resolve_script),
    "go": (r'^\s*(import\s+)?([\w.]+\s+)?"(?P<name>[^"]+)"\s*(//.*)?$', _resolve_go),
    "rust": (r"^(pub(\(.*\))? )?mod (?P<name>\w+);", _resolve_rust),
    "java": (r"^import (static )?(?P<name>([a-z_]\w*\.)+[A-Z]\w*)", _resolve_java),
}
