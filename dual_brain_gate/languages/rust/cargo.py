"""Finding Cargo, and running it in the sandbox. Builds write to the gate's cache; tests can only read it."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.codebase import Codebase, Command, Completed, Site
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.languages.runners import nearest, prefix_of, reading
from dual_brain_gate.languages.runners.toolchains import build_cache, find_program, search_path
from dual_brain_gate.languages.rust import output
from dual_brain_gate.store import files

_PINS = ("rust-toolchain", "rust-toolchain.toml")
_CACHES_KEPT = 8


class Toolchain(NamedTuple):
    cargo: Path
    user_home: Path  # CARGO_HOME, which also holds credentials

    @property
    def prefix(self) -> Path:
        return self.cargo.parent.parent

    def prepare_home(self, home: Path) -> tuple[Path, ...]:
        """Makes `home` a CARGO_HOME with the user's crates and mirrors. Returns what must be readable."""
        readable = [home, *(self.prefix / part for part in ("bin", "lib", "libexec"))]
        for name in ("registry", "git"):
            if (self.user_home / name).is_dir():
                with suppress(FileExistsError):
                    (home / name).symlink_to(self.user_home / name)
                readable.append(self.user_home / name)
        config = _read_toml(self.user_home / "config.toml") or _read_toml(self.user_home / "config")
        lines = []
        for table in ("source", "registries"):
            for name, entry in config.get(table, {}).items():
                for key in entry.keys() - {"token", "credential-provider"}:
                    value = re.sub(r"(?<=://)[^/@]*@", "", str(entry[key]))
                    if key in ("directory", "local-registry"):
                        readable.append(self.user_home.parent / value)
                        value = str(readable[-1])
                    lines.append(f"{table}.{json.dumps(name)}.{key} = {json.dumps(value)}\n")
        files.write(home / "config.toml", "".join(sorted(lines)).encode())
        return tuple(readable)


def find_toolchain(codebase: Codebase, folder: str) -> Toolchain:
    """Without starting rustup, whose proxies obey the repository."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    program = find_program(codebase, "Rust", "cargo", [home / "bin"])
    rustup = program.with_stem("rustup")
    if program.resolve().stem != "rustup" and not (rustup.exists() and rustup.samefile(program)):
        return Toolchain(program.resolve(), home)
    rustup_home = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    settings = _read_toml(rustup_home / "settings.toml")
    overrides = (settings.get("overrides", {}).get(str(p)) for p in (codebase.root, *codebase.root.parents))
    channel = (
        os.environ.get("RUSTUP_TOOLCHAIN")
        or next(filter(None, overrides), "")
        or _pinned(codebase, folder)
        or settings.get("default_toolchain", "stable")
    )
    for cargo in sorted(rustup_home.glob(f"toolchains/*/bin/{program.name}")):
        if re.fullmatch(rf"{re.escape(channel)}(-\D.*)?", cargo.parents[1].name):
            return Toolchain(cargo.resolve(), home)
    raise CannotRunError(f"Rust {channel} is not installed.", f"Run `rustup toolchain install {channel}`.")


def _pinned(codebase: Codebase, folder: str) -> str:
    above = nearest(codebase, f"{prefix_of(folder)}_", _PINS) or "."
    text = "".join(codebase.read(prefix_of(above) + name) for name in _PINS)
    found = re.search(r"""^\s*channel\s*=\s*["']([\w.-]+)|\A([\w.-]+)\s*\Z""", text, re.MULTILINE)
    return found[1] or found[2] if found else ""


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text())
    except (OSError, ValueError):
        return {}


class Target(NamedTuple):
    flags: tuple[str, ...]  # how `cargo test` selects it
    source: Path  # its root module


class Cargo:
    def __init__(self, codebase: Codebase, toolchain: Toolchain, site: Site) -> None:
        self._site = site
        self._cargo = str(toolchain.cargo)
        key = digest(str(codebase.root), str(toolchain.user_home))[:16]
        cache = build_cache(f"cargo/{key}", site.scratch)
        os.utime(cache)
        files.prune(cache.parent, _CACHES_KEPT)
        # A build script is the change's own code, so a pull request must not leave anything behind.
        self._target = (site.scratch if codebase.rules_tree else cache) / "target"
        self._owner = self._target.with_name("owner")
        home = cache / "home"
        for folder in (self._target, home):
            folder.mkdir(exist_ok=True)
        self._readable = toolchain.prepare_home(home)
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

    def run(self, folder: Path, *args: str) -> Completed:
        command = Command((self._cargo, *args), folder, self._env, self._readable, (self._target,))
        done = self._site.execute(command._replace(output_bytes=reading.ALL_OUTPUT, is_build=True))
        # Dates the build. If two reviews have overlapped, neither owns the programs.
        files.write(self._owner, bytes(self._site.root) if self.is_undisturbed else b"")
        return done

    def start(self, folder: Path, *argv: str) -> Completed:
        env = {**self._env, "CARGO_MANIFEST_DIR": str(folder), "LD_LIBRARY_PATH": self._libraries}
        temporary = self._target / "tmp"  # CARGO_TARGET_TMPDIR
        writable = (temporary,) if temporary.is_dir() and not temporary.is_symlink() else ()
        readable = (*self._readable, self._target)
        return self._site.execute(Command(argv, folder, env, readable, writable, reading.ALL_OUTPUT))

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
