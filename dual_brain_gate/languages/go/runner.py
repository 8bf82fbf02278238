"""Go tests. They are built and run in two steps, so that no test can write to the build cache."""

import json
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from dual_brain_gate.domain.codebase import (
    Codebase,
    Command,
    Completed,
    Outcome,
    Overlay,
    Selection,
    Site,
    TestResult,
    TestRun,
)
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.go import module_in
from dual_brain_gate.languages.joining import Layout, numbered
from dual_brain_gate.languages.runners import grouped, nearest, prefix_of, reading, with_importers
from dual_brain_gate.languages.runners.toolchains import ask, build_cache, find_program, search_path

_HOPS = 3
_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_READS_SOURCE = re.compile(r'(ReadFile|Open|ParseFile)\(.*\.go"|go:embed .*\.go\b')
_TURN = re.compile(r"=== (?:RUN|CONT|NAME) +(\S*)")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(([\d.]+)s\)")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "assertion", "SKIP": "skipped"}
_PANIC = re.compile(r"^(panic|fatal error): .*", re.MULTILINE)
_NOT_INSTALLED = re.compile(
    r"GOPROXY=off|no required module provides package|missing go\.sum entry|requires go >="
    r"|toolchain not available|invalid GOTOOLCHAIN|replacement directory|\(replaced by [./]"
    r"|updates to go\.mod needed|inconsistent vendoring|cannot find module providing|C compiler .* not found"
    r"|pattern \S+: no matching files found"  # what `go:embed` names is often built, and ignored by git
)


class GoRunner:
    name = "go test"

    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase = codebase
        program = find_program(codebase, "Go", "go", [Path("/usr/local/go/bin")])
        said = ask(program, "env", "-json", "GOROOT", "GOMODCACHE", "GOVERSION", env={"GOTOOLCHAIN": "local"})
        settings = json.loads(said)
        root, modules = Path(settings["GOROOT"]), Path(settings["GOMODCACHE"])
        self._version = settings["GOVERSION"]
        self._go = root / "bin" / program.name
        self._readable = (root, root.resolve(), modules)
        self._env = {
            "PATH": search_path(self._go.parent),
            "GOROOT": str(root),
            "GOMODCACHE": str(modules),
            "GOPROXY": "off",
            "GOENV": "off",  # a test could write that file, and name a program for the next build to run
        }

    def advice(self, source_path: str) -> str:
        package = re.search(r"^package (\w+)", self._codebase.read(source_path), re.MULTILINE)
        example = self.test_path("", source_path)
        module = prefix_of(self._module_root(posixpath.dirname(source_path)))
        level = re.search(r"(?m)^go ([\d.]+)", self._codebase.read(f"{module}go.mod"))
        return (
            f"Write Go tests with the `testing` package, in a new file such as {example}"
            f"{f', in `package {package[1]}`' if package else ''}. Give them names that no other test has."
            f" They run on {self._version}{f', under `go {level[1]}` in go.mod' if level else ''}."
        )

    def test_path(self, proposed: str, source_path: str) -> str:
        folder = posixpath.dirname(proposed)
        has_package = any(posixpath.dirname(path) == folder for path in self._files(".go"))
        if proposed.endswith("_test.go") and has_package:
            return proposed
        return f"{posixpath.splitext(source_path)[0].removesuffix('_test')}_review_test.go"

    def related(self, changed: Sequence[str]) -> list[str]:
        """Tests named after the files, the rest of their packages, then the packages that import those."""
        folders = with_importers([*map(posixpath.dirname, changed)], self._importers, _HOPS)
        rank = {folder: position for position, folder in enumerate(folders)}
        namesakes = {path.removesuffix(".go").removesuffix("_test") + "_test.go" for path in changed}
        tests = [path for path in self._files("_test.go") if posixpath.dirname(path) in rank]
        tests.sort(key=lambda path: (path not in namesakes, rank[posixpath.dirname(path)]))
        tested = set(map(posixpath.dirname, tests))
        # A package without tests must still compile.
        return tests + [p for p in self._files(".go") if p in changed and posixpath.dirname(p) not in tested]

    def extras(self) -> Overlay:
        return {}

    def run(self, selection: Selection, site: Site) -> TestRun:
        by_folder = grouped(selection.files, posixpath.dirname)
        return reading.combine(self._run_package(files, selection, site) for files in by_folder.values())

    def _files(self, ending: str) -> list[str]:
        fitting = (path for path in self._codebase.files() if path.endswith(ending))
        return [path for path in fitting if not re.search(r"(^|/)(vendor|testdata|_\w*)/", path)]

    def _importers(self, folders: list[str]) -> list[str]:
        imported = (f'"{self._import_path(folder)}"' for folder in folders)
        return [posixpath.dirname(match.path) for match in self._codebase.grep(imported, globs=["*.go"])]

    def _module_root(self, folder: str) -> str:
        return nearest(self._codebase, posixpath.join(folder, "_"), ["go.mod"]) or "."

    def _import_path(self, folder: str) -> str:
        root = self._module_root(folder)
        module = module_in(self._codebase.read(f"{prefix_of(root)}go.mod"))
        return posixpath.normpath(f"{module}/{posixpath.relpath(f'/{folder}', f'/{root}')}")

    def _run_package(self, files: Sequence[str], selection: Selection, site: Site) -> TestRun:
        folder = (site.root / files[0]).parent
        texts = {path: reading.read_text(site.root / path, site.root) for path in files}
        program = site.scratch / f"go-{os.urandom(4).hex()}.exe"
        built = self._build(program, folder, selection.traced, site)
        if built.timed_out:
            return TestRun((), False, True, built.output)
        if built.code or not program.is_file():
            unbuilt = (_unbuilt(path, built.output, site.root) for path in files if built.code)
            failed = tuple(each for each in unbuilt if each.raised_in or each.path.endswith("_test.go"))
            return TestRun(failed, True, output=built.output)

        def start(*flags: str) -> Completed:
            argv = (str(program), *flags)
            return site.execute(Command(argv, folder, self._env, self._readable, (), reading.ALL_OUTPUT))

        # Build tags leave some files out, and only the program knows which tests it holds.
        listed = start("-test.list", ".")
        if listed.code and not listed.timed_out:
            return TestRun(tuple(_panicked(path, "", listed.output, site.root) for path in files), True)
        held = set(listed.output.split())
        declared = ((name, path) for path, text in texts.items() for name in _TEST.findall(text))
        file_of = {name: path for name, path in declared if name in held and selection.includes(path, name)}

        def run(names: Sequence[str]) -> TestRun:
            done = start("-test.v", "-test.run", f"^({'|'.join(names)})$")
            results = _read_results(done.output, file_of, site.root)
            return TestRun(tuple(results), True, done.timed_out, done.output[-2000:])

        def statements(name: str) -> int:
            profile = program.with_suffix(f".{name}.cover")
            start("-test.run", f"^{name}$", "-test.coverprofile", str(profile))
            return sum(map(int, re.findall(rb" (\d+)\n", reading.read_written(profile, site.scratch))))

        outcome = reading.TIMED_OUT if listed.timed_out else reading.run_to_the_end(list(file_of), run)
        if selection.traced and not outcome.timed_out:
            at_start = statements("")  # what `init` functions and variables run
            ran = {r.name for r in outcome.results if r.outcome == "crash" or statements(r.name) > at_start}
            is_fair = not _READS_SOURCE.search(texts[files[0]])
            results = (each._replace(ran_project=is_fair and each.name in ran) for each in outcome.results)
            outcome = outcome._replace(results=tuple(results))
        program.unlink(missing_ok=True)
        return outcome

    def _build(self, program: Path, folder: Path, traced: bool, site: Site) -> Completed:
        cache = build_cache("go", site.scratch)
        argv = [str(self._go), "test", "-c", "-vet=off", "-buildvcs=false", "-o", str(program)]
        if traced:
            module = self._import_path(self._module_root(folder.relative_to(site.root).as_posix()))
            argv += ["-covermode=count", f"-coverpkg={module}/..."]
        env = {**self._env, "GOCACHE": str(cache)}
        return site.execute(Command(tuple(argv), folder, env, self._readable, (cache,), is_build=True))


def _read_results(output: str, file_of: Mapping[str, str], root: Path) -> list[TestResult]:
    """What `-test.v` prints, as one result a top-level test; `file_of` gives each one's file."""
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
            result = TestResult(file_of[name], name, _OUTCOMES[word], seconds=seconds, definition=name)
            if word == "FAIL":
                text = "\n".join(said[name])
                result = result._replace(message=" ".join(text.split())[:300], output=text)
            is_denied = reading.is_denied(result.output)
            results[name] = result._replace(outcome="environment") if is_denied else result
    if panic and current in file_of and verdicts.get(current, ("FAIL",))[0] == "FAIL":
        results[current] = _panicked(file_of[current], current, output, root)
    return list(results.values())


def _panicked(path: str, name: str, output: str, root: Path) -> TestResult:
    trace = output[found.start() :] if (found := _PANIC.search(output)) else output
    # Only the goroutine that panicked, which is listed first.
    head, _, stacks = trace.partition("\ngoroutine ")
    frames = reading.frames_in(root, stacks.partition("\n\n")[0])
    message = re.sub(r" \[recovered.*", "", reading.first_line(head))
    shown = "\n".join([message, *(f"    at {file}:{line}" for file, line in frames[:10])])
    result = TestResult(path, name, "broken", message, shown, definition=name)
    place = reading.first_in_project(frames)
    return reading.failure(result, place, is_assertion=False, is_lacking=reading.is_denied(head))


def _unbuilt(path: str, output: str, root: Path) -> TestResult:
    lines = [line for line in output.split("\n") if not re.match(r"# |FAIL\b|go: downloading|$", line)]
    outcome: Outcome = "environment" if _NOT_INSTALLED.search(output) else "broken"
    text = "\n".join(lines)
    named = re.findall(r"(?m)^(\S.*?\.go):(\d+):", text)
    places = (((root / path).parent / file, int(line)) for file, line in named)
    return reading.compile_error(TestResult(path, "", outcome, reading.first_line(text), text), places, root)


class GoLayout(Layout):
    imports = r"import\b"
    header = r"package\b"
    affects_all = r"(?m)^func (TestMain|init)\d*\("
    import_line = "\n{statement}\n"  # as gofmt would leave it

    def bindings(self, statement: str) -> dict[str, str]:
        specs = re.findall(r'((?:[\w.]+ +)?"[^"]+")', statement.removeprefix("import"))
        return {spec: f"import {spec}" for spec in specs}

    def alone(self, test: str, path: str, neighbour: str) -> str:
        """The files of a package share their names."""
        taken = {name for part in self.outline(neighbour).parts for name in part.names}
        for name in taken.intersection(name for part in self.outline(test).parts for name in part.names):
            free = next(numbered(name, n) for n in count(2) if numbered(name, n) not in neighbour + test)
            test = self.renamed(test, name, free)
        return test
