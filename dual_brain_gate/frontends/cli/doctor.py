"""Check the config, hook, reviewers, interpreter, test runners and sandbox, and say how to mend each.

No model is asked without --call. Exit codes: 0 the gate can work; 1 something is broken.
"""

import argparse
import json
import posixpath
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import Literal, NamedTuple

from dual_brain_gate import config, llm
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import CannotRunError, GateError, ReviewerError
from dual_brain_gate.domain.phrases import counted, some
from dual_brain_gate.domain.report import SCHEMA, Request
from dual_brain_gate.domain.reviewer import Reviewer
from dual_brain_gate.domain.settings import Project, ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.frontends.cli import _options
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import probe
from dual_brain_gate.languages import runners
from dual_brain_gate.languages.runners.interpreter import find_interpreter
from dual_brain_gate.languages.runners.projects import prefix_of
from dual_brain_gate.llm.authors import authorship
from dual_brain_gate.llm.caller import Caller
from dual_brain_gate.render import terminal
from dual_brain_gate.render.text import Line
from dual_brain_gate.render.wording import PROGRAM, printable
from dual_brain_gate.sandbox import open_sandbox
from dual_brain_gate.triggers import kinds
from dual_brain_gate.workspace import Workspace

_STYLES = {"ok": "green", "warning": "bold yellow", "broken": "bold red"}


class Result(NamedTuple):
    status: Literal["ok", "warning", "broken"]
    found: str
    mend: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help="check this reviewer in place of the configured ones")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it")
    add("--author-model", metavar="NAME", help="the model that writes your changes")
    add("--call", action="store_true", help="ask each reviewer one short question, which may be billed")
    add("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    results = [("hook", Result(*each)) for each in probe.check_hooks(repo)]
    try:
        session = Session.without_change(repo, _options.options_from(args))
    except GateError as error:
        mend = f"{error.hint} Then run `doctor` again: the other checks need the config."
        results.insert(0, ("config", Result("broken", error.message, mend)))
    else:
        workspace = session.workspace
        results[:0] = [("config", result) for result in _config(repo, session.warnings)]
        results += [("reviewer", result) for result in _reviewers(session.caller, session.request, args.call)]
        projects = _projects(workspace)
        results += [("interpreter", result) for result in _interpreters(workspace, projects)]
        results += [("runner", result) for result in _other_runners(workspace, projects)]
        results.append(("sandbox", _sandbox(workspace)))
    if args.format == "json":
        checks = [{"check": name, **result._asdict()} for name, result in results]
        print(json.dumps({"schema": SCHEMA, "checks": checks}, indent=2))
    else:
        terminal.show(list(_lines(results)))
    return int(any(result.status == "broken" for _, result in results))


def _lines(results: list[tuple[str, Result]]) -> Iterator[Line]:
    for name, result in results:
        yield (
            (f"{result.status:<8}", _STYLES[result.status]),
            (f"{name:<12}", "bold"),
            (printable(result.found), ""),
        )
        if result.mend:
            yield ((" " * 20 + printable(result.mend), "dim"),)
    statuses = [result.status for _, result in results]
    tally = f"{statuses.count('broken')} broken, {counted(statuses.count('warning'), 'warning')}."
    yield (f"{PROGRAM}: ", "dim"), ("all is well." if set(statuses) == {"ok"} else tally, "")


def _config(repo: Repository, warnings: tuple[str, ...]) -> Iterator[Result]:
    files = {str(config.user_config_path()): config.user_config_path()}
    files[config.PROJECT_CONFIG] = repo.root / config.PROJECT_CONFIG
    read = " and ".join(name for name, path in files.items() if path.is_file())
    yield Result("ok", f"Read {read}." if read else "There is no config file, so the defaults hold.")
    yield from (Result("warning", warning) for warning in warnings)


def _reviewers(caller: Caller, request: Request, call: bool) -> Iterator[Result]:
    if not caller.settings.reviewers:
        mend = (
            f"Set DUAL_BRAIN_MODEL=PROVIDER/NAME, or put `model: PROVIDER/NAME` in {config.PROJECT_CONFIG}."
        )
        yield Result("warning", "No model is named, so only the built-in checks run.", mend)
    authors = authorship(request)
    all_wrote_it = all(authors.could_be(spec.model) for spec in caller.settings.reviewers)
    for spec in caller.settings.reviewers:
        if author := authors.could_be(spec.model):
            found = f"{spec.model} may not review what {author} wrote."
            yield Result("broken", found, "Name another reviewer.") if all_wrote_it else Result("ok", found)
        else:
            yield _reviewer(caller, spec, call)


def _reviewer(caller: Caller, spec: ReviewerSpec, call: bool) -> Result:
    try:
        reviewer = llm.make_reviewer(caller, spec)
        found = f"{spec.model} {reviewer.check()}."
        if call:
            return Result("ok", f"{found} {_try_out(reviewer, Deadline(caller.deadline.seconds))}")
    except GateError as error:
        return Result("broken", error.message, error.hint)
    if seconds := reviewer.passed_over_for:
        found += f" It hung, so hooks pass it over for {ceil(seconds / 60)} min more."
        return Result("warning", found, f"An answer to `{PROGRAM} doctor --call` ends that.")
    return Result("ok", f"{found} Not called: `--call` tries it.")


def _try_out(reviewer: Reviewer, deadline: Deadline) -> str:
    from dual_brain_gate.finders.brains.brief import build_prompt  # pydantic is slow to import
    from dual_brain_gate.finders.brains.replies import Findings, read_answer

    prompt = build_prompt(
        "left", ["This is a test of the connection: nothing changed. Leave each list empty."], Findings
    )
    reply = reviewer.complete(prompt, deadline)
    try:
        read_answer(reply.text, Findings)
    except ValueError as problem:
        message = f"{reviewer.name} answered, but its reply is unreadable ({problem})."
        raise ReviewerError(message, "Name a model that follows a JSON schema.") from None
    return f"It answered in {deadline.elapsed:.1f} s."


def _projects(workspace: Workspace) -> list[Project]:
    """Those of the committed source files. One file of each kind stands for its folder."""
    listing = workspace.repo.listing(workspace.change.new_tree)
    samples = {(posixpath.dirname(path), posixpath.splitext(path)[1]): path for path in listing}
    own = (path for path in samples.values() if not paths.is_test(path) and not kinds.made_by_a_tool(path))
    return sorted({project for path in own if (project := runners.project_of(workspace, path))})


def _interpreters(workspace: Workspace, found: list[Project]) -> Iterator[Result]:
    named = [
        project for project in workspace.settings.projects if project.python or project.runner == "python"
    ]
    projects = named + [project for project in found if project.runner == "python"]
    is_other_language = found and not projects and not workspace.settings.python
    if not is_other_language:
        yield from dict.fromkeys(_interpreter(workspace, project) for project in projects or [Project()])


def _interpreter(workspace: Workspace, project: Project) -> Result:
    try:
        python = find_interpreter(workspace, project.path, project.python or workspace.settings.python)
    except CannotRunError as error:
        return Result("broken", error.message, error.hint)
    found = f"{python.executable} (Python {python.version[0]}.{python.version[1]})"
    if python.has("pytest"):
        return Result("ok", f"{found} runs Python tests with pytest.")
    if workspace.repo.grep(
        workspace.change.new_tree, ["import pytest"], globs=[f"{prefix_of(project.path)}*.py"]
    ):
        mend = "Install the project's test dependencies there, or name another with `python:` in the config."
        return Result("warning", f"{found} lacks pytest, which the project's tests import.", mend)
    return Result("ok", f"{found} runs Python tests with unittest.")


def _other_runners(workspace: Workspace, projects: list[Project]) -> Iterator[Result]:
    """A missing one is only a warning: the repository may hold code that this user never touches."""
    folders = defaultdict(list)
    for project in projects:
        if project.runner == "python":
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
