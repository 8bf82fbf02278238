"""A small key-value cache. Losing it costs time, never correctness."""

from contextlib import suppress
from typing import Any

from dual_brain_gate import __version__
from dual_brain_gate.domain.findings import digest
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files

_KEEP = 500


class Cache:
    def __init__(self, repo: Repository, name: str) -> None:
        self._folder = files.shared_folder(repo) / "cache" / name

    def get(self, *key: str) -> Any:
        return files.read_json(self._folder / digest(__version__, *key))

    def put(self, *key: str, value: object) -> None:
        with suppress(OSError):
            files.write_json(self._folder / digest(__version__, *key), value)
            files.prune(self._folder, _KEEP)
