"""Ruby tests: RSpec and Minitest. harness.rb runs them."""

import json
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.codebase import (
    Codebase,
    Command,
    Outcome,
    Overlay,
    Selection,
    Site,
    TestResult,
    TestRun,
)
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import test_pattern
from dual_brain_gate.languages.runners import nearest, prefix_of, reading
from dual_brain_gate.languages.runners.by_name import NamedTests, stem
from dual_brain_gate.languages.runners.toolchains import ask, find_program, ignored_files, search_path

_HARNESS = Path(__file__).with_name("harness.rb")
_ABOUT = "puts RbConfig.ruby, RUBY_VERSION, RbConfig::CONFIG['libdir'], Gem.path"
_COLLECTED = {
    "rspec": r"_spec\.rb$",
    "minitest": r"_(test|spec)\.rb$|(^|/)(test|spec)_(?!helpers?\.)[^/]*\.rb$",
}
_NOT_INSTALLED = re.compile(r"(LoadError: cannot load such file -- [^/]|Gem::|Bundler::)")


class Record(NamedTuple):
    status: str
    file: str = ""
    name: str = ""
    definition: str = ""
    seconds: float = 0.0
    ran_project: bool = False
    error: str = ""
    message: str = ""
    frames: tuple[str, ...] = ()
    is_assertion: bool = False


def detect(codebase: Codebase, path: str) -> Project | None:
    folder = nearest(codebase, path, ("Gemfile", ".rspec")) or nearest(codebase, path, ("Rakefile",))
    prefix = prefix_of(folder or ".")
    own = [
        p.removeprefix(prefix) for p in codebase.files() if p.startswith((f"{prefix}spec/", f"{prefix}test/"))
    ]
    if not (folder or any(each.endswith(".rb") for each in own)):
        return None
    specs = [each for each in own if each.startswith("spec/") and each.endswith("_spec.rb")]
    # Minitest has specs too, and a project may use both: then a test's own folder decides.
    is_minitest = "minitest/" in "".join(
        codebase.read(prefix + p) for p in ("spec/spec_helper.rb", *specs[:1])
    )
    is_rspec = bool(specs or f"{prefix}.rspec" in codebase.files()) and not is_minitest
    return Project(
        folder or ".", "rspec" if is_rspec and not path.startswith(f"{prefix}test/") else "minitest"
    )


class RubyRunner(NamedTests):
    def __init__(self, codebase: Codebase, project: Project) -> None:
        super().__init__(codebase, project)
        self.name, self._prefix = project.runner, prefix_of(project.path)
        program = find_program(codebase, "ruby")
        if program is None:
            raise CannotRunError("Ruby was not found.", "Install it and put `ruby` on PATH.")
        # rbenv chooses by the folder, and Ruby is asked outside the repository.
        wanted = re.findall(r"^(?:ruby-)?(\d[\w.]*)\s*$", codebase.read(f"{self._prefix}.ruby-version"))
        chosen = {"RBENV_VERSION": os.environ.get("RBENV_VERSION") or "".join(wanted), "RUBYOPT": ""}
        self._ruby, self._version, self._libraries, *self._gems = ask(
            program, "-e", _ABOUT, env=chosen
        ).split("\n")

    def advice(self, source_path: str) -> str:
        closest = self._closest_test(source_path)
        loading = f" Load the code as {closest} does." * bool(closest)
        example = self._new_test(source_path)
        return f"Write tests for {self.name} on Ruby {self._version}, in a file such as {example}.{loading}"

    def _is_test(self, path: str) -> bool:
        return re.search(_COLLECTED[self._project.runner], path) is not None and "vendor/" not in path

    def _new_test(self, source_path: str) -> str:
        kind = "spec" if self.name == "rspec" else "test"
        folder = posixpath.dirname(self._closest_test(source_path)) or self._prefix + kind
        return f"{folder}/{stem(source_path)}_review_{kind}.rb"

    def extras(self) -> Overlay:
        return ignored_files(self._codebase, [f"{self._prefix}Gemfile.lock"])

    def run(self, selection: Selection, site: Site) -> TestRun:
        files = site.present(selection.files)
        if not files:
            return TestRun((), True)
        folder, written = site.root / self._project.path, Path(mkdtemp(dir=site.scratch), "results.jsonl")
        argv = (self._ruby, str(_HARNESS), self.name, f"{site.root}/", str(written), test_pattern())
        env = {
            "PATH": search_path(Path(self._ruby).parent),
            "GEM_PATH": os.pathsep.join(self._gems),
            "RUBYLIB": os.pathsep.join(str(folder / part) for part in ("lib", "test", "spec")),
            **dict.fromkeys(("MT_CPU", "PARALLEL_WORKERS"), "1"),
            **dict.fromkeys(("RAILS_ENV", "RACK_ENV"), "test"),
        }
        homes = [*map(Path, self._gems)]
        if (folder / "Gemfile").is_file():
            env["BUNDLE_GEMFILE"] = str(folder / "Gemfile")
            for bundle, inside in self._bundles():
                env["BUNDLE_PATH"], homes = str(bundle), homes + inside
        # A folder of gems may be ~/.gem itself, which holds a key.
        gems = (home / part for home in homes for part in ("gems", "specifications", "extensions", "bundler"))
        readable = (_HARNESS, Path(self._ruby), Path(self._libraries), *gems)
        done = site.execute(Command((*argv, *(str(site.root / p) for p in files)), folder, env, readable))
        records = list(_records(reading.read_written(written, site.scratch)))
        results = [result for result in _results(records, site.root) if result.path in files]
        if selection.traced and self._reads_source(reading.read_text(site.root / files[0], site.root)):
            results = [result._replace(ran_project=False) for result in results]
        finished = any(record.status == "finished" for record in records)
        return TestRun(tuple(results), finished, done.timed_out, done.output)

    def _bundles(self) -> list[tuple[Path, list[Path]]]:
        """Where Bundler installed, if apart. Its config may hold passwords, so tests get none of it."""
        for project in (tree / self._project.path for tree in self._codebase.working_trees):
            named = [os.environ.get("BUNDLE_PATH", "")]
            for config in (project / ".bundle/config", Path.home() / ".bundle/config"):
                with suppress(OSError):
                    named += re.findall(
                        r'(?m)^BUNDLE_PATH: "?([^"\r\n]+)', config.read_text("utf-8", "replace")
                    )
            for bundle in (project / os.path.expanduser(each) for each in (*named, "vendor/bundle") if each):
                if homes := [each.parent for each in bundle.glob("*/*/specifications")]:
                    return [(bundle, homes)]
        return []


def _records(data: bytes) -> Iterator[Record]:
    with suppress(ValueError, TypeError):  # cut off by the time limit
        for line in data.splitlines():
            yield schema.decode(Record, json.loads(line))


def _results(records: list[Record], root: Path) -> Iterator[TestResult]:
    seen: Counter[tuple[str, str]] = Counter()
    for record in sorted(records, key=lambda record: record.name):  # Minitest shuffles them
        path = record.file.removeprefix(f"{root}/")
        name = re.sub(r"#test_\d{4}_", " ", record.name)  # that number shifts when a spec is added
        seen[path, name] += 1
        name += f" ({seen[path, name]})" * (bool(name) and seen[path, name] > 1)
        outcome: Outcome = "passed" if record.status == "passed" else "skipped"
        result = TestResult(
            path, name, outcome, "", "", record.seconds, record.definition, record.ran_project
        )
        yield _failure(result, record, root) if record.status == "failed" else result


def _failure(result: TestResult, record: Record, root: Path) -> TestResult:
    message = f"{record.error}: " * (not record.is_assertion) + record.message.strip()
    raised_in, raised_at = reading.first_in_project(reading.frames_in(root, "\n".join(record.frames[:1])))
    outcome: Outcome = "broken"
    if record.is_assertion:
        outcome = "assertion"
    elif reading.is_denied(message) or _NOT_INSTALLED.match(message):
        outcome = "environment"
    elif result.name and raised_in:
        outcome = "crash"
    result = result._replace(outcome=outcome, message=" ".join(message.split())[:300])
    result = result._replace(output="\n".join([message, *record.frames]))
    if record.error == "SyntaxError" and not result.name:
        places = ((root / path, line) for path, line in reading.frames_in(root, record.message))
        return reading.compile_error(result, places, root)
    return result._replace(raised_in=raised_in, raised_at=raised_at)
