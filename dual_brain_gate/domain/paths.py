"""Questions about repository paths, which always use forward slashes."""

import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GATE_FOLDER = ".dual-brain"


def is_inside(path: str) -> bool:
    """Whether the path stays in the working tree and out of `.git`, on every platform."""
    parts = path.replace("\\", "/").split("/")
    if "\0" in path or re.match(r"[A-Za-z]:", path):
        return False
    # Windows drops trailing dots and spaces, and knows `.git` as `git~1`.
    return not any(part.lower().rstrip(". ") in ("", ".git", "git~1") for part in parts)


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Match as .gitignore does. Brackets also stand for themselves, as in the route `app/[id]/`."""
    return bool(patterns) and _spec(tuple(patterns)).match_file(_composed(path))


def is_ignored(path: str, patterns: Collection[str]) -> bool:
    """In either case: on macOS and Windows, git takes `*.csv` to cover EXPORT.CSV, and so do its users."""
    return matches(path, patterns) or matches(path.lower(), [pattern.lower() for pattern in patterns])


def _composed(text: str) -> str:
    from unicodedata import normalize

    return normalize("NFC", text)


@cache
def _spec(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    rooted = (re.sub(r"^(!?)\./", r"\1/", _composed(pattern).rstrip("\\")) for pattern in patterns)
    return GitIgnoreSpec.from_lines(
        form for pattern in rooted for form in dict.fromkeys((pattern, re.sub(r"(?<!\\)\[", r"\\[", pattern)))
    )
