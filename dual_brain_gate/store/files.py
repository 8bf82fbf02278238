"""Where state lives, and how it is written so that a kill or a second run cannot corrupt it."""

import json
import os
import threading
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from dual_brain_gate.domain.findings import digest
from dual_brain_gate.git.repository import Repository

STATE = "dual-brain"
QUEUE, UNSEEN = "queue", "unseen"  # the ledger's folders, which every hook looks into


def worktree_folder(repo: Repository) -> Path:
    """For reports and tasks, which belong to one working tree."""
    return _writable(repo.git_dir)


def shared_folder(repo: Repository) -> Path:
    """For the cache, the journal and the store, which linked worktrees share."""
    return _writable(repo.common_dir)


def _writable(git_dir: Path) -> Path:
    if os.access(git_dir, os.W_OK):
        return git_dir / STATE
    # Some agents' sandboxes make the git directory read-only, and the home folder too.
    import getpass
    import tempfile

    private = Path(tempfile.gettempdir(), f"dual-brain-state-{getpass.getuser()}")
    private.mkdir(mode=0o700, exist_ok=True)
    if hasattr(os, "getuid") and private.lstat().st_uid != os.getuid():
        raise PermissionError(f"{private} belongs to another user")
    return private / digest(str(git_dir))[:16]


def locked(path: Path, seconds: float = 60) -> AbstractContextManager[object]:
    """Takes turns between processes, and ends with a holder that is killed. Raises OSError."""
    from filelock import FileLock

    return FileLock(path, timeout=seconds)


def write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.{threading.get_ident()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value).encode())


def read_json(path: Path) -> Any:
    """None when the file is missing or damaged."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


def oldest_first(folder: Path) -> list[Path]:
    """Without drafts, and without what another run removes meanwhile."""
    written: dict[Path, int] = {}
    with suppress(FileNotFoundError, NotADirectoryError):
        for name in os.listdir(folder):
            with suppress(FileNotFoundError):
                written |= {} if name[0] == "." else {folder / name: os.stat(folder / name).st_mtime_ns}
    return sorted(written, key=written.__getitem__)


def prune(folder: Path, keep: int) -> None:
    """Remove all but the newest entries."""
    for path in oldest_first(folder)[:-keep]:
        if path.is_dir():
            import shutil

            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
