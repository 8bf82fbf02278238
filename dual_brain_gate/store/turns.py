"""Where each conversation with a coding agent stands, and what the reviews of its turns have read."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dual_brain_gate.domain import schema
from dual_brain_gate.domain.findings import Finding
from dual_brain_gate.git import trees
from dual_brain_gate.git.diff import MAX_FILE_BYTES
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.store import files

_KEEP_TURNS = 20
_KEEP_REVIEWS = 100


class Turn(NamedTuple):
    """The work since a conversation's last review. Its trees are not pinned: they hold untracked files,
    which a ref would hand to `git push --mirror`."""

    base_tree: str
    seen_tree: str  # when the agent last stopped
    head: str
    began: float
    words: Sequence[str] = ()  # the user's prompts, redacted
    authors: Sequence[str] = ()
    # running: no stop since the prompt. waiting: stopped, with nothing for a model yet. Or reviewed.
    state: str = "running"
    blocked_by: str = ""  # the key of the review that sent the agent back
    returns: int = 0

    @property
    def request(self) -> str:
        return "\n\n".join(self.words)


class TurnReview(NamedTuple):
    key: str
    reviewer: str
    steps: Mapping[str, Sequence[str]]  # by path: the `version` before, and each that counts as read
    blocking: tuple[Finding, ...]  # with their tests verbatim
    tree: str  # the working tree that it saw


def working_tree(repo: Repository) -> str:
    """Hashed only if something has changed since the last prompt or stop."""
    stamp, left_out = trees.glance(repo, MAX_FILE_BYTES)
    path = _folder(repo, "working-tree")
    if not ((tree := (files.read_json(path) or {}).get(stamp)) and repo.resolve(tree)):
        tree = trees.working_tree(repo, left_out)
        files.write_json(path, {stamp: tree})
    return str(tree)


def version(repo: Repository, tree: str, path: str) -> str:
    """A file's mode and blob; empty where there is no such file."""
    return " ".join(repo.listing(tree).get(path, ()))


def load(repo: Repository, conversation: str) -> Turn | None:
    return _read_turn(_turn_path(repo, conversation))


def latest(repo: Repository) -> list[Turn]:
    """Of every conversation, newest first."""
    return list(filter(None, map(_read_turn, reversed(files.oldest_first(_folder(repo, "turns"))))))


def save(repo: Repository, conversation: str, turn: Turn) -> None:
    files.write_json(_turn_path(repo, conversation), turn._asdict())
    files.prune(_folder(repo, "turns"), _KEEP_TURNS)


def record(repo: Repository, review: TurnReview) -> None:
    saved = review._asdict() | {"blocking": list(map(schema.finding_to_json, review.blocking))}
    files.write_json(_folder(repo, "turn-reviews") / review.key, saved)
    files.prune(_folder(repo, "turn-reviews"), _KEEP_REVIEWS)


def review(repo: Repository, key: str) -> TurnReview | None:
    """A damaged one counts as none, so its change is reviewed again."""
    saved = files.read_json(_folder(repo, "turn-reviews") / key)
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        return TurnReview(**saved | {"blocking": tuple(map(schema.finding_from_json, saved["blocking"]))})
    return None


def reviews(repo: Repository) -> list[TurnReview]:
    """Oldest first."""
    paths = files.oldest_first(_folder(repo, "turn-reviews"))
    return list(filter(None, (review(repo, path.name) for path in paths)))


def _read_turn(path: Path) -> Turn | None:
    with suppress(TypeError):
        return Turn(**files.read_json(path))
    return None


def _turn_path(repo: Repository, conversation: str) -> Path:
    return _folder(repo, "turns") / re.sub(r"[^A-Za-z0-9-]", "_", conversation)[:200]


def _folder(repo: Repository, name: str) -> Path:
    return files.worktree_folder(repo) / name
