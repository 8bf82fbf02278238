"""Rust tests, through Cargo: unit tests, and those in `tests/`, where a reviewer's test goes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from dual_brain_gate.domain.codebase import Codebase, Overlay, Selection, Site, TestRun
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.runners import projects, reading
from dual_brain_gate.languages.runners.rust import crates
from dual_brain_gate.languages.runners.rust.crate_run import CrateRun
from dual_brain_gate.languages.runners.rust.toolchain import find_toolchain
from dual_brain_gate.languages.runners.rust.workbench import Workbench


class CargoRunner:
    name = "cargo test"

    def __init__(self, codebase: Codebase, project: Project) -> None:
        self._codebase = codebase
        self._folder = project.path
        self._toolchain = find_toolchain(codebase, project.path)

    def advice(self, source_path: str) -> str:
        library = crates.library_name(self._codebase, crates.crate_of(self._codebase, source_path))
        example = self.test_path("", source_path)
        return (
            f"Write a Rust integration test, in a new file such as {example}. It can use"
            f' the public items of `{library}`, or run a binary through `env!("CARGO_BIN_EXE_<name>")`.'
        )

    def test_path(self, proposed: str, source_path: str) -> str:
        tests = f"{projects.prefix_of(crates.crate_of(self._codebase, source_path))}tests"
        if posixpath.dirname(proposed) == tests and re.fullmatch(r"[\w-]+\.rs", posixpath.basename(proposed)):
            return proposed
        stem = re.sub(r"\W", "_", posixpath.basename(source_path.removesuffix("/mod.rs")).split(".")[0])
        return f"{tests}/{stem}_review.rs"

    def related(self, changed: Sequence[str]) -> list[str]:
        return crates.related_tests(self._codebase, changed)

    def extras(self) -> Overlay:
        """A library's lock file is often ignored by git, yet it names the versions that are downloaded."""
        listing = self._codebase.files()
        folders = projects.folders_above(f"{projects.prefix_of(self._folder)}_")
        locks = {
            path: self._codebase.root / path
            for path in (f"{projects.prefix_of(f)}Cargo.lock" for f in folders)
        }
        return {
            p: f.read_bytes()
            for p, f in locks.items()
            if p not in listing and f.is_file() and not f.is_symlink()
        }

    def run(self, selection: Selection, site: Site) -> TestRun:
        by_crate: dict[str, list[str]] = defaultdict(list)
        for path in selection.files:
            if (site.root / path).is_file():
                by_crate[crates.crate_of(self._codebase, path)].append(path)
        bench = Workbench(self._codebase, self._toolchain, site)
        each = (CrateRun(self._codebase, bench, site, selection, site.root / crate) for crate in by_crate)
        run = reading.combine(
            r for crate, files in zip(each, by_crate.values(), strict=True) for r in crate.runs(files)
        )
        if bench.is_undisturbed:
            return run
        return TestRun((), False, output="Another review was building this repository. Run this one again.")
