"""Finding Cargo, and running it in the sandbox. Builds write to the gate's cache; tests can only read it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.codebase import Codebase, Command, Completed, Site, TestResult
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.languages.runners import nearest, prefix_of, reading
from dual_brain_gate.languages.runners.toolchains import build_cache, find_program, search_path, text_in
from dual_brain_gate.languages.syntax.values import settings_in
from dual_brain_gate.store import files

_PINS = ("rust-toolchain", "rust-toolchain.toml")
_CACHES_KEPT = 8
_NOT_INSTALLED = re.compile(
    r"offline|no matching package|failed to (download|load source|select a version|unpack)"
    r"|linker .* not found"
    r"|requires rustc|lock file version|feature `.*` is required|failed to run custom build command"
)


def find_cargo(codebase: Codebase, folder: str) -> Path:
    """Without starting rustup, whose proxies obey the repository."""
    program = find_program(codebase, "Rust", "cargo", [_user_home() / "bin"])
    rustup = program.with_stem("rustup")
    if program.resolve().stem != "rustup" and not (rustup.exists() and rustup.samefile(program)):
        return program.resolve()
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
            return cargo.resolve()
    raise CannotRunError(f"Rust {channel} is not installed.", f"Run `rustup toolchain install {channel}`.")


def _pinned(codebase: Codebase, folder: str) -> str:
    above = nearest(codebase, f"{prefix_of(folder)}_", _PINS) or "."
    text = "".join(codebase.read(prefix_of(above) + name) for name in _PINS)
    found = re.search(r"""^\s*channel\s*=\s*["']([\w.-]+)|\A([\w.-]+)\s*\Z""", text, re.MULTILINE)
    return found[1] or found[2] if found else ""


def _read_toml(path: Path) -> dict[str, Any]:
    return settings_in(".toml", text_in(path))


def _user_home() -> Path:
    """It also holds credentials."""
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def _prepare_home(home: Path) -> list[Path]:
    """Makes `home` a CARGO_HOME with the user's crates and mirrors. Returns what must be readable."""
    users, readable, lines = _user_home(), [home], []
    for name in ("registry", "git"):
        if (users / name).is_dir():
            with suppress(FileExistsError):
                (home / name).symlink_to(users / name)
            readable.append(users / name)
    config = _read_toml(users / "config.toml") or _read_toml(users / "config")
    for table in ("source", "registries"):
        for name, entry in config.get(table, {}).items():
            for key in entry.keys() - {"token", "credential-provider"}:
                value = re.sub(r"(?<=://)[^/@]*@", "", str(entry[key]))
                if key in ("directory", "local-registry"):
                    readable.append(users.parent / value)
                    value = str(readable[-1])
                lines.append(f"{table}.{json.dumps(name)}.{key} = {json.dumps(value)}\n")
    files.write(home / "config.toml", "".join(sorted(lines)).encode())
    return readable


class Target(NamedTuple):
    flags: tuple[str, ...]  # how `cargo test` selects it
    source: Path  # its root module


class Cargo:
    def __init__(self, codebase: Codebase, program: Path, site: Site) -> None:
        self._site, self._cargo, toolchain = site, str(program), program.parent.parent
        key = digest(str(codebase.root), str(_user_home()))[:16]
        cache = build_cache(f"cargo/{key}", site.scratch)
        os.utime(cache)
        files.prune(cache.parent, _CACHES_KEPT)
        # A build script is the change's own code, so a pull request must not leave anything behind.
        self._target = (site.scratch if codebase.rules_tree else cache) / "target"
        self._owner = self._target.with_name("owner")
        home = cache / "home"
        for folder in (self._target, home):
            folder.mkdir(exist_ok=True)
        self._readable = (*_prepare_home(home), *(toolchain / part for part in ("bin", "lib", "libexec")))
        self._env = {
            "PATH": search_path(program.parent),
            "CARGO_HOME": str(home),
            "CARGO_TARGET_DIR": str(self._target),
            "CARGO_NET_OFFLINE": "true",
            "CARGO_PROFILE_DEV_DEBUG": "1",  # line numbers are enough, and build faster
            "CARGO_PROFILE_TEST_DEBUG": "1",
            "RUST_BACKTRACE": "1",
        }
        # Tests of procedural macros link to the standard library dynamically.
        self._libraries = os.pathsep.join(map(str, toolchain.glob("lib/rustlib/*/lib")))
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


def targets_of(package: dict[str, Any]) -> Iterator[Target]:
    """From `cargo metadata`."""
    for target in package["targets"]:
        kind = target["kind"][0]
        if target.get("test") and kind not in ("bench", "custom-build"):
            flags = (f"--{kind}", target["name"]) if kind in ("bin", "test", "example") else ("--lib",)
            features = ",".join(target.get("required-features", ()))
            yield Target(flags + (("--features", features) if features else ()), Path(target["src_path"]))


class BuildError(NamedTuple):
    path: str  # from the workspace's root
    line: int
    text: str


def messages(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        with suppress(ValueError):
            if line.startswith("{"):
                yield json.loads(line)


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


def built_program(build: Completed) -> Path | None:
    artifacts = (each for each in messages(build.output) if each.get("executable"))
    return next((Path(each["executable"]) for each in artifacts if each["profile"]["test"]), None)
