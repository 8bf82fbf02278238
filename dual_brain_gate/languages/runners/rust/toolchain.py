"""Finding Cargo and the downloaded crates, without starting rustup: its proxies obey the repository."""

import json
import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.languages.runners import projects
from dual_brain_gate.languages.runners.programs import find_program
from dual_brain_gate.store import files

_PINS = ("rust-toolchain", "rust-toolchain.toml")


class Toolchain(NamedTuple):
    cargo: Path
    user_home: Path  # CARGO_HOME, which also holds credentials

    @property
    def prefix(self) -> Path:
        return self.cargo.parent.parent

    def furnish(self, home: Path) -> tuple[Path, ...]:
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
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    program = find_program(codebase, "cargo", [home / "bin"])
    if program is None:
        raise CannotRunError("Cargo was not found.", "Install Rust and put `cargo` on PATH.")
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
    above = projects.nearest(codebase, f"{projects.prefix_of(folder)}_", _PINS) or "."
    text = "".join(codebase.read(projects.prefix_of(above) + name) for name in _PINS)
    found = re.search(r"""^\s*channel\s*=\s*["']([\w.-]+)|\A([\w.-]+)\s*\Z""", text, re.MULTILINE)
    return found[1] or found[2] if found else ""


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text())
    except (OSError, ValueError):
        return {}
