"""Printing a report in the form that was asked for, and the exit code that goes with it."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from dual_brain_gate.domain.decision import Decision
from dual_brain_gate.domain.report import SCHEMA, Report
from dual_brain_gate.domain.schema import encode
from dual_brain_gate.render import terminal, text
from dual_brain_gate.render.wording import PROGRAM, printable

if TYPE_CHECKING:
    import argparse

    from dual_brain_gate.domain.reviewer import Prompt

_EXIT_CODES = {"blocked": 1, "not_reviewed": 3}


def add_format_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "markdown", "json", "sarif"), default="text")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add_format_option(parser)
    parser.add_argument("--out", metavar="DIR", type=Path, help="also write the report, patch and tests here")
    parser.add_argument("--dry-run", action="store_true", help="print what would be sent, and send nothing")


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_report(report: Report, form: str, dismissed: bool = False) -> None:
    if form == "text":
        layout = text.Layout(program_name() if report.findings or report.again else PROGRAM, terminal.width())
        terminal.show(layout.report(report, dismissed), colour=report.status not in ("skipped", "pending"))
        return
    if form == "markdown":
        from dual_brain_gate.render import markdown

        print(markdown.render(report), end="")
    elif form == "sarif":
        from dual_brain_gate.render import sarif

        print(json.dumps(sarif.render(report), indent=2))
    else:
        print(json.dumps(report.to_json(), indent=2))
    for failure in report.failures:
        print(printable(f"{PROGRAM}: WARNING, NOT REVIEWED: {failure}"), file=sys.stderr)


def print_late(commit: str, report: Report, stream: TextIO) -> None:
    with redirect_stdout(stream):
        terminal.show(text.Layout(program_name(), terminal.width()).late(commit, report))


def print_prompts(decision: Decision, prompts: Sequence[Prompt], as_json: bool) -> int:
    """For `--dry-run`."""
    if as_json:
        listed = [{"reply": p.schema_name, "system": p.system, "user": p.user} for p in prompts]
        print(json.dumps({"schema": SCHEMA, "decision": encode(decision), "prompts": listed}, indent=2))
        return 0
    blocks = [f"{decision.action} ({decision.rule}): {decision.reason}"]
    for number, prompt in enumerate(prompts, 1):
        heading = f"=== call {number} ({prompt.schema_name})"
        blocks += [f"{heading}, system ===", prompt.system, f"{heading}, user ===", prompt.user]
    later = " In a real run, the right brain's questions and lookups are added to the call that follows it."
    print(printable("\n\n".join([*blocks, "Nothing was sent." + later * (len(prompts) > 1)])))
    return 0


def exit_code(report: Report, tolerate_errors: bool = False) -> int:
    return 0 if tolerate_errors and report.status == "not_reviewed" else _EXIT_CODES.get(report.status, 0)


def program_name() -> str:
    """What the reader can type. pre-commit installs the gate where the user's own shell does not look."""
    from shlex import quote
    from shutil import which

    folders = os.get_exec_path()
    is_cached = bool(os.environ.get("PRE_COMMIT")) and os.environ.get("VIRTUAL_ENV") == sys.prefix
    if which(PROGRAM, path=os.pathsep.join(folders[is_cached:])):
        return PROGRAM
    if is_cached:
        from dual_brain_gate.git.repository import Repository
        from dual_brain_gate.install import launcher

        with suppress(OSError):
            return launcher.typeable(Repository())
    script = which(PROGRAM, path=os.path.dirname(sys.executable))
    return quote(script) if script else f"{quote(sys.executable)} -m dual_brain_gate"
