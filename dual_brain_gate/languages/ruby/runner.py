"""Ruby tests: RSpec and Minitest. harness.rb runs them."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import mkdtemp

from tree_sitter import Node

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.codebase import Codebase, Command, Overlay, Selection, Site, TestResult, TestRun
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages import test_pattern
from dual_brain_gate.languages.joining import Layout
from dual_brain_gate.languages.runners import nearest, prefix_of, reading
from dual_brain_gate.languages.runners.by_name import NamedTests, stem
from dual_brain_gate.languages.runners.toolchains import (
    ask,
    find_program,
    ignored_files,
    search_path,
    text_in,
)
from dual_brain_gate.languages.syntax.trees import name_of

_HARNESS = Path(__file__).with_name("harness.rb")
_ABOUT = "puts RbConfig.ruby, RUBY_VERSION, RbConfig::CONFIG['libdir'], Gem.path"
_SPECS = "*/*/specifications"  # in a bundle, under the engine and its version
_COLLECTED = {
    "rspec": r"_spec\.rb$",
    "minitest": r"_(test|spec)\.rb$|(^|/)(test|spec)_(?!helpers?\.)[^/]*\.rb$",
}
_NOT_INSTALLED = re.compile(r"(LoadError: cannot load such file -- [^/]|Gem::|Bundler::)")


def detect(codebase: Codebase, path: str) -> Project | None:
    folder = nearest(codebase, path, ("Gemfile", ".rspec")) or nearest(codebase, path, ("Rakefile",))
    prefix = prefix_of(folder or ".")
    inside = (each.removeprefix(prefix) for each in codebase.files() if each.startswith(prefix))
    own = [each for each in inside if each.startswith(("spec/", "test/"))]
    if not (folder or any(each.endswith(".rb") for each in own)):
        return None
    specs = [each for each in own if each.startswith("spec/") and each.endswith("_spec.rb")]
    # Minitest has specs too, and a project may use both: then a test's own folder decides.
    helpers = "".join(codebase.read(prefix + each) for each in ("spec/spec_helper.rb", *specs[:1]))
    has_rspec = (specs or f"{prefix}.rspec" in codebase.files()) and "minitest/" not in helpers
    is_rspec = has_rspec and not path.startswith(f"{prefix}test/")
    return Project(folder or ".", "rspec" if is_rspec else "minitest")


class RubyRunner(NamedTests):
    def __init__(self, codebase: Codebase, project: Project) -> None:
        super().__init__(codebase, project)
        self.name, self._prefix = project.runner, prefix_of(project.path)
        program = find_program(codebase, "Ruby", "ruby")
        # rbenv chooses by the folder, and Ruby is asked outside the repository.
        wanted = re.findall(r"^(?:ruby-)?(\d[\w.]*)\s*$", codebase.read(f"{self._prefix}.ruby-version"))
        chosen = {"RBENV_VERSION": os.environ.get("RBENV_VERSION") or "".join(wanted), "RUBYOPT": ""}
        about = ask(program, "-e", _ABOUT, env=chosen)
        self._ruby, self._version, self._libraries, *self._gems = about.split("\n")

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
        files = selection.files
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
            if bundle := next((each for each in self._bundle_paths() if any(each.glob(_SPECS))), None):
                env["BUNDLE_PATH"] = str(bundle)
                homes += (each.parent for each in bundle.glob(_SPECS))
        # A folder of gems may be ~/.gem itself, which holds a key.
        gems = (home / part for home in homes for part in ("gems", "specifications", "extensions", "bundler"))
        readable = (_HARNESS, Path(self._ruby), Path(self._libraries), *gems)
        done = site.execute(Command((*argv, *(str(site.root / p) for p in files)), folder, env, readable))
        text = reading.read_text(written, site.scratch)
        records, finished = reading.records(text, lambda record: schema.decode(TestResult, record))
        records.sort(key=lambda record: record.name)  # Minitest shuffles them
        judged = reading.with_distinct_names(_judged(record, site.root) for record in records)
        results = [result for result in judged if result.path in files]
        if selection.traced and self._reads_source(reading.read_text(site.root / files[0], site.root)):
            results = [result._replace(ran_project=False) for result in results]
        return TestRun(tuple(results), finished, done.timed_out, done.output)

    def _bundle_paths(self) -> Iterator[Path]:
        """Where Bundler may have installed. Its config may hold passwords, so tests get none of it."""
        for project in (tree / self._project.path for tree in self._codebase.working_trees):
            config = text_in(project / ".bundle/config", Path.home() / ".bundle/config")
            named = (os.getenv("BUNDLE_PATH"), *re.findall(r'(?m)^BUNDLE_PATH: "?([^"\r\n]+)', config))
            yield from (project / os.path.expanduser(each) for each in (*named, "vendor/bundle") if each)


def _judged(record: TestResult, root: Path) -> TestResult:
    """The harness gives the whole message, and the stack as the output."""
    name = re.sub(r"#test_\d{4}_", " ", record.name)  # that number shifts when a spec is added
    place = reading.first_in_project(reading.frames_in(root, record.output)[:1])
    result = record._replace(
        path=record.path.removeprefix(f"{root}/"),
        name=name,
        message=" ".join(record.message.split())[:300],
        output=f"{record.message}\n{record.output}".strip(),
    )
    if record.outcome != "broken":
        return result._replace(raised_in=place[0], raised_at=place[1])
    if record.message.startswith("SyntaxError: ") and not name:
        places = ((root / path, line) for path, line in reading.frames_in(root, record.message))
        return reading.compile_error(result, places, root)
    is_lacking = reading.is_denied(record.message) or bool(_NOT_INSTALLED.match(record.message))
    return reading.failure(result, place, is_assertion=False, is_lacking=is_lacking)


class RubyLayout(Layout):
    imports = r"require(_relative)?\b"
    affects_all = r"(?m)^(RSpec\.configure|include)\b"

    def declared(self, node: Node) -> Iterable[str]:
        """A module is only opened again."""
        return [name_of(node)] if node.type in ("class", "method") else []
