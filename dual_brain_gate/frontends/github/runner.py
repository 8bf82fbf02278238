"""Speaking to the Actions runner: the log, annotations, the summary and outputs."""

import io
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Literal, NamedTuple

from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.domain.report import Report
from dual_brain_gate.render import markdown, wording

_MAX_OF_A_LEVEL = 10
_MESSAGE_LENGTH = 4000


class Annotation(NamedTuple):
    level: Literal["error", "warning", "notice"]
    message: str
    title: str = wording.PROGRAM
    file: str = ""
    line: int = 0


def inert(text: str) -> str:
    """The runner obeys `::` at the start of a line and `##[` anywhere, on either stream.

    `stop-commands` would not do: the two streams reach the runner in no fixed order.
    """
    text = wording.printable(text).replace("##[", "## [")
    return "\n".join(re.sub(r"^([^!-~]*):([^!-~]*:)", r"\1: \2", line) for line in text.split("\n"))


@contextmanager
def inert_output(is_json: bool) -> Iterator[None]:
    out, err = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        printed = out.getvalue()
        print(inert(printed.replace("##[", "##\\u005b") if is_json else printed), end="", flush=True)
        print(inert(err.getvalue()), end="", file=sys.stderr)


def of_findings(report: Report) -> Iterator[Annotation]:
    for finding in sorted(report.shown, key=lambda finding: not finding.blocking):
        reason = finding.ruling.why if finding.ruling else ""
        sentences = (reason, finding.claim.detail or finding.title, wording.proof(finding.proof), finding.why)
        yield Annotation(
            "error" if finding.blocking else "notice" if finding.section == "suggested" else "warning",
            "\n".join(filter(None, sentences)),
            f"{finding.title[:200]} [{finding.id}]",
            finding.place.path,
            finding.place.line,
        )


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except GateError as error:
        write_summary(f"# Complement Report\n\n**Nothing was reviewed.** {markdown.escape(str(error))}\n")
        set_outputs({"status": "error"})
        annotate([Annotation("error", str(error))])
        error.message, error.hint = inert(error.message), inert(error.hint)
        raise


def annotate(annotations: Iterable[Annotation]) -> None:
    """On stderr, which leaves stdout to `--format`. GitHub drops all but the first ten of a level."""
    used: Counter[str] = Counter()
    for level, message, title, file, line in annotations:
        used[level] += 1
        if used[level] <= _MAX_OF_A_LEVEL:
            named = {"title": title, "file": file, "line": str(line or "")}
            properties = ",".join(f"{key}={_encoded(text, ':,')}" for key, text in named.items() if text)
            print(f"::{level} {properties}::{_encoded(message[:_MESSAGE_LENGTH])}", file=sys.stderr)


def write_summary(text: str) -> None:
    _append("GITHUB_STEP_SUMMARY", text)


def set_outputs(outputs: Mapping[str, str]) -> None:
    end = os.urandom(16).hex()
    rows = (f"{k}<<{end}\n{v}\n{end}\n" if "\n" in v else f"{k}={v}\n" for k, v in outputs.items())
    _append("GITHUB_OUTPUT", "".join(rows))


def _append(variable: str, text: str) -> None:
    if not (path := os.environ.get(variable)):
        return
    try:
        with open(path, "a", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
    except OSError as error:
        annotate([Annotation("warning", f"Cannot write to {variable} ({error}).")])


def _encoded(text: str, also: str = "") -> str:
    return re.sub(f"[%\n{also}]", lambda found: f"%{ord(found[0]):02X}", inert(text))
