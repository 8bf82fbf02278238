"""Rust tests, through Cargo: unit tests, and those in `tests/`."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from dual_brain_gate.domain.codebase import Codebase, Overlay, Selection, Site, TestResult, TestRun
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.runners import grouped, prefix_of, reading, upwards
from dual_brain_gate.languages.runners.toolchains import ask, ignored_files
from dual_brain_gate.languages.rust import cargo, crates
from dual_brain_gate.languages.rust.cargo import Cargo, Target
from dual_brain_gate.languages.rust.layout import REVIEW_MODULE

_ONE_BY_ONE = ("--test-threads=1", "--nocapture", "--exact")
_TEST = re.compile(r"^test (\S+)(?: - should panic)? \.\.\. ", re.MULTILINE)
_BACKTRACE = re.compile(r"\nstack backtrace:|\nnote: run with")
_PANIC = re.compile(r"^thread .*? panicked at (?:'[\s\S]*?', )?(.+?):(\d+):\d+:?\n", re.MULTILINE)


class CargoRunner:
    name = "cargo test"

    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase, self._folder = codebase, project.path
        self._program = cargo.find_cargo(codebase, project.path)

    def advice(self, source_path: str) -> str:
        crate = crates.crate_of(self._codebase, source_path)
        library = crates.library_name(self._codebase, crate)
        edition = crates.manifest(self._codebase, crate).get("package", {}).get("edition", "2015")
        version = "".join(ask(self._program, "--version").split()[1:2])
        version += f", edition {edition}" * isinstance(edition, str)  # or else it is the workspace's
        return (
            f"Write `#[test]` functions for Rust {version}. With {source_path} as their path they go into"
            " that module, after `use super::*;`, and can use its private items. In a file such as"
            f" {self.test_path('', source_path)} they can use the public items of `{library}`, or run a"
            ' binary through `env!("CARGO_BIN_EXE_<name>")`.'
        )

    def test_path(self, proposed: str, source_path: str) -> str:
        crate = prefix_of(crates.crate_of(self._codebase, source_path))
        if proposed.endswith(".rs") and proposed in self._codebase.files() and not is_test(proposed):
            return proposed
        if proposed.startswith(f"{crate}src/") and source_path.endswith(".rs") and not is_test(source_path):
            return source_path  # no module would load a new file
        tests = f"{crate}tests"
        if posixpath.dirname(proposed) == tests and re.fullmatch(r"[\w-]+\.rs", posixpath.basename(proposed)):
            return proposed
        stem = re.sub(r"\W", "_", posixpath.basename(source_path.removesuffix("/mod.rs")).split(".")[0])
        return f"{tests}/{stem}_review.rs"

    def related(self, changed: Sequence[str]) -> list[str]:
        return crates.related_tests(self._codebase, changed)

    def extras(self) -> Overlay:
        wanted = (f"{prefix_of(folder)}Cargo.lock" for folder in upwards(self._folder))
        return ignored_files(self._codebase, wanted)

    def run(self, selection: Selection, site: Site) -> TestRun:
        by_crate = grouped(selection.files, lambda path: crates.crate_of(self._codebase, path))
        builder = Cargo(self._codebase, self._program, site)
        runs = (CrateRun(self._codebase, builder, site, selection, c).runs(by_crate[c]) for c in by_crate)
        run = reading.combine(chain.from_iterable(runs))
        if builder.is_undisturbed:
            return run
        return TestRun((), False, output="Another review was building this repository. Run this one again.")


class CrateRun:
    """Builds and runs the chosen tests of one crate."""

    def __init__(self, codebase: Codebase, builder: Cargo, site: Site, chosen: Selection, crate: str) -> None:
        self._codebase, self._cargo, self._root, self._selection = codebase, builder, site.root, chosen
        self._folder = self._workspace = site.root / crate

    def runs(self, files: Sequence[str]) -> Iterator[TestRun]:
        manifest = self._folder / "Cargo.toml"
        is_new_target = self._selection.traced and is_test(files[0])
        if is_new_target and re.search(r"(?m)^autotests\s*=\s*false", self._text(manifest)):
            with manifest.open("a") as addition:
                addition.write(f'\n[[test]]\nname = "{Path(files[0]).stem}"\n')
        done = self._cargo.run(self._folder, "metadata", "--no-deps", "--format-version=1")
        described = next(cargo.messages(done.output), None)
        if described is None:
            unread = (cargo.unbuilt(path, done.output) for path in files if not done.timed_out)
            failed = tuple(reading.compile_error(each, [(manifest, 1)], self._root) for each in unread)
            yield TestRun(failed, True, done.timed_out)
            return
        self._workspace = Path(described["workspace_root"])
        own = (package for package in described["packages"] if Path(package["manifest_path"]) == manifest)
        targets = [target for package in own for target in cargo.targets_of(package)]
        by_target: dict[Target, list[str]] = defaultdict(list)
        for path in files:
            file = self._root / path
            around = [target for target in targets if file.is_relative_to(target.source.parent)]
            for target in [target for target in around if target.source == file] or around:
                by_target[target].append(path)
        yield from (self._run_target(target, paths) for target, paths in by_target.items())

    def _run_target(self, target: Target, files: Sequence[str]) -> TestRun:
        build = self._cargo.run(self._folder, "test", "--no-run", "--message-format=json", *target.flags)
        program = cargo.built_program(build)
        if build.timed_out:
            return reading.TIMED_OUT
        if program is None:
            return self._unbuilt(files, build.output)
        listed = self._cargo.start(self._folder, str(program), "--list")
        held = re.findall(r"(?m)^(\S+): test$", listed.output)
        if listed.timed_out or (listed.code and not held):
            return TestRun((), False, listed.timed_out, listed.output[-2000:])
        file_of = {name: self._file_of(name, target) for name in held}
        if self._selection.traced:
            file_of = dict.fromkeys(self._reviewers_tests(files[0], held), files[0])
        chosen = [n for n, path in file_of.items() if path in files and self._selection.includes(path, n)]

        def run(names: Sequence[str]) -> TestRun:
            done = self._cargo.start(self._folder, str(program), *_ONE_BY_ONE, *names)
            verdicts = (each for each in _verdicts(done.output, done.timed_out) if each[0] in file_of)
            results = tuple(self._result(file_of[name], name, word, said) for name, word, said in verdicts)
            return TestRun(results, True, done.timed_out, done.output[-2000:])

        outcome = reading.run_to_the_end(chosen, run)
        if self._selection.traced:
            self._cargo.discard(program)
        return outcome

    def _reviewers_tests(self, path: str, names: Sequence[str]) -> list[str]:
        """Not the tests of the module around them, nor of one that they load by `#[path]`."""
        text = self._text(self._root / path)
        if not is_test(path):
            own = set(re.findall(rf"mod ({REVIEW_MODULE}\w*)", text)[-1:])
            return [name for name in names if own.intersection(name.split("::"))]
        loaded = crates.loaded_modules(text)
        return [name for name in names if name.partition("::")[0] not in loaded]

    def _unbuilt(self, files: Sequence[str], said: str) -> TestRun:
        """A build without the tests tells whether the fault is theirs."""
        if not self._selection.traced and cargo.build_errors(said):
            plain = self._cargo.run(self._folder, "build", "--message-format=json")
            if plain.timed_out:
                return reading.TIMED_OUT
            if places := [(self._workspace / e.path, e.line) for e in cargo.build_errors(plain.output)]:
                failed = (cargo.unbuilt(path, plain.output) for path in files)
                return TestRun(tuple(reading.compile_error(f, places, self._root) for f in failed), True)
        # Unit tests build together, and one that does not compile yet is no fault of the others.
        faulty = {self._relative(self._workspace / error.path) for error in cargo.build_errors(said)}
        are_unit_tests = all(path.endswith(".rs") and not is_test(path) for path in faulty)
        is_placed = faulty <= set(files) or (are_unit_tests and not self._selection.traced)
        blamed = sorted(faulty) if faulty and is_placed else files
        return TestRun(tuple(cargo.unbuilt(path, said) for path in blamed), True)

    def _relative(self, file: Path) -> str:
        return Path(os.path.relpath(file, self._root)).as_posix()

    def _file_of(self, test: str, target: Target) -> str:
        """The deepest module of the test's name that is a file of its own."""
        modules = test.split("::")[:-1]
        stems = (target.source.parent.joinpath(*modules[:depth]) for depth in range(len(modules), 0, -1))
        files = (file for stem in stems for file in (stem.with_suffix(".rs"), stem / "mod.rs"))
        return self._relative(next((file for file in files if file.is_file()), target.source))

    def _result(self, path: str, name: str, word: str, said: str) -> TestResult:
        *modules, function = name.split("::")
        own_module = Path(path.removesuffix("/mod.rs")).stem
        inline = modules[modules.index(own_module) + 1 :] if own_module in modules else modules
        definition = ".".join([*inline, function])
        result = TestResult(path, name, "skipped" if word == "ignored" else "passed", definition=definition)
        if word == "exited":
            return result._replace(outcome="broken", message="The test ended its whole process.", output=said)
        if word in ("FAILED", "aborted"):
            result = self._failure(result, said)
        if word == "aborted" and result.outcome == "assertion":
            result = result._replace(outcome="crash")  # a stack overflow leaves no trace
        return self._traced(result, function) if self._selection.traced else result

    def _failure(self, result: TestResult, said: str) -> TestResult:
        """`assertion` stands for any panic in the test's own code; the caller may know better."""
        panic = _PANIC.search(said)
        text = _BACKTRACE.split(said[panic.end() if panic else 0 :])[0].strip()
        places = [(panic[1], panic[2])] if panic else []
        places += re.findall(r"^\s+at (.+?):(\d+):\d+$", said, re.MULTILINE)
        trace = "\n".join(f"{posixpath.normpath(self._workspace / path)}:{line}" for path, line in places)
        frames = [each for each in reading.frames_in(self._root, trace) if (self._root / each[0]).is_file()]
        place = reading.first_in_project(frame for frame in frames if not self._is_test_code(*frame))
        result = reading.failure(result, place, is_assertion=True, is_lacking=reading.is_denied(text))
        text = re.sub(r"^(thread '.*') \(\d+\)", r"\1", text) or "The test did not panic, though it should."
        shown = [f"    at {path}:{line}" for path, line in dict.fromkeys(frames)][:6]
        return result._replace(message=" ".join(text.split())[:300], output="\n".join([text, *shown]))

    def _traced(self, result: TestResult, function: str) -> TestResult:
        test = self._text(self._root / result.path)
        names = crates.project_names(self._codebase, test, result.path)
        own = test
        if not is_test(result.path):
            source, module, rest = test.rpartition(f"mod {REVIEW_MODULE}")
            own = module + rest
            names |= {"crate", "super", *crates.defined_names(source), *crates.imported_from_crate(own)}
        if result.outcome == "assertion" and re.match(r"called `\w+::unwrap|.*: Os \{ code", result.message):
            # Unwrapping what the project returned is a check; anything else is the test's own set-up failing.
            place = re.search(r"at .*:(\d+)", result.output)
            before = "\n".join(test.split("\n")[: int(place[1]) if place else 0]).rpartition("fn ")[2]
            if "Os { code" in result.message or not crates.uses(before, names):
                result = result._replace(outcome="broken")
        ran_project = bool(result.raised_in) or crates.calls_project(own, function, names)
        return result._replace(ran_project=ran_project)

    def _is_test_code(self, path: str, line: int) -> bool:
        inline = syntax.inline_tests(path, self._text(self._root / path))
        return is_test(path) or any(first <= line <= last for first, last in inline)

    def _text(self, file: Path) -> str:
        return reading.read_text(file, self._root)


def _verdicts(output: str, timed_out: bool) -> Iterator[tuple[str, str, str]]:
    """Name, last word and output of each test. One thread runs them, so their output does not mix."""
    pieces = _TEST.split(re.split(r"\n(?:failures:\n|test result: )", output)[0])
    for name, said in zip(pieces[1::2], pieces[2::2], strict=True):
        if ending := re.search(r"(ok|FAILED)\s*\Z|\A(ignored)\b", said):
            yield name, ending[1] or ending[2], said[: ending.start()]
        elif not timed_out:
            yield name, "aborted" if re.search(r"overflowed its stack|aborting", said) else "exited", said
