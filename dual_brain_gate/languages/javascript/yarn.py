"""Yarn's Plug'n'Play: no `node_modules`, but a map that gives each package's place, from the map's folder.

In the snapshot's copy the workspaces keep their places, and all else is found where it was installed. Links
would not do: tools follow them, and the map must know the path at which they arrive.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from dual_brain_gate.domain.codebase import Codebase, Site
from dual_brain_gate.languages.runners import prefix_of, reading
from dual_brain_gate.store import files

MAPS = (".pnp.cjs", ".pnp.js")
_DATA, _LOADER = ".pnp.data.json", ".pnp.loader.mjs"
_LOCATION = re.compile(r'(?<="packageLocation": ")([^"]+)')
# A package with peers has a path for each set of them. The number stands for as many `../`.
_VIRTUAL = re.compile(r"(.*/)((?:__virtual__|\$\$virtual)/[^/]+)/(\d+)/(.*)")
_IN_CACHE = re.compile(r".*-[0-9a-f]{10}(-\w+)?\.zip.*|\.gitignore")


def plug_in(
    codebase: Codebase, folder: str, site: Site, linked: Callable[[Path], list[Path]]
) -> tuple[str, list[Path]]:
    """Writes the map into the snapshot. Returns Node's options, and what the packages need to be readable."""
    here = site.root / folder
    paths = [prefix_of(folder) + name for name in (*MAPS, _DATA, _LOADER)]
    # A change can forge a tracked map, and point it at anything private.
    is_tracked = any(path in codebase.files() or (site.root / path).exists() for path in paths)
    installs = [tree / folder for tree in codebase.working_trees if any((tree / p).exists() for p in paths)]
    readable: list[Path] = []

    def moved(location: str) -> str:
        if virtual := _VIRTUAL.fullmatch(location):
            base, name, depth, rest = virtual.groups()
            place = _relative(here / moved(base + "../" * int(depth[:3]) + rest), here / base) + "/"
            return f"{base}{name}/{place.count('../')}/{place.replace('../', '')}"
        holder, is_package, inner = location.partition("/node_modules/")
        own = Path(os.path.normpath(here / holder))
        if own.is_relative_to(site.root) and (own.exists() or not is_package):
            return location
        places = (Path(os.path.realpath(install / holder)) for install in installs)
        if not (found := next(filter(os.path.exists, places), None)):
            return location
        if found.suffix == ".zip" and _IN_CACHE.fullmatch(found.name) and found.is_file():
            readable.append(found.parent if is_cache(found.parent) else found)
        elif is_package and (not is_tracked or any(map(found.is_relative_to, installs))):
            readable.extend(filter(lambda each: not each.is_symlink(), [found / "node_modules"]))
        elif not (is_package or is_tracked):
            readable.extend(linked(found))
        return f"{_relative(found, here)}{is_package or '/'}{inner}"

    is_cache = cache(lambda parent: all(map(_IN_CACHE.fullmatch, os.listdir(parent))))
    for path in paths:
        file = site.root / path
        texts = (reading.read_text(each / file.name, each) for each in (here, *installs[:1]))
        if text := next(filter(None, texts), ""):
            quote = "'" if file.name == _DATA else "\\'"  # a script holds the map in a string
            parts = _LOCATION.split(text)
            parts[1::2] = (moved(part.replace(quote, "'")).replace("'", quote) for part in parts[1::2])
            files.write(file, "".join(parts).encode())
    options = [f'--require "{(here / name).as_posix()}"' for name in MAPS if (here / name).is_file()][:1]
    if (here / _LOADER).is_file():
        options.append(f"--experimental-loader {(here / _LOADER).as_uri()}")
    return " ".join(options), readable


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start)).as_posix()


def without_virtual_paths(text: str) -> str:
    return re.sub(r"\.yarn/(__virtual__|\$\$virtual)/[^/]+/1/", "", text)
