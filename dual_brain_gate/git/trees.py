"""Making tree objects without touching the user's index."""

import atexit
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from dual_brain_gate.domain.change import Entry
from dual_brain_gate.domain.errors import GitError, UsageError
from dual_brain_gate.git.repository import Repository

# A throwaway index must not leave shared index files behind, or wake a file system monitor.
_PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false")


def empty_tree(repo: Repository) -> str:
    return repo.text("hash-object", "-t", "tree", "--stdin")


def is_restaged(repo: Repository, tree: str) -> bool:
    """Whether the index holds something else than when `staged_tree` gave this tree."""
    return _stamp(repo.index) != repo.index_stamp and staged_tree(repo) != tree


def staged_tree(repo: Repository) -> str:
    repo.index_stamp = _stamp(repo.index)
    with _scratch_index(repo, copy=True) as env:
        try:
            return repo.text(*_PLAIN_INDEX, "write-tree", "--missing-ok", env=env)
        except GitError as error:
            if "unmerged" in error.message:
                hint = "Resolve them, `git add` the files, and run this again."
                raise UsageError("The index has unresolved conflicts.", hint) from None
            raise


def working_tree(repo: Repository, leave_out: Iterable[str] = ()) -> str:
    """Tracked and untracked files as they are on disk, without the ignored ones."""
    paths = os.fsencode("\0".join([".", *(f":(exclude,literal){path}" for path in leave_out)]))
    plain = ("-c", "core.safecrlf=false", "-c", "core.sparseCheckout=false")  # else a file outside is refused
    add = (*plain, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul")
    with _scratch_index(repo, copy=True) as env:
        repo.run(*_PLAIN_INDEX, *add, stdin=paths, env=env)
        return repo.text(*_PLAIN_INDEX, "write-tree", "--missing-ok", env=env)


def glance(repo: Repository, max_bytes: int) -> tuple[str, list[str]]:
    """A stamp that changes when the working tree does, got without reading an untracked file. And what it
    leaves out of those: larger files, and other repositories."""
    stamps: list[object] = [_stamp(repo.index)]
    left_out = []
    for row in repo.text("ls-files", "-zt", "--modified", "--others", "--exclude-standard").split("\0")[:-1]:
        path = row[2:]
        stamp = _stamp(repo.root / path)
        if row[0] == "?" and (path.endswith("/") or (stamp and stamp[0] > max_bytes)):
            left_out.append(path)
        else:
            stamps.append((path, stamp))
    return repr(stamps), left_out


def edited_tree(repo: Repository, tree: str, files: Mapping[str, bytes]) -> str:
    return tree_with(repo, tree, stored(repo, files, repo.listing(tree)))


def tree_with(repo: Repository, tree: str, entries: Mapping[str, Entry | None]) -> str:
    with _scratch_index(repo, copy=False) as env:
        repo.run(*_PLAIN_INDEX, "read-tree", tree, env=env)
        update_index(repo, entries, env)
        return repo.text(*_PLAIN_INDEX, "write-tree", "--missing-ok", env=env)


def stored(repo: Repository, files: Mapping[str, bytes], modes: Mapping[str, Entry]) -> dict[str, Entry]:
    """These exact bytes, as blobs."""
    return {
        path: Entry(
            modes[path].mode if path in modes else "100644",
            repo.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data),
        )
        for path, data in files.items()
    }


def update_index(repo: Repository, entries: Mapping[str, Entry | None], env: Mapping[str, str] = {}) -> None:
    """In one atomic step. None takes a file out."""
    removal = ("0", empty_tree(repo)) if None in entries.values() else ()  # with mode 0, any id will do
    rows = "".join(f"{' '.join(entry or removal)}\t{path}\0" for path, entry in entries.items())
    plain = _PLAIN_INDEX if env else ()
    repo.run(*plain, "update-index", "-z", "--index-info", stdin=os.fsencode(rows), env=env)


def _stamp(path: Path) -> tuple[int, ...]:
    with suppress(FileNotFoundError, NotADirectoryError):
        status = path.lstat()
        return status.st_size, status.st_ino, status.st_ctime_ns
    return ()


@contextmanager
def _scratch_index(repo: Repository, copy: bool) -> Iterator[dict[str, str]]:
    """Even `git write-tree` rewrites the index that it reads, so it gets a copy."""
    index = _scratch_folder(repo) / f"dual-brain-index-{os.getpid()}-{threading.get_ident()}"
    try:
        if copy and repo.index.exists():
            index.write_bytes(repo.index.read_bytes())
            # git compares the index's own time with its entries' to notice edits within one clock tick.
            written = repo.index.stat().st_mtime_ns
            os.utime(index, ns=(written, written))
        yield {"GIT_INDEX_FILE": str(index)}
    finally:
        with suppress(FileNotFoundError):
            index.unlink()


def _scratch_folder(repo: Repository) -> Path:
    """The git directory or, where that is read-only, a temporary folder that also takes new objects."""
    objects = repo.common_dir / "objects"
    if os.access(repo.git_dir, os.W_OK) and os.access(objects, os.W_OK):
        return repo.git_dir
    if repo.env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES") != str(objects):
        import shutil
        import tempfile

        folder = tempfile.mkdtemp(prefix="dual-brain-objects-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        repo.env.update(GIT_OBJECT_DIRECTORY=folder, GIT_ALTERNATE_OBJECT_DIRECTORIES=str(objects))
        repo.close()  # its reader does not know the new folder
    return Path(repo.env["GIT_OBJECT_DIRECTORY"])
