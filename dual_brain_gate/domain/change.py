"""A change: two frozen trees and what differs between them."""

import re
from bisect import bisect_left, bisect_right
from typing import Literal, NamedTuple

Source = Literal["staged", "worktree", "range"]
FileStatus = Literal["added", "deleted", "modified", "renamed"]
# packages: a whole folder of installed ones, such as `.venv`, as one entry.
Content = Literal["text", "binary", "symlink", "submodule", "lfs", "oversized", "packages"]


def split_lines(text: str) -> list[str]:
    """Lines as git counts them. `str.splitlines` also breaks at form feeds and U+2028."""
    lines = text.split("\n")
    return lines if lines[-1] else lines[:-1]


class Entry(NamedTuple):
    """A file of a tree."""

    mode: str
    id: str


class Match(NamedTuple):
    path: str
    line: int
    text: str


class Hunk(NamedTuple):
    """Replaced lines, without context. A side with no lines starts at the line that follows the gap."""

    old_start: int
    removed: tuple[str, ...]
    new_start: int
    added: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added)

    def touches(self, first: int, last: int) -> bool:
        """Whether it meets these lines of the new file. A deletion touches both of its neighbours."""
        if self.added:
            return self.new_start <= last and first < self.new_start + len(self.added)
        return self.new_start - 1 <= last and first <= self.new_start


class FileChange(NamedTuple):
    """One file. The texts and hunks are empty unless `content` is text or symlink."""

    path: str
    old_path: str
    status: FileStatus
    old_mode: str
    new_mode: str
    content: Content
    old_text: str = ""
    new_text: str = ""
    hunks: tuple[Hunk, ...] = ()
    old_id: str = ""  # of the blobs
    new_id: str = ""

    @property
    def size(self) -> int:
        return sum(hunk.size for hunk in self.hunks)

    def touches(self, first: int, last: int) -> bool:
        return bool(self.hunks_touching(first, last))

    def hunks_touching(self, first: int, last: int) -> list[Hunk]:
        start = bisect_left(self.hunks, first, key=lambda hunk: hunk.new_start + len(hunk.added))
        end = bisect_right(self.hunks, last + 1, key=lambda hunk: hunk.new_start)
        return [hunk for hunk in self.hunks[start:end] if hunk.touches(first, last)]

    def adds_alike(self, quote: str) -> bool:
        """Whether an added line is the quoted one, with a few of its names replaced."""
        quoted = re.findall(r"\w+|\S", quote)
        for line in self.added_lines().values():
            if len(tokens := re.findall(r"\w+|\S", line)) == len(quoted):
                swapped = [old + new for old, new in zip(quoted, tokens, strict=True) if old != new]
                if len(swapped) <= len(quoted) / 3 and all(pair.isidentifier() for pair in swapped):
                    return True
        return False

    def added_lines(self) -> dict[int, str]:
        return {n: line for hunk in self.hunks for n, line in enumerate(hunk.added, hunk.new_start)}


class Change(NamedTuple):
    source: Source
    base_tree: str
    new_tree: str
    files: tuple[FileChange, ...]
    base_commit: str = ""  # empty before the first commit
    head_commit: str = ""  # only a range has one
    parents: tuple[str, ...] = ()  # the trees that a merge joins

    def file(self, path: str) -> FileChange | None:
        return next((file for file in self.files if file.path == path), None)

    def adds(self, path: str, quote: str) -> bool:
        """Whether this code stands in the file more often than before. What was masked in it is left out."""
        file, code = self.file(path), "".join(max(quote.split("[REDACTED]"), key=len).split())
        before, after = (
            "".join(text.split()) for text in ((file.old_text, file.new_text) if file else ("", ""))
        )
        return after.count(code) > before.count(code)
