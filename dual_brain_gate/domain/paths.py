"""Questions about repository paths, which always use forward slashes."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

GATE_FOLDER = ".dual-brain"
# Deep in a Python package, a `test` folder is that package's own code, as django/test/ is.
TEST_PATH = (
    r"(^|/)(tests|__tests__|testdata)/|(^|(^|/)src/)test/|/test/(?!.*\.py$)"
    r"|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.(py|go|rs|rb|sh)$"
    r"|\.(test|spec)\.([cm]?[jt]sx?|coffee)$|_spec\.rb$|Tests?\.(java|kt|cs|php)$"
)


def is_test(path: str) -> bool:
    """Whether the file is a test or exists to support tests."""
    return re.search(TEST_PATH, path) is not None


def is_inside(path: str) -> bool:
    """Whether the path stays in the working tree and out of `.git`, on every platform."""
    parts = path.replace("\\", "/").split("/")
    if "\0" in path or re.match(r"[A-Za-z]:", path):
        return False
    # Windows drops trailing dots and spaces, and knows `.git` as `git~1`.
    return not any(part.lower().rstrip(". ") in ("", ".git", "git~1") for part in parts)


def module_stem(path: str) -> str:
    """The last word by which a file is imported: `cart`, for `shop/cart.py` and `cart/__init__.py`."""
    return path.removesuffix("/__init__.py").rpartition("/")[2].partition(".")[0]


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Match as .gitignore does. Brackets also stand for themselves, as in the route `app/[id]/`."""
    return bool(patterns) and _spec(tuple(patterns)).match_file(path)


@cache
def _spec(patterns: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    rooted = (re.sub(r"^(!?)\./", r"\1/", pattern) for pattern in patterns)
    return GitIgnoreSpec.from_lines(
        form for pattern in rooted for form in dict.fromkeys((pattern, re.sub(r"(?<!\\)\[", r"\\[", pattern)))
    )
