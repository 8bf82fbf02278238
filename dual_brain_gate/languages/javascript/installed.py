"""Node and the installed packages: as the snapshot needs them, and as a reviewer or a plan asks about them.

Each `node_modules` becomes a real folder of links, one a package. Tools can then write their caches into it,
and a workspace's own packages can point into the snapshot instead of the working tree.
"""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from shutil import copy
from tempfile import mkdtemp
from typing import Any

from dual_brain_gate.domain.codebase import Codebase, Command, Site
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages.base import Mask
from dual_brain_gate.languages.javascript import yarn
from dual_brain_gate.languages.runners import prefix_of, upwards
from dual_brain_gate.languages.runners.toolchains import ask, find_program, public_parts, search_path, text_in
from dual_brain_gate.languages.syntax import bare
from dual_brain_gate.languages.syntax.values import settings_in

HARNESS = Path(__file__).with_name("harness")
_NODE_MODULES = "node_modules"
_USUAL_CODE = ("*.js", "*.[cm]js", "*.ts", "*.[cm]ts", "*.[jt]sx", "src", "lib", "dist", "build")
_IMPORT = (
    r"""(?m)^(?:import|const|let|var) ([^'";]*?)(?:from |= require\()['"]"""
    r"(?:(node):|((?:@[\w.-]+/)?\w[\w.-]*))"
)
_MAX_FILES, _MAX_DECLARATIONS, _COMMENT_LINES, _DECLARATION_LINES = 300, 3, 20, 12
_MAX_SEARCHED = 2000


class InstalledModules:
    """As seen from one folder. Raises CannotRunError without Node."""

    def __init__(self, codebase: Codebase, folder: str) -> None:
        self._codebase = codebase
        self._folders = upwards(folder)
        self.node = _real_node(find_program(codebase, "Node.js", "node"))
        self.overlay, self._readable = _links(codebase)
        # Only these parts of its prefix, which may be the home folder.
        self._readable += [self.node, *(self.node.parents[1] / part for part in ("lib", "ssl/openssl.cnf"))]
        self._yarn_root = None
        for above in self._folders:
            if any(path.startswith(f"{prefix_of(above)}{_NODE_MODULES}/") for path in self.overlay):
                break
            if any((tree / above / name).is_file() for tree in codebase.working_trees for name in yarn.MAPS):
                self._yarn_root = above
                break

    def package(self, name: str) -> Path | None:
        """Where this package is in a `node_modules`, looking upwards as Node does."""
        links = (self.overlay.get(f"{prefix_of(each)}{_NODE_MODULES}/{name}") for each in self._folders)
        return next((link for link in links if link and link.is_absolute()), None)

    def has(self, name: str) -> bool:
        return bool(self._dependent(name) if self._yarn_root else self.package(name))

    def require(self, name: str) -> None:
        if not self.has(name):
            hint = "Install the project's dependencies, as with `npm install`."
            raise CannotRunError(f"{name} is not installed for {self._folders[0]}/package.json.", hint)

    def program(self, site: Site, name: str, program: str) -> tuple[str, ...]:
        """Node's arguments that start a program of this package."""
        if package := self.package(name):
            programs = _manifest_of(package).get("bin", "")
            return (str(package / (programs if isinstance(programs, str) else programs.get(program, ""))),)
        starter = copy(HARNESS / "yarn.cjs", mkdtemp(dir=site.scratch))
        return str(starter), str(site.root / self._dependent(name) / "package.json"), name, program

    def command(self, site: Site) -> Command:
        """Node, so that it finds the packages. This writes to the snapshot: call it before any code runs."""
        options, readable = "", list[Path]()
        if self._yarn_root:
            options, readable = yarn.plug_in(self._codebase, self._yarn_root, site, _published)
        tools = Path(mkdtemp(dir=site.scratch))  # for `test_setup`: a sandbox hides the links beside Node
        for name in ("npm", "npx"):
            with suppress(OSError):
                (tools / name).symlink_to(self.node.with_name(name).resolve(strict=True))
        programs = (site.root / each / _NODE_MODULES / ".bin" for each in self._folders)  # as in `npm test`
        env = {"PATH": search_path(*programs, self.node.parent, tools), "NODE_OPTIONS": options}
        unique = tuple(dict.fromkeys(self._readable + readable))
        return Command((str(self.node),), site.root / self._folders[0], env, unique)

    def _dependent(self, name: str) -> str:
        return next((f for f in self._folders if name in dependencies(package_json(self._codebase, f))), "")


def _links(codebase: Codebase) -> tuple[dict[str, Path], list[Path]]:
    """And what they need to be readable. For the whole repository: one package may import another."""
    trees = codebase.working_trees
    manifests = (path for path in codebase.files() if posixpath.basename(path) == "package.json")
    owners = {posixpath.dirname(path) for path in manifests if _NODE_MODULES not in path.split("/")}
    overlay: dict[str, Path] = {}
    readable = []
    for modules in sorted(posixpath.join(owner, _NODE_MODULES) for owner in owners | {""}):
        installed = next((tree / modules for tree in trees if (tree / modules).is_dir()), None)
        # A link that the change itself adds could point at anything private.
        if installed is None or _is_tracked(codebase, modules):
            continue
        readable.append(installed.resolve())
        for name, target in _packages(installed):
            place = f"{modules}/{name}"
            if _is_tracked(codebase, place):
                continue
            inside = (target.relative_to(tree) for tree in trees if target.is_relative_to(tree))
            if own := next((each for each in inside if _NODE_MODULES not in each.parts), None):  # a workspace
                overlay[place] = Path(os.path.relpath(own, Path(place).parent))
            elif not any(private.is_relative_to(target) for private in (Path.home(), *trees)):
                overlay[place] = target
                readable += _with_dependencies(target)
    return overlay, readable


@cache
def _real_node(program: Path) -> Path:
    """A version manager's shim needs the user's home, which the sandbox hides."""
    return Path(ask(program, "-p", "process.execPath", env={"NODE_OPTIONS": ""})).resolve()


def _is_tracked(codebase: Codebase, path: str) -> bool:
    listing = codebase.files()
    return any(part.as_posix() in listing for part in (Path(path, "package.json"), *Path(path, "_").parents))


def _packages(installed: Path) -> Iterator[tuple[str, Path]]:
    for entry in installed.iterdir():
        if entry.name.startswith("@") and entry.is_dir():
            yield from ((f"{entry.name}/{p.name}", Path(os.path.realpath(p))) for p in entry.iterdir())
        elif entry.name == ".bin" or not entry.name.startswith("."):
            yield entry.name, Path(os.path.realpath(entry))


def _with_dependencies(package: Path) -> list[Path]:
    """pnpm, and any install that is linked from elsewhere, keep them beside the package."""
    installed = next((p for p in (*reversed(package.parents), package) if p.name == _NODE_MODULES), None)
    return [installed] if installed else [package / _NODE_MODULES, *_published(package)]


def _published(checkout: Path) -> list[Path]:
    """Of a linked checkout, the entries that its manifest lists or, without `files`, those with its code."""
    manifest = _manifest_of(checkout)
    listed = json.dumps([manifest.get(key) for key in ("files", "main", "module", "exports", "bin", "types")])
    named = {"package.json", "index.*", *re.findall(r'"(?:\.?/)?([^"/]+)[^"]*"(?!:)', listed)} - {"."}
    usual = () if "files" in manifest else _USUAL_CODE
    parts: list[Path] = []
    for entry in checkout.glob("*"):
        is_named = any(map(entry.match, named))
        if entry.name != _NODE_MODULES and (is_named or any(map(entry.match, usual))):
            parts += public_parts(entry, is_published=is_named)
    return [part for part in parts if not part.is_symlink()]


def package_json(codebase: Codebase, folder: str) -> dict[str, Any]:
    return settings_in(".json", codebase.read(f"{prefix_of(folder)}package.json"))


def dependencies(manifest: dict[str, Any]) -> set[str]:
    lists = (manifest.get(key) for key in ("dependencies", "devDependencies"))
    return {name for names in lists if isinstance(names, dict) for name in names}


def _manifest_of(package: Path) -> dict[str, Any]:
    return settings_in(".json", text_in(package / "package.json"))


def describe(codebase: Codebase, name: list[str], mask: Mask) -> list[str]:
    """From its type files: the declaration of a name that the changed files import, or of a member."""
    for package in _imported_packages(codebase, name[0]):
        typings = sorted(package.rglob("*.d.*ts"))
        own = (file for file in typings if _NODE_MODULES not in file.relative_to(package).parts)
        files = islice((file for file in own if file.is_file() and not file.is_symlink()), _MAX_FILES)
        found = (each for file in files for each in _declarations(package, file, name[-1], mask))
        if declarations := list(islice(found, _MAX_DECLARATIONS)):
            return [line for declaration in declarations for line in declaration]
    return []


def _imported_packages(codebase: Codebase, imported: str) -> Iterator[Path]:
    for file in codebase.change.files:
        for names, builtin, package in re.findall(_IMPORT, file.new_text):
            if imported in (package, *re.findall(r"[\w$]+", names)):
                try:
                    modules = InstalledModules(codebase, posixpath.dirname(file.path))
                except CannotRunError:
                    return
                types = "@types/" + (builtin or package.removeprefix("@").replace("/", "__"))
                yield from filter(None, map(modules.package, (package, types)))


def _declarations(package: Path, file: Path, name: str, mask: Mask) -> Iterator[list[str]]:
    text = file.read_text("utf-8", "replace")
    lines = mask(text).splitlines() if name in text else []
    word = re.escape(name)
    declaring = re.compile(rf"\s*(\w+ )*((function|class|interface|type|const|enum) {word}\b|{word}\??[(<])")
    for at, line in enumerate(lines):
        if declaring.match(line):
            first = at
            while first and lines[first - 1].lstrip().startswith(("/*", "*")):
                first -= 1
            window = lines[at : at + _DECLARATION_LINES]
            length = next((n for n, each in enumerate(window, 1) if each.rstrip().endswith(";")), len(window))
            heading = f"installed, in {package.name}/{file.relative_to(package).as_posix()}:"
            yield [heading, *lines[first:at][:_COMMENT_LINES], *window[:length]]


def find(codebase: Codebase, name: str) -> tuple[bool, str] | None:
    package = codebase.root / _NODE_MODULES / name.partition(".")[0]
    if not package.is_dir():
        return None
    if "." not in name:
        return True, f"node_modules/{package.name}"
    folders = (package, package.parent / "@types" / package.name)
    sources = [file for kind in ("*.d.*ts", "*.*js") for folder in folders for file in folder.rglob(kind)]
    for file in filter(Path.is_file, sources[:_MAX_SEARCHED]):
        if re.search(rf"\b{bare(name)}\b", file.read_text("utf-8", "replace")):
            return True, f"{file.relative_to(codebase.root).as_posix()} has the name"
    return False, f"The installed package {package.name} has nothing named `{bare(name)}`."
