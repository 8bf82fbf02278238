"""Whether findings can be proven in this repository: its runners, the sandbox, and its own tests."""

import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import all_languages, is_test, runners
from dual_brain_gate.sandbox import open_sandbox
from dual_brain_gate.triggers import kinds
from dual_brain_gate.workspace import Workspace


class Result(NamedTuple):
    status: Literal["ok", "warning", "broken"]
    found: str
    mend: str = ""


def check(workspace: Workspace) -> Iterator[tuple[str, Result]]:
    projects = _projects(workspace)
    for language in all_languages():
        yield from (
            ("interpreter", Result(*each)) for each in language.check_interpreters(workspace, projects)
        )
    yield from (("runner", result) for result in _other_runners(workspace, projects))
    yield "sandbox", _sandbox(workspace)


def summary(workspace: Workspace) -> Iterator[str]:
    """The same check, as `init` ends with it."""
    for _, result in check(workspace):
        yield f"{result.found} {result.mend}".strip()


def _projects(workspace: Workspace) -> list[Project]:
    """Those of the committed source files. One file of each kind stands for its folder."""
    listing = workspace.repo.listing(workspace.change.new_tree)
    samples = {(posixpath.dirname(path), posixpath.splitext(path)[1]): path for path in listing}
    own = (path for path in samples.values() if not is_test(path) and not kinds.made_by_a_tool(path))
    return sorted({project for path in own if (project := runners.project_of(workspace, path))})


def _other_runners(workspace: Workspace, projects: list[Project]) -> Iterator[Result]:
    """A missing one is only a warning: the repository may hold code that this user never touches."""
    folders = defaultdict(list)
    for project in projects:
        if (language := runners.language_for(project)) and language.has_interpreter:
            continue
        try:
            result = Result("ok", f"Found {runners.make_runner(workspace, project).name} for")
        except CannotRunError as error:
            result = Result("warning", f"{error.message} No finding can be proven in", error.hint)
        folders[result].append("the top folder" if project.path == "." else project.path)
    for result, names in folders.items():
        yield result._replace(found=f"{result.found} {some(names)}.")


def _sandbox(workspace: Workspace) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            name = open_sandbox(workspace.settings, Path(scratch).resolve()).name
        except CannotRunError as error:
            found = error.message.replace("no test was run", "no finding can be proven")
            return Result("warning" if workspace.settings.fail_on == "high" else "broken", found, error.hint)
    if name == "off":
        found = "The sandbox is off: tests that a model wrote run with your own rights."
        return Result(
            "warning", found, "Remove `sandbox: off` from your user config, or unset DUAL_BRAIN_SANDBOX."
        )
    return Result("ok", f"{name} confines the tests.")
