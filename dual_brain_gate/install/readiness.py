"""Whether a review can work in this repository: the reviewers, the runners, the sandbox, and its tests."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from math import ceil

from dual_brain_gate import llm
from dual_brain_gate.config import PROJECT_CONFIG
from dual_brain_gate.domain.codebase import Diagnosis, Runner, Selection, TestRun
from dual_brain_gate.domain.errors import CannotRunError, GateError, OutOfTimeError, ReviewerError
from dual_brain_gate.domain.phrases import counted, some
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import Reviewer
from dual_brain_gate.domain.settings import Project, ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.install import agents
from dual_brain_gate.languages import all_languages, is_test, runners
from dual_brain_gate.llm import Caller
from dual_brain_gate.llm.authors import Authorship, authorship, same_model, stands_for_any_model, vendor_of
from dual_brain_gate.proof.suite import shows_life, test_files, trouble_of, uncollected
from dual_brain_gate.render.wording import PROGRAM
from dual_brain_gate.triggers import kinds
from dual_brain_gate.workspace import Workspace

_MAX_PROJECTS, _FILES, _SECONDS = 8, 3, 8


def check(workspace: Workspace) -> Iterator[tuple[str, Diagnosis]]:
    projects = _projects(workspace)
    for language in all_languages():
        yield from (("interpreter", each) for each in language.check_interpreters(workspace, list(projects)))
    yield from (("runner", result) for result in _other_runners(workspace, list(projects)))
    with closing(workspace):
        yield "sandbox", _sandbox(workspace)
        yield from (("tests", result) for result in (*_settings(workspace), *_tests(workspace, projects)))


def summary(workspace: Workspace, caller: Caller) -> Iterator[str]:
    """The same checks, as `init` ends with them."""
    if not caller.settings.reviewers:
        yield f"No model is named, so only the built-in checks run. Add one to {PROJECT_CONFIG}."
    for result in check_reviewers(caller, Request(), call=False) if caller.settings.reviewers else ():
        if result.status != "ok":
            label = "Still to do" if result.status == "broken" else "Note"
            yield f"{label}: {result.found} {result.mend}".strip()
    yield from (f"{result.found} {result.mend}".strip() for _, result in check(workspace))


def check_reviewers(caller: Caller, request: Request, call: bool) -> Iterator[Diagnosis]:
    if not caller.settings.reviewers:
        mend = f"Set DUAL_BRAIN_MODEL=PROVIDER/NAME, or put `model: PROVIDER/NAME` in {PROJECT_CONFIG}."
        yield Diagnosis("warning", "No model is named, so only the built-in checks run.", mend)
    caller, note = llm.stand_in(caller)
    yield from [Diagnosis("warning", note)] if note else []
    yield from (_reviewer(caller, spec, authorship(request), call) for spec in caller.settings.reviewers)
    yield from _against_agents(caller)


def _against_agents(caller: Caller) -> Iterator[Diagnosis]:
    names = [spec.model for spec in caller.settings.reviewers]
    for agent in agents.in_use(caller.repo.root):
        vendor = vendor_of(agent)
        if not (vendor and names) or any(vendor_of(name) != vendor for name in names):
            continue
        specific = [name for name in names if not stands_for_any_model(name)]
        if not specific:
            found = f"{agent} writes here, and {names[0]} may run the same model, so its reviews are refused."
            mend = f"Name another vendor's reviewer, or another model, as in cli/{agent}/NAME."
            yield Diagnosis("broken", found, mend)
        elif all(same_model(name, specific[0]) for name in specific) and not caller.settings.author_model:
            found = f"{agent} writes here. Whenever it runs {specific[0]} itself, the review is refused."
            mend = "Add a second reviewer, or set `author_model` to the model it runs."
            yield Diagnosis("warning", found, mend)


def _reviewer(caller: Caller, spec: ReviewerSpec, authors: Authorship, call: bool) -> Diagnosis:
    try:
        if author := llm.author_behind(caller, spec, authors):
            found = f"{spec.model} may not review what {author} wrote."
            if all(llm.author_behind(caller, each, authors) for each in caller.settings.reviewers):
                return Diagnosis("broken", found, "Name another reviewer.")
            return Diagnosis("ok", found)
        reviewer = llm.make_reviewer(caller, spec)
        setup = reviewer.check()
        found = f"{spec.model} {setup.how}."
        if call:
            return Diagnosis("ok", f"{found} {_try_out(reviewer, Deadline(caller.deadline.seconds))}")
    except GateError as error:
        return Diagnosis("broken", error.message, error.hint)
    if seconds := reviewer.passed_over_for:
        found += f" It hung, so hooks pass it over for {ceil(seconds / 60)} min more."
        return Diagnosis("warning", found, f"An answer to `{PROGRAM} doctor --call` ends that.")
    if setup.doubt:
        mend = f"Some servers take any name: `{PROGRAM} doctor --call` tells."
        return Diagnosis("warning", f"{found} {setup.doubt}", mend)
    return Diagnosis("ok", f"{found} Not called: `--call` tries it.")


def _try_out(reviewer: Reviewer, deadline: Deadline) -> str:
    from dual_brain_gate.finders.brains.brief import build_prompt  # pydantic is slow to import
    from dual_brain_gate.finders.brains.replies import Findings, read_answer

    question = "This is a test of the connection: nothing changed. Leave each list empty."
    reply = reviewer.complete(build_prompt("left", [question], Findings), deadline)
    try:
        read_answer(reply.text, Findings)
    except ValueError as problem:
        message = f"{reviewer.name} answered, but its reply is unreadable ({problem})."
        raise ReviewerError(message, "Name a model that follows a JSON schema.") from None
    return f"It answered in {deadline.elapsed:.1f} s."


def _projects(workspace: Workspace) -> dict[Project, list[str]]:
    """Those of the committed source files, each with one file of each kind from each of its folders."""
    sources = (path for path in workspace.files() if not is_test(path) and not kinds.made_by_a_tool(path))
    samples = {(posixpath.dirname(path), posixpath.splitext(path)[1]): path for path in sources}
    found = defaultdict(list)
    for path in samples.values():
        if project := runners.project_of(workspace, path):
            found[project].append(path)
    return dict(sorted(found.items()))


def _other_runners(workspace: Workspace, projects: list[Project]) -> Iterator[Diagnosis]:
    """A missing one is only a warning: the repository may hold code that this user never touches."""
    folders = defaultdict(list)
    for project in projects:
        if (language := runners.language_for(project)) and language.has_interpreter:
            continue
        try:
            result = Diagnosis("ok", f"Found {runners.make_runner(workspace, project).name} for")
        except CannotRunError as error:
            result = Diagnosis("warning", f"{error.message} No finding can be proven in", error.hint)
        folders[result].append("the top folder" if project.path == "." else project.path)
    for result, names in folders.items():
        yield result._replace(found=f"{result.found} {some(names)}.")


def _sandbox(workspace: Workspace) -> Diagnosis:
    try:
        name = workspace.bench.sandbox().name
    except CannotRunError as error:
        is_needed = workspace.settings.fail_on != "high"
        return Diagnosis("broken" if is_needed else "warning", error.message, error.hint)
    if name == "off":
        found = "The sandbox is off: tests that a model wrote run with your own rights."
        mend = "Remove `sandbox: off` from your user config, or unset DUAL_BRAIN_SANDBOX."
        return Diagnosis("warning", found, mend)
    return Diagnosis("ok", f"{name} confines the tests.")


def _settings(workspace: Workspace) -> Iterator[Diagnosis]:
    if unset := [name for name in workspace.settings.test_env_pass if name not in os.environ]:
        found = f"`test_env_pass` names {some(unset)}, but no such variable is set."
        yield Diagnosis("warning", found, "Export it.")
    for pattern in workspace.settings.test_files:
        if not any(workspace.untracked(root, pattern) for root in workspace.working_trees):
            found = f"`test_files` names {pattern}, but there is no such untracked file."
            yield Diagnosis("warning", found, "Give its path from the repository's root.")


def _tests(workspace: Workspace, projects: dict[Project, list[str]]) -> list[Diagnosis]:
    """Broken only where no project's tests run. A missing runner or sandbox has been named already."""
    results: list[Diagnosis] = []
    largest = sorted(projects, key=lambda project: -len(projects[project]))
    for project in largest[:_MAX_PROJECTS]:
        try:
            workspace.bench.sandbox()
            runner = workspace.bench.runner_for(projects[project][0])
        except CannotRunError:
            continue
        try:
            results += _trial(workspace, runner, projects[project]) if runner else ()
        except (CannotRunError, OutOfTimeError) as error:
            results.append(Diagnosis("broken", error.message, error.hint))
    if any(result.status == "ok" for result in results):
        results = [each._replace(status="warning") if each.status == "broken" else each for each in results]
    if left := [project.path for project in largest[_MAX_PROJECTS:]]:
        results.append(Diagnosis("ok", f"Not tried, being the smallest projects: {some(left)}."))
    return list(dict.fromkeys(results))


def _trial(workspace: Workspace, runner: Runner, sources: list[str]) -> list[Diagnosis]:
    """A few files, since one test that needs no database says nothing of those that do."""
    tree = workspace.change.new_tree
    found = list(islice(test_files(workspace, runner, sources[:20], tree), 100))
    if not (files := tuple(found[:: -(-len(found) // _FILES) or 1])):
        foreign = uncollected(workspace, runner)
        return [Diagnosis("warning", foreign.cause, foreign.remedy)] if foreign else []
    run, late = _run_each(workspace, runner, files)
    passed = [result for result in run.results if result.outcome == "passed"]
    lacking = tuple(r for r in run.results if r.outcome == "environment" or (r.failed and not r.name))
    where = f"{runner.name} in the sandbox"
    passes = f" passed {counted(len(passed), 'test')}, but" if passed else ""
    if late and not lacking:
        mend = "If it needs a server, give it a `test_` setting. If it is that slow, raise `test_budget`."
        return [Diagnosis("warning", f"{where}{passes} gave no result for {some(late)} in time.", mend)]
    if run.finished and all(result.outcome == "skipped" for result in run.results):
        mend = "If they skip themselves for want of a variable or a server, give it with a `test_` setting."
        return [Diagnosis("warning", f"{where} ran no test of {some(files)}.", mend)] if run.results else []
    if not lacking and shows_life(run.results):
        said = f"{where} passed {counted(len(passed), 'test')} of {some(files)}."
        if not (failed := [result.id for result in run.results if result.failed]):
            return [Diagnosis("ok", said)]
        mend = "If that passes outside the gate, it lacks something that a `test_` setting can give."
        return [Diagnosis("warning", f"{said} Failed: {some(failed)}.", mend)]
    trouble = trouble_of(run._replace(results=lacking or run.results), files[0])
    cause = f"{where}{passes} cannot run {trouble.id}: {trouble.message}"
    return [Diagnosis("warning" if passed else "broken", cause, workspace.bench.diagnoser.remedy(trouble))]


def _run_each(workspace: Workspace, runner: Runner, files: tuple[str, ...]) -> tuple[TestRun, list[str]]:
    """And the files that were too slow. One that got no turn runs alone; the first may need a cold build."""
    bench, tree, late = workspace.bench, workspace.change.new_tree, []
    run = bench.run(runner, Selection(files), tree, seconds=_SECONDS)
    for path in files if run.timed_out else ():
        if all(result.path != path for result in run.results):
            is_cold = path == files[0] and not run.results
            alone = bench.run(runner, Selection((path,)), tree, seconds=None if is_cold else _SECONDS)
            run = run._replace(results=run.results + alone.results, output=alone.output)
            if alone.timed_out and not alone.results:
                late.append(path)
    return run, late
