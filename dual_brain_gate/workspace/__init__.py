"""The two frozen trees of a change: reading them, searching them, and running code on them."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from threading import Lock
from types import MappingProxyType
from typing import TYPE_CHECKING

from dual_brain_gate import config
from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import Change, Entry, Match, split_lines
from dual_brain_gate.domain.phrases import uncoloured
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.languages import language_of
from dual_brain_gate.workspace.masking import Masker

if TYPE_CHECKING:
    from dual_brain_gate.domain.codebase import Overlay, Site
    from dual_brain_gate.workspace.running import TestBench

_OUTPUT_LINES = 40


class Workspace:
    """A `Codebase`. A skip only reads, so the snapshot and the sandbox are made on first use."""

    def __init__(
        self,
        repo: Repository,
        change: Change,
        settings: Settings,
        deadline: Deadline,
        rules_tree: str = "",
        may_run_code: bool = True,
    ) -> None:
        self.repo, self.change, self.settings, self.deadline = repo, change, settings, deadline
        self.rules_tree, self.may_run_code = rules_tree, may_run_code
        self.root: Path = repo.root
        self.working_trees = repo.working_trees
        if packages := [file.path for file in change.files if file.content == "packages"]:
            for tree in (change.base_tree, change.new_tree):
                repo.leave_out(tree, packages)
        self.redact = Masker(repo, change, settings.reviewers, deadline)
        self._bench: TestBench | None = None
        self._opening = Lock()
        for language in filter(None, {language_of(file.path) for file in change.files}):
            language.prepare(self)

    def of(self, change: Change) -> "Workspace":
        """For another change, within the same run."""
        return Workspace(self.repo, change, self.settings, self.deadline, self.rules_tree, self.may_run_code)

    def close(self) -> None:
        if self._bench:
            self._bench.close()

    def files(self, tree: str = "") -> Mapping[str, Entry]:
        return self.repo.listing(tree or self.change.new_tree)

    def read(self, path: str, tree: str = "") -> str:
        return self.repo.read(tree or self.change.new_tree, path) or ""

    def read_bytes(self, path: str, tree: str = "") -> bytes | None:
        return self.repo.read_one(tree or self.change.new_tree, path)

    def text_of(self, path: str) -> str:
        """A file in the new tree or, if the change deletes it, as it was."""
        if file := self.change.file(path):
            return file.old_text if file.status == "deleted" else file.new_text
        return self.read(path)

    def masked_lines(self, path: str) -> list[str]:
        """For showing a part of a file: a secret is known by the whole, and could not be once it is cut."""
        return split_lines(self.redact(self.text_of(path), path))

    def grep(
        self, needles: Iterable[str], *options: str, globs: Iterable[str] = (), tree: str = ""
    ) -> list[Match]:
        return self.repo.grep(tree or self.change.new_tree, needles, *options, globs=globs)

    def git(self, *args: str, stdin: Iterable[str] = ()) -> list[str]:
        listed = os.fsencode("".join(f"{path}\0" for path in stdin))
        return self.repo.text(*args, stdin=listed, ok=(0, 1, 128)).split("\0")[:-1]

    def untracked(self, root: Path, pattern: str) -> list[str]:
        """In one of the working trees, ignored or not. git follows no link that a repository has laid."""
        return self.git("-C", str(root), f"--work-tree={root}", "ls-files", "-z", "--others", "--", pattern)

    def is_private(self, path: str) -> bool:
        """Whether `ignore` keeps it from every model, by the rules in force or on their way in or out."""
        return any(paths.is_ignored(path, patterns) for patterns in self._ignore_lists)

    @cached_property
    def _ignore_lists(self) -> set[tuple[str, ...]]:
        trees = (self.change.base_tree, self.change.new_tree, "")
        others = (config.ignored_by(self.repo, tree) for tree in trees)
        return {self.settings.ignore, *others, (("*",) if config.is_not_downloaded(self.repo) else ())}

    @property
    def bench(self) -> "TestBench":
        from dual_brain_gate.workspace.running import TestBench

        with self._opening:
            self._bench = self._bench or TestBench(self)
            return self._bench

    def checkout(
        self, tree: str, overlay: "Overlay" = MappingProxyType({}), seconds: float | None = None
    ) -> AbstractContextManager["Site"]:
        return self.bench.checkout(tree, overlay, seconds)

    def lacks_content(self, path: str) -> bool:
        return path in self.bench.contents.missing(self.change.new_tree)

    def without_secrets(self, output: str) -> str:
        return self._bench.secrets.hide(output) if self._bench else output

    def tidy(self, output: str) -> str:
        output = uncoloured(output)  # first, since a colour may cut a secret in two
        if self._bench:
            output = self.without_secrets(self._bench.without_own_paths(output))
            output = self._bench.secrets.hide_names(output)
        lines = re.sub(r"(?<= at )0x[0-9a-f]{6,}", "0x...", self.redact(output)).strip("\n").split("\n")
        if len(lines) > _OUTPUT_LINES:
            lines[_OUTPUT_LINES // 4 : -_OUTPUT_LINES * 3 // 4] = ["..."]
        return "\n".join(line[:300].rstrip() for line in lines)
