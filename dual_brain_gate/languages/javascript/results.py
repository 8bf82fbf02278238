"""From the harness's records to results: what kind of failure each one is."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.codebase import TestResult
from dual_brain_gate.domain.phrases import uncoloured
from dual_brain_gate.languages.javascript.yarn import without_virtual_paths
from dual_brain_gate.languages.runners import reading

# A package, as opposed to a relative path or an alias; or a workspace package that has to be built first.
_NOT_INSTALLED = re.compile(
    r"(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)) ['\"]?"
    r"(?:(?:@[\w.-]+/)?\w[\w.-]*['\"/ ]|\S*/node_modules/)"
    r"|Failed to resolve entry for package|Unknown file extension|ERR_NO_TYPESCRIPT"
    r"|tried to access \S+( \(a peer dependency\)|,) but|Required (unplugged )?package missing from disk"
)
_NOT_COMPILED = re.compile(r"SyntaxError|Transform failed|\bTS\d+:")
# Such as `src/cart.ts:3`, or Babel's `/src/cart.js: Unexpected token (3:4)`; not a frame of the stack.
_PLACE = re.compile(r"(?m)^(?!\s+at ).*?([^\s:\[]+\.[cm]?[jt]sx?)(?::|: .* \()(\d+)")


class Error(NamedTuple):
    name: str
    message: str
    stack: str = ""
    code: str = ""


class Record(NamedTuple):
    """A test's result or, without a status, what was watched of it."""

    file: str = ""
    titles: tuple[str, ...] = ()
    status: str = ""
    errors: tuple[Error, ...] = ()
    seconds: float = 0.0
    watched: str = ""
    ran_project: bool = False


def read(text: str, root: Path, traced: bool) -> tuple[list[TestResult], bool]:
    """And whether the framework finished."""
    records, finished = reading.records(without_virtual_paths(text), partial(schema.decode, Record))
    results = []
    for record in (each for each in records if Path(each.file).is_relative_to(root)):
        name = " > ".join(record.titles)
        result = TestResult(
            Path(record.file).relative_to(root).as_posix(),
            name,
            "passed" if record.status == "passed" else "skipped",
            seconds=record.seconds,
            definition=record.titles[-1] if record.titles else "",
            ran_project=not traced or _ran_project(name, records),
        )
        if record.status == "failed":
            result = _with_compile_error(_failure(result, record.errors, root), root)
        results.append(result)
    return list(reading.with_distinct_names(results)), finished


def unloaded(path: str, output: str, root: Path) -> TestResult:
    """A file that failed before any reporter could speak; Node prints the error and its stack."""
    found = re.search(r"^ ?(\w*Error)(?: \[\w+\])?(?:\[.*\])?: (.*)", output, re.MULTILINE)
    error = Error(found[1], found[2]) if found else Error("Error", reading.first_line(output))
    shown = _without_noise(without_virtual_paths(output).partition("\nNode.js v")[0], root)
    result = _failure(TestResult(path, "", "broken"), (error,), root)
    return _with_compile_error(result._replace(output=shown), root)


def _with_compile_error(result: TestResult, root: Path) -> TestResult:
    if result.name or not _NOT_COMPILED.search(result.output):
        return result
    # A compiler names a file from its project's folder, which is one of those above the test.
    folders = (root / result.path).parents
    places = ((folder / file, int(n)) for file, n in _PLACE.findall(result.output) for folder in folders)
    return reading.compile_error(result, places, root)


def _ran_project(name: str, records: list[Record]) -> bool:
    """Frameworks give a hook the test's own title, or all its titles joined."""
    words = f" {name.replace(' > ', ' ')}"
    fitting = [r for r in records if not r.status and words.endswith(f" {r.watched.replace(' > ', ' ')}")]
    longest = max((len(record.watched) for record in fitting), default=0)
    return bool(fitting) and all(record.ran_project for record in fitting if len(record.watched) == longest)


def _failure(result: TestResult, errors: tuple[Error, ...], root: Path) -> TestResult:
    error = errors[0] if errors else Error("Error", "The test failed without an error.")
    places = [reading.first_in_project(reading.frames_in(root, each.stack)) for each in (error, *errors)]
    raised_in, raised_at = next((place for place in places if place[0]), ("", 0))
    messages = "\n".join(f"{each.message} {each.code}" for each in errors)
    is_assertion = error.code == "ERR_ASSERTION" or "AssertionError" in error.name
    is_lacking = reading.is_denied(messages) or bool(_NOT_INSTALLED.search(messages))
    result = reading.failure(result, places[0], is_assertion=is_assertion, is_lacking=is_lacking)
    return result._replace(
        message=f"{error.name}: {' '.join(error.message.split())}"[:300],
        output="\nCaused by ".join(_shown(each, root) for each in errors),
        raised_in=raised_in,
        raised_at=raised_at,
    )


def _shown(error: Error, root: Path) -> str:
    frames = "\n".join(re.findall(r"^\s+at .*", error.stack, re.MULTILINE))
    return _without_noise(f"{error.name}: {error.message.strip()}\n{frames}", root)


def _without_noise(text: str, root: Path) -> str:
    """Only the stack frames that lie in the snapshot, and no colours."""
    lines = uncoloured(text).replace("file://", "").split("\n")
    own = re.compile(rf"(?!\s+at )|.*{re.escape(str(root))}/(?!.*(node_modules/|\.pnp\.))")
    return "\n".join(filter(own.match, lines)).rstrip()
