"""What a sandbox is asked to run, and what all sandboxes let it see."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

# Programs and libraries, and no more of /etc than they need: it also holds keys and registry passwords.
SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu"),
    *(f"/etc/{name}" for name in ("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release")),
    *(f"/etc/{name}" for name in ("passwd", "group", "hosts", "nsswitch.conf", "services", "protocols")),
    *(f"/etc/{name}" for name in ("localtime", "timezone", "mime.types", "ssl/certs", "ssl/openssl.cnf")),
)


class Command(NamedTuple):
    argv: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = {}  # added to the allow-listed environment
    readable: tuple[Path, ...] = ()  # toolchains and installed dependencies
    writable: tuple[Path, ...] = ()
    output_bytes: int = 64 * 1024  # how much of the output's end to keep
    is_build: bool = False  # a compiler, whose time is not a test's


class Completed(NamedTuple):
    code: int
    output: str  # the end of stdout and stderr together
    timed_out: bool
