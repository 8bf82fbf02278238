"""What a checkout of a tree holds: submodules, LFS content and decrypted files. Nothing is downloaded."""

import gzip
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cache, lru_cache
from io import BytesIO
from pathlib import Path
from typing import IO, Literal, NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.git.repository import REGULAR_MODES, SUBMODULE_MODE, Repository, environment_without_git

_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:([0-9a-f]{64})\nsize \d+\n?")
_LOCKED = b"\0GITCRYPT\0"
Lack = Literal["submodule", "partial", "lfs", "locked"]


class Stored(NamedTuple):
    mode: str
    id: str
    repo: Repository
    decrypted: bytes | None = None
    is_crlf: bool = False


class Contents:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._submodules: dict[Path, Repository] = {}
        self.files = cache(self._files)
        self.missing = cache(self._missing)
        self._decrypted = cache(_decrypted)

    def close(self) -> None:
        for repo in self._submodules.values():
            repo.close()

    def _missing(self, tree: str) -> Mapping[str, Lack]:
        """The submodules and files that this clone has no content for."""
        files = self.files(tree)
        lacks: dict[str, Lack] = {
            path: "submodule" for path, each in files.items() if each.mode == SUBMODULE_MODE
        }
        for path in _attribute(self._repo, "filter", (p for p in files if files[p].mode in REGULAR_MODES)):
            if isinstance(data := content_of(files[path]), bytes):
                if data.startswith(_LOCKED):
                    lacks[path] = "locked"
                elif _POINTER.fullmatch(data):
                    lacks[path] = "lfs"
        return lacks | dict.fromkeys(self._repo.absent(tree), "partial")

    def _files(self, tree: str) -> dict[str, Stored]:
        """A submodule stays as one entry if it is not checked out."""
        return dict(self._walk(self._repo, tree))

    def _walk(self, repo: Repository, tree: str) -> Iterator[tuple[str, Stored]]:
        absent = repo.absent(tree)
        # A crafted tree can hold `..` or `.git`.
        listing = {
            p: entry for p, entry in repo.listing(tree).items() if paths.is_inside(p) and p not in absent
        }
        regular = [path for path, entry in listing.items() if entry.mode in REGULAR_MODES]
        has_rules = any(path.endswith(".gitattributes") for path in regular)
        filtered, endings = _filtered(repo, regular), _attribute(repo, "eol", regular) if has_rules else {}
        for path, (mode, object_id) in listing.items():
            inner = self._submodule(repo, path) if mode == SUBMODULE_MODE else None
            # For a commit that was never fetched, the user's tests see the one that is checked out.
            if inner and (
                inner_tree := inner.resolve(f"{object_id}^{{tree}}") or inner.resolve("HEAD^{tree}")
            ):
                yield from ((f"{path}/{name}", stored) for name, stored in self._walk(inner, inner_tree))
                continue
            plain = self._decrypted(repo, path, object_id) if path in filtered else None
            yield path, Stored(mode, object_id, repo, plain, endings.get(path) == "crlf")

    def _submodule(self, repo: Repository, path: str) -> Repository | None:
        for folder in (root / path for root in repo.working_trees):
            if folder not in self._submodules and (folder / ".git").exists() and folder.resolve() == folder:
                with suppress(GateError):
                    if (inner := Repository(folder, environment_without_git())).root == folder:
                        self._submodules[folder] = inner
            if folder in self._submodules:
                return self._submodules[folder]
        return None


def content_of(stored: Stored) -> bytes | Path:
    """The bytes, or the file in which LFS keeps them."""
    if stored.decrypted is not None:
        return stored.decrypted
    data = stored.repo.blob(stored.id)
    if _POINTER.fullmatch(data):
        return _in_lfs(stored.repo, data) or data
    return re.sub(rb"\r?\n", b"\r\n", data) if stored.is_crlf and b"\0" not in data else data


def pieces(repo: Repository, object_id: str, size: int, unpack: bool = False) -> Iterator[bytes]:
    """A file of any length, or what LFS keeps for it. With `unpack`, as much as gzip can make of it."""
    with _opened(repo, object_id, size) as stream:
        yield from _gunzipped(stream, size) if unpack else iter(lambda: stream.read(size), b"")


def _opened(repo: Repository, object_id: str, size: int) -> AbstractContextManager[IO[bytes]]:
    head = repo.blob(object_id, size + 1)
    if kept := _in_lfs(repo, head):
        return kept.open("rb")
    return BytesIO(head) if len(head) <= size else repo.stream(object_id, size)


def _gunzipped(stream: IO[bytes], size: int) -> Iterator[bytes]:
    """gzip's own `read` would lose the last piece of a file that is cut short."""
    source, piece = gzip.GzipFile(fileobj=stream), bytearray()
    with suppress(gzip.BadGzipFile, zlib.error, EOFError):
        while more := source.read1(size - len(piece)):
            piece += more
            if len(piece) == size:
                yield bytes(piece)
                piece.clear()
    yield bytes(piece)


def _in_lfs(repo: Repository, data: bytes) -> Path | None:
    name = pointer[1].decode() if (pointer := _POINTER.fullmatch(data)) else ""
    return kept if name and (kept := _lfs_store(repo) / name[:2] / name[2:4] / name).is_file() else None


@lru_cache(maxsize=16)
def _lfs_store(repo: Repository) -> Path:
    return repo.common_dir / (repo.text("config", "--path", "lfs.storage", ok=(0, 1)) or "lfs") / "objects"


def _filtered(repo: Repository, files: list[str]) -> set[str]:
    """Files for which the user's own git config has a program that restores them, as git-crypt's does."""
    rows = repo.text("config", "-z", "--get-regexp", r"^filter\..*\.smudge$", ok=(0, 1)).split("\0")
    commands = dict(row.partition("\n")[::2] for row in rows if row)
    drivers = {
        name[len("filter.") : -len(".smudge")] for name, run in commands.items() if run not in ("", "cat")
    }
    if not (drivers := drivers - {"lfs"}):
        return set()
    return {path for path, driver in _attribute(repo, "filter", files).items() if driver in drivers}


def _attribute(repo: Repository, name: str, files: Iterable[str]) -> dict[str, str]:
    """Its value for each file that has one."""
    listed = os.fsencode("".join(f"{path}\0" for path in files))
    fields = repo.text("check-attr", "-z", "--stdin", name, stdin=listed, ok=(0, 128)).split("\0")
    pairs = zip(fields[::3], fields[2::3], strict=False)
    return {path: value for path, value in pairs if value not in ("unspecified", "unset")}


def _decrypted(repo: Repository, path: str, object_id: str) -> bytes | None:
    with suppress(GateError):
        plain = repo.run("-c", "core.autocrlf=false", "cat-file", "--filters", f"--path={path}", object_id)
        return None if plain == repo.blob(object_id) else plain
    return None
