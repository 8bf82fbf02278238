"""Check the config, hook, reviewers, interpreter, test runners and sandbox, and say how to mend each.

No model is asked without --call. Exit codes: 0 the gate can work; 1 something is broken.
"""

import argparse
import json
from collections.abc import Iterator

from dual_brain_gate import config
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.codebase import Diagnosis
from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.frontends.cli import _options, _reviewer_checks
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import probe, readiness
from dual_brain_gate.render import terminal
from dual_brain_gate.render.text import Line
from dual_brain_gate.render.wording import PROGRAM, printable

_STYLES = {"ok": "green", "warning": "bold yellow", "broken": "bold red"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help="check this reviewer in place of the configured ones")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it")
    add("--author-model", metavar="NAME", help="the model that writes your changes")
    add("--call", action="store_true", help="ask each reviewer one short question, which may be billed")
    add("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    results = [("hook", each) for each in probe.check_hooks(repo)]
    try:
        session = Session.without_change(repo, _options.options_from(args))
    except GateError as error:
        mend = f"{error.hint} Then run `doctor` again: the other checks need the config."
        results.insert(0, ("config", Diagnosis("broken", error.message, mend)))
    else:
        results[:0] = [("config", result) for result in _config(repo, session.warnings)]
        results += [
            ("reviewer", each) for each in _reviewer_checks.check(session.caller, session.request, args.call)
        ]
        results += readiness.check(session.workspace)
    if args.format == "json":
        checks = [{"check": name, **result._asdict()} for name, result in results]
        print(json.dumps({"schema": SCHEMA, "checks": checks}, indent=2))
    else:
        terminal.show(list(_lines(results)))
    return int(any(result.status == "broken" for _, result in results))


def _lines(results: list[tuple[str, Diagnosis]]) -> Iterator[Line]:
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


def _config(repo: Repository, warnings: tuple[str, ...]) -> Iterator[Diagnosis]:
    files = {str(config.user_config_path()): config.user_config_path()}
    files[config.PROJECT_CONFIG] = repo.root / config.PROJECT_CONFIG
    read = " and ".join(name for name, path in files.items() if path.is_file())
    yield Diagnosis("ok", f"Read {read}." if read else "There is no config file, so the defaults hold.")
    yield from (Diagnosis("warning", warning) for warning in warnings)
