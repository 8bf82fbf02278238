"""Reading what Cargo and a Rust test program print."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.codebase import Outcome, TestResult
from dual_brain_gate.languages.runners import reading

_TEST = re.compile(r"^test (\S+)(?: - should panic)? \.\.\. ", re.MULTILINE)
_PANIC = re.compile(r"^thread .*? panicked at (?:'[\s\S]*?', )?(.+?):(\d+):\d+:?\n", re.MULTILINE)
_NOT_INSTALLED = re.compile(
    r"offline|no matching package|failed to (download|load source|select a version|unpack)"
    r"|linker .* not found"
    r"|requires rustc|lock file version|feature `.*` is required|failed to run custom build command"
)


class BuildError(NamedTuple):
    path: str  # from the workspace's root
    line: int
    text: str


def messages(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        try:
            if line.startswith("{"):
                yield json.loads(line)
        except ValueError:
            continue


def build_errors(output: str) -> list[BuildError]:
    said = (each["message"] for each in messages(output) if each.get("reason") == "compiler-message")
    return [
        BuildError(span["file_name"], span["line_start"], error["rendered"])
        for error in said
        for span in [span for span in error["spans"] if span["is_primary"]][:1]
        if error["level"] == "error"
    ]


def unbuilt(path: str, output: str) -> TestResult:
    own = "\n".join(line for line in output.split("\n") if not line.startswith("{"))
    errors = "".join(error.text for error in build_errors(output)[:3])
    text = errors or own[max(0, own.find("error")) :]
    lacks = not errors and (_NOT_INSTALLED.search(own) or reading.is_denied(own))
    return TestResult(path, "", "environment" if lacks else "broken", reading.first_line(text), text)


def verdicts(output: str, timed_out: bool) -> Iterator[tuple[str, str, str]]:
    """Name, last word and output of each test. One thread runs them, so their output does not mix."""
    pieces = _TEST.split(re.split(r"\n(?:failures:\n|test result: )", output)[0])
    for name, said in zip(pieces[1::2], pieces[2::2], strict=True):
        if ending := re.search(r"(ok|FAILED)\s*\Z|\A(ignored)\b", said):
            yield name, ending[1] or ending[2], said[: ending.start()]
        elif not timed_out:
            yield name, "aborted" if re.search(r"overflowed its stack|aborting", said) else "exited", said


def failure(
    result: TestResult, said: str, root: Path, workspace: Path, is_test_code: Callable[[str, int], bool]
) -> TestResult:
    """`assertion` stands for any panic in the test's own code; the caller may know better."""
    panic = _PANIC.search(said)
    text = re.split(r"\nstack backtrace:|\nnote: run with", said[panic.end() if panic else 0 :])[0].strip()
    places = [(panic[1], panic[2])] if panic else []
    places += re.findall(r"^\s+at (.+?):(\d+):\d+$", said, re.MULTILINE)
    trace = "\n".join(f"{posixpath.normpath(workspace / path)}:{line}" for path, line in places)
    frames = [frame for frame in reading.frames_in(root, trace) if (root / frame[0]).is_file()]
    raised_in, raised_at = reading.first_in_project(f for f in frames if not is_test_code(*f))
    outcome: Outcome = "crash" if raised_in else "assertion"
    if reading.is_denied(text):
        outcome = "environment"
    text = re.sub(r"^(thread '.*') \(\d+\)", r"\1", text) or "The test did not panic, though it should."
    shown = "\n".join([text, *(f"    at {path}:{line}" for path, line in list(dict.fromkeys(frames))[:6])])
    message = " ".join(text.split())[:300]
    return result._replace(
        outcome=outcome, message=message, output=shown, raised_in=raised_in, raised_at=raised_at
    )
