"""A repository, read through git's plumbing so that no user setting changes what the gate sees."""

import atexit
import os
import re
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from dual_brain_gate.domain.change import Entry, Match
from dual_brain_gate.domain.errors import GitError, UsageError

REGULAR_MODES = ("100644", "100755")
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
# These override the options that the gate passes.
_OVERRIDES = ("GIT_DIFF_OPTS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS")
_MAX_ALTERNATIVES = 200  # more take long to compile as one pattern
# Otherwise a partial clone fetches each object that it lacks. An older git knows only the second.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def decode_text(data: bytes) -> str | None:
    """None for binary data. Bytes that are not UTF-8 survive a round trip through `encode_text`."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace")
    return None if b"\0" in data[:8000] else data.decode("utf-8", "surrogateescape")


def encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def environment_without_git() -> dict[str, str]:
    """For a child that may run git elsewhere: a hook's GIT_* variables would aim it at the user's commit."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


class Repository:
    def __init__(
        self,
        start: Path | None = None,
        env: Mapping[str, str] | None = None,
        meanwhile: Iterable[object] = (),
    ) -> None:
        """Open the repository around `start`. Each wait for git is used to advance `meanwhile` by a step."""
        self.root, self._meanwhile = start or Path(), iter(meanwhile)
        self.env = {k: v for k, v in (os.environ if env is None else env).items() if k not in _OVERRIDES}
        self._reader: subprocess.Popen[bytes] | None = None
        self.index_stamp: tuple[int, ...] = ()  # of the index, when it was last read
        self._reading = threading.RLock()
        self._listings: dict[str, dict[str, Entry]] = {}
        self._left_out: dict[str, tuple[str, ...]] = {}
        self._absent: dict[str, frozenset[str]] = {}
        self._searchable: dict[str, str] = {}
        self.is_offline = False
        query = ("--show-toplevel", "--git-dir", "--git-common-dir", "--git-path", "index")
        try:
            found = self.text("rev-parse", "--path-format=absolute", *query).split("\n")
        except GitError as error:
            raise UsageError(error.message, "Run this in a git working tree; `git init` makes one.") from None
        if len(found) != 4:
            raise UsageError("This git is too old.", "Install git 2.31 or later.")
        self.root, self.git_dir, self.common_dir, self.index = map(Path, found)
        main = [self.common_dir.parent] if self.common_dir.name == ".git" else []
        self.working_trees = tuple(dict.fromkeys([self.root, *main]))
        with suppress(OSError):
            self.is_offline = any(
                name.endswith(".promisor") for name in os.listdir(self.common_dir / "objects/pack")
            )
        # Inside a hook these are relative to a folder that the gate is about to leave.
        for name, path in zip(_LOCATIONS, (self.git_dir, self.root, self.index), strict=True):
            if name in self.env or "GIT_DIR" in self.env:
                self.env[name] = str(path)

    def allow_downloads(self, allowed: bool = True) -> None:
        """For a partial clone, which is otherwise read as far as it goes."""
        self.close()
        self.is_offline = not allowed
        self._absent.clear()
        self._searchable.clear()

    def absent(self, tree: str) -> frozenset[str]:
        """The files whose content a partial clone has not downloaded."""
        if self.is_offline and tree not in self._absent:
            rows = set(
                self.text("rev-list", "--objects", "--missing=print", "--no-object-names", tree).split()
            )
            self._absent[tree] = frozenset(
                p for p, entry in self.listing(tree).items() if f"?{entry.id}" in rows
            )
        return self._absent.get(tree, frozenset())

    def _start(
        self, *args: str, env: Mapping[str, str] = {}, stderr: int = subprocess.DEVNULL
    ) -> "subprocess.Popen[bytes]":
        env, pipe = {**self.env, **(_OFFLINE if self.is_offline else {}), **env}, subprocess.PIPE
        try:
            return subprocess.Popen(
                ("git", *args), cwd=self.root, env=env, stdin=pipe, stdout=pipe, stderr=stderr
            )
        except FileNotFoundError:
            raise UsageError("git was not found.", "Install it and put it on PATH.") from None

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        ok: tuple[int, ...] = (0,),
        seconds: float | None = None,
    ) -> bytes:
        with self._start(*args, env=env, stderr=subprocess.PIPE) as git:
            try:
                next(self._meanwhile, None)
                output, errors = git.communicate(stdin, seconds)
            finally:
                git.kill()
        if git.returncode not in ok:
            complaint = errors.decode(errors="replace").strip().removeprefix("fatal: ")
            raise GitError(f"git: {complaint.rstrip('.') or f'exit status {git.returncode}'}.")
        return output

    def text(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}, ok: tuple[int, ...] = (0,)
    ) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env, ok=ok)).removesuffix("\n")

    def resolve(self, name: str) -> str:
        """The id of the object with this name, or "" when there is none."""
        return "" if "\n" in name else self._request(name)[0]

    def blob(self, object_id: str, limit: int | None = None) -> bytes:
        """A blob's raw bytes, or only the first `limit` of them."""
        found, data = self._request(object_id, limit)
        if not found:
            raise GitError(f"git has no object {object_id}.", "Run `git fetch`, or `git fsck` for damage.")
        return data

    @contextmanager
    def stream(self, object_id: str, size: int) -> Iterator[IO[bytes]]:
        """A blob of any length, of which about `size` bytes are in memory."""
        with self._start("-c", f"core.bigFileThreshold={size}", "cat-file", "blob", object_id) as reader:
            assert reader.stdout
            yield reader.stdout
            is_left_early = reader.stdout.read(1)  # git then fails on the closed pipe
        if reader.returncode and not is_left_early:
            raise GitError(f"git could not read the object {object_id}.", "Run `git fsck`.")

    def leave_out(self, tree: str, folders: Iterable[str]) -> None:
        """Keep these folders out of the tree's listing and of searches in it."""
        self._left_out[tree] = tuple(f"{folder}/" for folder in folders)
        self._listings.pop(tree, None)

    def listing(self, tree: str) -> Mapping[str, Entry]:
        """Every file of a tree."""
        if tree not in self._listings:
            entries = {}
            for row in self.text("ls-tree", "-r", "-z", "--full-tree", tree).split("\0")[:-1]:
                details, path = row.split("\t", 1)
                mode, _, object_id = details.split()
                if not path.startswith(self._left_out.get(tree, ())):
                    entries[path] = Entry(mode, object_id)
            self._listings[tree] = entries
        return self._listings[tree]

    def read(self, tree: str, path: str) -> str | None:
        """A regular file's text, or None when the tree has no such text file."""
        entry = self.listing(tree).get(path)
        is_there = entry and entry.mode in REGULAR_MODES and path not in self.absent(tree)
        return decode_text(self.blob(entry.id)) if entry and is_there else None

    def read_one(self, tree: str, path: str) -> bytes | None:
        """The bytes at a well-known path, without the cost of listing the tree."""
        found, data = self._request(f"{tree}:{path}")
        return data if found else None

    def grep(
        self, tree: str, needles: Iterable[str], *options: str, globs: Iterable[str] = ()
    ) -> list[Match]:
        """Lines that hold any of the fixed strings. `options` go to `git grep`, such as -w or -i."""
        wanted = [line for needle in needles for line in needle.split("\n") if line.strip()]
        if not wanted:
            return []
        syntax, pattern = "-F", "\n".join(wanted)
        if 1 < len(wanted) <= _MAX_ALTERNATIVES:
            # Given several patterns, git scans the rest of a file for each of them again after every match.
            syntax, pattern = "-E", "|".join(re.sub(r"[.[\\*+?(){|^$]", r"\\\g<0>", each) for each in wanted)
        return self.search(tree, pattern, syntax, *options, globs=globs)

    def search(self, tree: str, pattern: str, *options: str, globs: Iterable[str] = ()) -> list[Match]:
        if self.absent(tree):  # git would give up at the first of them
            from dual_brain_gate.git.trees import tree_with

            if tree not in self._searchable:
                self._searchable[tree] = tree_with(self, tree, dict.fromkeys(self.absent(tree)))
            tree = self._searchable[tree]
        command = ("grep", "-nzI", "--no-color", "--no-column", "--no-recurse-submodules", *options)
        # In the C locale no byte of a needle or a file is invalid.
        stdin, env = encode_text(pattern), {"LC_ALL": "C"} if "-E" in options else {}
        globs = (*globs, *(f":(exclude,literal){folder}" for folder in self._left_out.get(tree, ())))
        output = self.text(*command, "-f", "-", tree, "--", *globs, stdin=stdin, env=env, ok=(0, 1))
        rows = (row.split("\0", 2) for row in output.split("\n"))
        return [Match(row[0][len(tree) + 1 :], int(row[1]), row[2]) for row in rows if len(row) == 3]

    def close(self) -> None:
        if reader := self._reader:
            self._reader = None
            atexit.unregister(self.close)
            reader.kill()
            reader.communicate()

    def start_reading(self) -> "subprocess.Popen[bytes]":
        """Called early, it lets git start up while another command runs."""
        with self._reading:
            if self._reader is None:
                self._reader = self._start("cat-file", "--batch")
                atexit.register(self.close)
            return self._reader

    def _request(self, name: str, limit: int | None = None) -> tuple[str, bytes]:
        with self._reading:
            reader = self.start_reading()
            requests, replies = reader.stdin, reader.stdout
            assert requests
            assert replies
            requests.write(os.fsencode(name) + b"\n")
            requests.flush()
            header = replies.readline().split()
            if not header:  # git gives up on some names, such as an upstream that is not set
                self.close()
            if not header or not header[-1].isdigit():
                return "", b""
            size = int(header[-1])
            if limit is not None and size > limit:
                data = replies.read(limit)
                self.close()  # cheaper than reading a huge blob to its end
            else:
                data = replies.read(size + 1)[:-1]
            return header[0].decode(), data
