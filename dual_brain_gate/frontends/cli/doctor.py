"""Check the config, hook, reviewers, interpreter, test runners and sandbox, and say how to mend each.

No model is asked without --call. Exit codes: 0 the gate can work; 1 something is broken.
"""

import argparse
import json
from collections.abc import Iterator
from math import ceil
from typing import Literal, NamedTuple

from dual_brain_gate import config, llm
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.errors import GateError, ReviewerError
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import SCHEMA, Request
from dual_brain_gate.domain.reviewer import Reviewer
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.frontends.cli import _options
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import probe, readiness
from dual_brain_gate.llm.authors import authorship
from dual_brain_gate.llm.caller import Caller
from dual_brain_gate.render import terminal
from dual_brain_gate.render.text import Line
from dual_brain_gate.render.wording import PROGRAM, printable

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
        results[:0] = [("config", result) for result in _config(repo, session.warnings)]
        results += [("reviewer", result) for result in _reviewers(session.caller, session.request, args.call)]
        results += [(name, Result(*each)) for name, each in readiness.check(session.workspace)]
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
