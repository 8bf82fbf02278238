"""Cargo in the sandbox. Builds write to the gate's cache; tests can only read it."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.codebase import Codebase, Command, Completed, Site
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.languages.runners import compiled, reading
from dual_brain_gate.languages.runners.programs import search_path
from dual_brain_gate.languages.runners.rust import output
from dual_brain_gate.languages.runners.rust.toolchain import Toolchain
from dual_brain_gate.store import files

_CACHES_KEPT = 8


class Target(NamedTuple):
    flags: tuple[str, ...]  # how `cargo test` selects it
    source: Path  # its root module


class Workbench:
    def __init__(self, codebase: Codebase, toolchain: Toolchain, site: Site) -> None:
        self._site = site
        self._cargo = str(toolchain.cargo)
        key = digest(str(codebase.root), str(toolchain.user_home))[:16]
        cache = compiled.build_cache(f"cargo/{key}", site.scratch)
        os.utime(cache)
        files.prune(cache.parent, _CACHES_KEPT)
        # A build script is the change's own code, so a pull request must not leave anything behind.
        self._target = (site.scratch if codebase.rules_tree else cache) / "target"
        self._owner = self._target.with_name("owner")
        home = cache / "home"
        for folder in (self._target, home):
            folder.mkdir(exist_ok=True)
        self._readable = toolchain.furnish(home)
        self._env = {
            "PATH": search_path(toolchain.cargo.parent),
            "CARGO_HOME": str(home),
            "CARGO_TARGET_DIR": str(self._target),
            "CARGO_NET_OFFLINE": "true",
            "CARGO_PROFILE_DEV_DEBUG": "1",  # line numbers are enough, and build faster
            "CARGO_PROFILE_TEST_DEBUG": "1",
            "RUST_BACKTRACE": "1",
        }
        # Tests of procedural macros link to the standard library dynamically.
        self._libraries = os.pathsep.join(map(str, toolchain.prefix.glob("lib/rustlib/*/lib")))
        self._claim()

    @property
    def is_undisturbed(self) -> bool:
        """Whether no other review has built here since this one began, replacing its programs."""
        return reading.read_written(self._owner, self._owner.parent) == bytes(self._site.root)

    def cargo(self, folder: Path, *args: str) -> Completed:
        command = Command((self._cargo, *args), folder, self._env, self._readable, (self._target,))
        done = self._site.execute(command._replace(output_bytes=compiled.ALL_OUTPUT, is_build=True))
        # Dates the build. If two reviews have overlapped, neither owns the programs.
        files.write(self._owner, bytes(self._site.root) if self.is_undisturbed else b"")
        return done

    def start(self, folder: Path, *argv: str) -> Completed:
        env = {**self._env, "CARGO_MANIFEST_DIR": str(folder), "LD_LIBRARY_PATH": self._libraries}
        temporary = self._target / "tmp"  # CARGO_TARGET_TMPDIR
        writable = (temporary,) if temporary.is_dir() and not temporary.is_symlink() else ()
        readable = (*self._readable, self._target)
        return self._site.execute(Command(argv, folder, env, readable, writable, compiled.ALL_OUTPUT))

    def discard(self, program: Path) -> None:
        if program.resolve().is_relative_to(self._target):
            program.unlink(missing_ok=True)

    def _claim(self) -> None:
        """Cargo goes by file times, and would take another review's newer build for this snapshot's."""
        if not self.is_undisturbed:
            last_build = self._owner.stat().st_mtime if self._owner.exists() else 0
            files.write(self._owner, bytes(self._site.root))
            for source in self._site.root.rglob("*.rs"):
                if not source.is_symlink() and source.stat().st_mtime <= last_build:
                    os.utime(source)


def targets_of(package: dict[str, Any]) -> list[Target]:
    """From `cargo metadata`."""
    found = []
    for target in package["targets"]:
        kind = target["kind"][0]
        if target.get("test") and kind not in ("bench", "custom-build"):
            flags = (f"--{kind}", target["name"]) if kind in ("bin", "test", "example") else ("--lib",)
            features = ",".join(target.get("required-features", ()))
            found.append(
                Target(flags + (("--features", features) if features else ()), Path(target["src_path"]))
            )
    return found


def built_program(build: Completed) -> Path | None:
    artifacts = (each for each in output.messages(build.output) if each.get("executable"))
    return next((Path(each["executable"]) for each in artifacts if each["profile"]["test"]), None)
