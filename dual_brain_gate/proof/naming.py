"""The tests that name what a small change touches. Finding that there are none loads no runner."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dual_brain_gate.domain.change import FileChange, Match, split_lines
from dual_brain_gate.languages import is_test, language_of, module_stem, syntax
from dual_brain_gate.workspace import Workspace

_HOPS = 3
_MAX_USES, _MAX_FILES = 50, 5
_ASSIGNED = r"(?!module\.exports)(?:(?:export|pub|const|let|var|static|final) )*(\w+)[^=(]*=(?!=)"


class NamingTests(NamedTuple):
    names: tuple[str, ...]
    files: frozenset[str]


def tests_naming(workspace: Workspace, files: Iterable[FileChange]) -> NamingTests:
    """Where no test names a definition, those in its file that use it stand in; for data, its readers."""
    wanted = {file: set(_changed_names(file, bool(workspace.settings.projects))) for file in files}
    tests = {
        file.path for file in wanted if is_test(file.path) or syntax.inline_tests(file.path, file.new_text)
    }
    tried: set[str] = set()
    for _ in range(_HOPS):
        names = set().union(*wanted.values()) - tried
        tried |= names
        uses = workspace.grep(names, "-w")
        mentions = [match for match in uses if is_test(match.path)]
        tests.update(match.path for match in mentions)
        unnamed = names.difference(*(re.findall(r"\w+", match.text) for match in mentions))
        wanted = {
            file: set(_users(file, own & unnamed))
            if language_of(file.path)
            else _names_around(workspace, (use for use in uses if posixpath.basename(file.path) in use.text))
            for file, own in wanted.items()
        }
    return NamingTests(tuple(sorted(tried)), frozenset(tests))


def tests_of_callers(workspace: Workspace, names: Iterable[str], tests: Iterable[str]) -> NamingTests:
    """For code that no test names: a few of these files that name its users elsewhere, the rarest first."""
    users = _names_around(workspace, workspace.grep(names, "-w"))
    naming, wanted = defaultdict(set), set(tests)
    for match in (match for match in workspace.grep(users, "-w") if match.path in wanted):
        for name in users.intersection(re.findall(r"[\w$]+", match.text)):
            naming[name].add(match.path)
    found = NamingTests((), frozenset())
    for name in sorted(naming, key=lambda name: (len(naming[name]), name)):
        if len(files := found.files | naming[name]) <= _MAX_FILES:
            found = NamingTests((*found.names, name), files)
    return found


def _names_around(workspace: Workspace, uses: Iterable[Match]) -> set[str]:
    code = [use for use in uses if language_of(use.path) and not is_test(use.path)][:_MAX_USES]
    return {name for use in code for name in _name_at(use.path, workspace.read(use.path), use.line)}


def _changed_names(file: FileChange, has_own_runners: bool) -> Iterator[str]:
    is_parsed, name = language_of(file.path) is not None, posixpath.basename(file.old_path)
    if not is_parsed:
        yield name
    if file.status in ("renamed", "deleted") if is_parsed else has_own_runners:
        yield module_stem(file.old_path) or name
    for hunk in file.hunks if is_parsed else ():
        for text, first, rows in (
            (file.old_text, hunk.old_start, hunk.removed),
            (file.new_text, hunk.new_start, hunk.added),
        ):
            for line, row in enumerate(rows, first):
                yield from _name_at(file.path, text, line) if row.strip() else ()


def _users(file: FileChange, names: set[str]) -> Iterator[str]:
    for line, row in enumerate(split_lines(file.new_text) if names else (), 1):
        if not names.isdisjoint(re.findall(r"\w+", row)):
            yield from _name_at(file.path, file.new_text, line)


def _name_at(path: str, text: str, line: int) -> list[str]:
    """Of the definition or the constant that the line is in. A test calls a constructor by its type."""
    around = (syntax.bare(each.name) for each in syntax.definitions_at(path, text, line))
    if names := [name for name in around if not re.fullmatch(r"__\w+__|constructor", name)]:
        return names[-1:]
    start = next((row for row in split_lines(text)[line - 1 :: -1] if re.match(r"\w", row)), "")
    return re.findall(f"^{_ASSIGNED}", start)
