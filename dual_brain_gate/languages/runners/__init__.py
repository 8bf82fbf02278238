"""Which runner, in which folder, tests a file. This folder holds what all runners share."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import TypeVar

from dual_brain_gate.domain.codebase import Codebase, Runner
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import all_languages
from dual_brain_gate.languages.base import Language

Item = TypeVar("Item")
Key = TypeVar("Key")


def project_of(codebase: Codebase, path: str) -> Project | None:
    """The project that a file belongs to, or None when the gate can run no test for it."""
    entries = (entry._replace(path=posixpath.normpath(entry.path)) for entry in codebase.settings.projects)
    covering = [entry for entry in entries if is_under(path, entry.path)]
    covering.sort(key=lambda entry: -len(prefix_of(entry.path)))
    language = next((each for each in all_languages() if each.can_test(path)), None)
    python = next((entry.python for entry in covering if entry.python), codebase.settings.python)
    python = python if language and language.has_interpreter else ""
    for entry in (*covering, Project()):
        if entry.runner == "command" or (entry.runner == "auto" and entry.command):
            return entry._replace(runner="command")
        if language and entry.runner in language.runners:
            return entry._replace(python=python)
        if language and entry.runner == "auto" and (found := language.project_of(codebase, path)):
            folder = found.path if is_under(f"{found.path}/", entry.path) else entry.path
            return found._replace(path=folder, python=python)
    return None


def language_for(project: Project) -> Language | None:
    """None for a project that has a command of its own."""
    return next((language for language in all_languages() if project.runner in language.runners), None)


def make_runner(codebase: Codebase, project: Project) -> Runner:
    if language := language_for(project):
        return language.runner(codebase, project)
    from dual_brain_gate.languages.runners.command import CommandRunner

    return CommandRunner(codebase, project)


def prefix_of(folder: str) -> str:
    return "" if folder in (".", "") else f"{folder}/"


def is_under(path: str, folder: str) -> bool:
    return path.startswith(prefix_of(folder))


def folders_above(path: str) -> Iterator[str]:
    """From the file's own folder up to ".", the repository's root."""
    while path := posixpath.dirname(path):
        yield path
    yield "."


def upwards(folder: str) -> list[str]:
    """This folder, and those above it."""
    return list(folders_above(f"{prefix_of(folder)}_"))


def beside(file: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative))


def nearest(codebase: Codebase, path: str, manifests: Iterable[str]) -> str | None:
    """The closest folder above the file that holds one of these."""
    listing = codebase.files()
    return next((f for f in folders_above(path) if any(prefix_of(f) + m in listing for m in manifests)), None)


def ignored_among(codebase: Codebase, paths: Collection[str]) -> list[str]:
    return codebase.git("check-ignore", "-z", "--stdin", stdin=paths) if paths else []


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def with_importers(
    start: Sequence[str], importers: Callable[[list[str]], Iterable[str]], hops: int
) -> list[str]:
    """These, then what imports them, and so on outwards."""
    reached = dict.fromkeys(start)
    frontier = list(reached)
    for _ in range(hops):
        frontier = [each for each in dict.fromkeys(importers(frontier)) if each not in reached]
        reached |= dict.fromkeys(frontier)
    return list(reached)
