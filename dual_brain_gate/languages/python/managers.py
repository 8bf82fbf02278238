"""Where Poetry, Pipenv, Hatch, PDM, tox and conda keep a project's environment.

None of them is asked: they load the project's plugins, and that would happen outside the sandbox.
"""

import os
import re
import sys
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.languages.runners import prefix_of
from dual_brain_gate.languages.runners.toolchains import text_in

# On Linux, macOS and Windows.
_DATA = ("$XDG_DATA_HOME", "~/.local/share", "~/Library/Application Support", "$LOCALAPPDATA")
_CACHE = ("$XDG_CACHE_HOME", "~/.cache", "~/Library/Caches")
_CONFIG = ("$XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support", "$APPDATA")


def environments(codebase: Codebase, tree: Path, folder: str) -> Iterator[Path]:
    """Those of the project in this folder of a working tree."""
    project, prefix = tree / folder, prefix_of(folder)

    def pointer(name: str) -> str:
        """The change must not choose the interpreter, so a file that git tracks does not count."""
        return "" if prefix + name in codebase.files() else text_in(project / name).strip()

    if interpreter := pointer(".pdm-python"):
        yield (project / interpreter).parent.parent
    pipenv = _places("$WORKON_HOME", "~/.virtualenvs", *(f"{each}/virtualenvs" for each in _DATA))
    if named := pointer(".venv"):
        yield from (home / named for home in (project, *pipenv))
    yield from _poetry(project)
    yield from _best_first(pipenv, f"*-{_digest(str(project / 'Pipfile'))}*")
    yield from _hatch(project)
    conda = "\n".join(codebase.read(f"{prefix}environment.{ending}") for ending in ("yml", "yaml"))
    if names := re.findall(r"""(?m)^name: *['"]?([\w.-]+)""", conda):
        known = map(Path, text_in(*_places("~/.conda/environments.txt")).splitlines())
        yield from (each for each in known if each.name in names)
    yield from _best_first([project], ".tox/py*")


def _poetry(project: Path) -> Iterator[Path]:
    folders = _places("$POETRY_CONFIG_DIR", *(f"{each}/pypoetry" for each in _CONFIG))
    config = text_in(*(folder / "config.toml" for folder in folders))
    caches = ["$POETRY_CACHE_DIR", *_values(config, "cache-dir"), "$LOCALAPPDATA/pypoetry/Cache"]
    caches += (f"{each}/pypoetry" for each in _CACHE)
    paths = ("$POETRY_VIRTUALENVS_PATH", *_values(config, "path"), "{cache-dir}/virtualenvs")
    homes = _places(*(path.replace("{cache-dir}", cache) for path in paths for cache in caches))
    digest = _digest(os.path.normcase(project))
    chosen = re.search(rf'-{digest}"?\]\s*minor = "([\d.]+)', text_in(*(at / "envs.toml" for at in homes)))
    return _best_first(homes, f"*-{digest}-py{chosen[1] if chosen else '*'}")


def _hatch(project: Path) -> Iterator[Path]:
    config = text_in(*_places("$HATCH_CONFIG", *(f"{each}/hatch/config.toml" for each in _CONFIG)))
    data = ("$HATCH_DATA_DIR", *_values(config, "data"), *(f"{each}/hatch" for each in _DATA))
    homes = _places(*_values(config, "virtual"), *(f"{each}/env/virtual" for each in data))
    path = str(project).casefold() if sys.platform in ("darwin", "win32") else str(project)
    return _best_first(homes, f"*/{_digest(path)}/*")


def _best_first(homes: Iterable[Path], pattern: str) -> Iterator[Path]:
    """One that has pytest, then one named for tests, then Hatch's default, then the newest."""

    def rank(environment: Path) -> tuple[bool, bool, bool, float]:
        has_pytest = any((environment / name).exists() for name in ("bin/pytest", "Scripts/pytest.exe"))
        name = environment.name
        return has_pytest, "test" in name, name == environment.parent.parent.name, environment.stat().st_mtime

    found = (each for home in homes for each in home.glob(pattern) if each.is_dir())
    yield from sorted(found, key=rank, reverse=True)


def _digest(path: str) -> str:
    """How all three name a project after its place."""
    return urlsafe_b64encode(sha256(os.fsencode(path)).digest()).decode()[:8]


def _places(*names: str) -> list[Path]:
    """Without those that begin with a variable which is not set."""
    expanded = (os.path.expanduser(os.path.expandvars(name)) for name in names)
    return [Path(name) for name in dict.fromkeys(expanded) if os.path.isabs(name)]


def _values(toml: str, key: str) -> list[str]:
    return re.findall(rf"""(?m)^{key} *= *["'](.+?)["']""", toml)
