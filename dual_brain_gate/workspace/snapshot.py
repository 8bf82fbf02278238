"""A folder that holds exactly one tree, as the user's checkout of it would.

`git archive` would omit `export-ignore` files, and `checkout-index` would download what the clone lacks.
Moving to another tree rewrites only what differs, and undoes whatever a test did to the folder.
"""

import os
import posixpath
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import AS_IS, Overlay
from dual_brain_gate.git.contents import Contents, Stored, content_of
from dual_brain_gate.git.repository import SUBMODULE_MODE, SYMLINK_MODE

_Content = Stored | bytes | Path
_Stamp = tuple[int, int, int]
_LARGEST_COPY = 16 * 2**20


class Snapshot:
    def __init__(self, contents: Contents, root: Path, may_link: bool) -> None:
        """`may_link`: a sandbox keeps tests from writing through a link, so large files need no copy."""
        self.root = root
        self.linked: set[Path] = set()
        self._contents, self._may_link = contents, may_link
        self._written: dict[str, tuple[_Content, _Stamp]] = {}
        root.mkdir()

    def switch(self, tree: str, overlay: Overlay = AS_IS) -> None:
        listing = self._contents.files(tree)
        wanted = {path: content for path, content in {**listing, **overlay}.items() if content is not None}
        kept: set[str] = set()
        self._sweep(str(self.root), "", wanted, kept)
        folders: set[str] = set()
        # Links come last, so that nothing is ever written through one.
        for path in sorted(wanted.keys() - kept, key=lambda path: _is_link(wanted[path])):
            folder = posixpath.dirname(path)
            if folder not in folders:
                if _behind_link(path, wanted):
                    continue
                os.makedirs(f"{self.root}/{folder}", exist_ok=True)
                folders.add(folder)
            self._write(path, wanted[path], path in listing and listing[path].mode == "100755")

    def _sweep(self, folder: str, prefix: str, wanted: Mapping[str, _Content], kept: set[str]) -> bool:
        """Remove all that is not wanted or not as it was written. Returns whether anything is left."""
        os.chmod(folder, 0o755)
        anything_left = False
        for item in list(os.scandir(folder)):
            path = prefix + item.name
            if item.is_dir(follow_symlinks=False):
                if self._sweep(item.path, f"{path}/", wanted, kept):
                    anything_left = True
                else:
                    os.rmdir(item.path)
            elif self._written.get(path) == (wanted.get(path), _stamp(item.stat(follow_symlinks=False))):
                kept.add(path)
                anything_left = True
            else:
                os.unlink(item.path)
        return anything_left

    def _write(self, path: str, content: _Content, executable: bool) -> None:
        target = f"{self.root}/{path}"
        # Where case is ignored two paths can collide, and on Windows a link may be refused.
        with suppress(FileExistsError, PermissionError):
            if isinstance(content, Path):
                os.symlink(content, target)
            elif isinstance(content, Stored) and content.mode == SUBMODULE_MODE:
                os.makedirs(target)
            elif isinstance(content, Stored) and content.mode == SYMLINK_MODE:
                link = os.fsdecode(content.repo.blob(content.id))
                if not paths.is_inside(posixpath.normpath(posixpath.join(posixpath.dirname(path), link))):
                    return
                os.symlink(link, target)
            else:
                self._write_file(
                    target, content if isinstance(content, bytes) else content_of(content), executable
                )
            self._written[path] = (content, _stamp(os.lstat(target)))

    def _write_file(self, target: str, data: bytes | Path, executable: bool) -> None:
        if (
            isinstance(data, Path)
            and self._may_link
            and not executable
            and data.stat().st_size > _LARGEST_COPY
        ):
            self.linked.add(data)
            os.symlink(data, target)
            return
        with open(target, "xb") as file:
            if isinstance(data, bytes):
                file.write(data)
            else:
                with data.open("rb") as kept:
                    shutil.copyfileobj(kept, file)
        if executable:
            os.chmod(target, 0o755)


def remove_folder(folder: Path) -> None:
    """Also what a test or a toolchain made read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for path in (os.path.join(parent, name) for name in names):
                if not os.path.islink(path):
                    os.chmod(path, stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


def _is_link(content: _Content | None) -> bool:
    return isinstance(content, Path) or (isinstance(content, Stored) and content.mode == SYMLINK_MODE)


def _behind_link(path: str, wanted: Mapping[str, _Content]) -> bool:
    while path := posixpath.dirname(path):
        if path in wanted:
            return True
    return False


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ctime_ns, status.st_size, status.st_mode
