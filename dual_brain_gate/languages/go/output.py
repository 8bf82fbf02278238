"""Reading what a Go test program prints under `-test.v`."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from dual_brain_gate.domain.codebase import Outcome, TestResult
from dual_brain_gate.languages.runners import reading

_TURN = re.compile(r"=== (?:RUN|CONT|NAME) +(\S*)")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(([\d.]+)s\)")
_PANIC = re.compile(r"^(panic|fatal error): .*", re.MULTILINE)
_NOT_INSTALLED = re.compile(
    r"GOPROXY=off|no required module provides package|missing go\.sum entry|requires go >="
    r"|toolchain not available|invalid GOTOOLCHAIN|replacement directory|\(replaced by [./]"
    r"|updates to go\.mod needed|inconsistent vendoring|cannot find module providing|C compiler .* not found"
    r"|pattern \S+: no matching files found"  # what `go:embed` names is often built, and ignored by git
)


def read_results(output: str, file_of: Mapping[str, str], root: Path) -> list[TestResult]:
    """One result a top-level test; `file_of` gives each one's file."""
    panic = _PANIC.search(output)
    said: dict[str, list[str]] = defaultdict(list)
    verdicts: dict[str, tuple[str, float]] = {}
    current = ""
    for line in output[: panic.start() if panic else None].split("\n"):
        if turn := _TURN.search(line):
            current = turn[1].partition("/")[0]
        elif verdict := _VERDICT.search(line):
            current = verdict[2].partition("/")[0]
            if verdict[2] == current:
                verdicts[current] = (verdict[1], float(verdict[3]))
            elif verdict[1] == "FAIL":
                said[current].append(line)
        elif line not in ("PASS", "FAIL") and not line.startswith(("=== PAUSE", "coverage: ")):
            said[current].append(line)
    results = {}
    for name, (word, seconds) in verdicts.items():
        if name in file_of:
            result = TestResult(file_of[name], name, "passed", seconds=seconds, definition=name)
            results[name] = _judged(result, word, "\n".join(said[name]))
    if panic and current in file_of and verdicts.get(current, ("FAIL",))[0] == "FAIL":
        results[current] = panicked(file_of[current], current, output, root)
    return list(results.values())


def panicked(path: str, name: str, output: str, root: Path) -> TestResult:
    trace = output[found.start() :] if (found := _PANIC.search(output)) else output
    # Only the goroutine that panicked, which is listed first.
    head, _, stacks = trace.partition("\ngoroutine ")
    frames = reading.frames_in(root, stacks.partition("\n\n")[0])
    raised_in, raised_at = reading.first_in_project(frames)
    message = re.sub(r" \[recovered.*", "", reading.first_line(head))
    outcome: Outcome = (
        "environment" if reading.is_denied(head) else "crash" if raised_in and name else "broken"
    )
    shown = "\n".join([message, *(f"    at {file}:{line}" for file, line in frames[:10])])
    result = TestResult(path, name, outcome, message, shown, definition=name)
    return result._replace(raised_in=raised_in, raised_at=raised_at)


def unbuilt(path: str, output: str, root: Path) -> TestResult:
    lines = [line for line in output.split("\n") if not re.match(r"# |FAIL\b|go: downloading|$", line)]
    outcome: Outcome = "environment" if _NOT_INSTALLED.search(output) else "broken"
    text = "\n".join(lines)
    named = re.findall(r"(?m)^(\S.*?\.go):(\d+):", text)
    places = (((root / path).parent / file, int(line)) for file, line in named)
    return reading.compile_error(TestResult(path, "", outcome, reading.first_line(text), text), places, root)


def _judged(result: TestResult, word: str, said: str) -> TestResult:
    if word != "FAIL":
        return result._replace(outcome="passed" if word == "PASS" else "skipped")
    outcome: Outcome = "environment" if reading.is_denied(said) else "assertion"
    return result._replace(outcome=outcome, message=" ".join(said.split())[:300], output=said)
