"""Questions about repository paths, which always use forward slashes."""

import re
from collections.abc import Iterable
from functools import cache

GATE_FOLDER = ".dual-brain"
TEST_PATH = (
    r"(^|/)(tests?|__tests__|testdata)/"
    r"|(^|/)(test_[^/]*|[^/]*_test|tests?|conftest)\.(py|go|rs|rb|sh)$"
    r"|\.(test|spec)\.\w+$|_spec\.rb$|Tests?\.(java|kt|cs|php)$"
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
    """Match as .gitignore does: a pattern without a slash fits at any depth, a folder covers its files."""
    return any(_glob(pattern).search(path) for pattern in patterns)


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    start = "^" if "/" in pattern.rstrip("/") else "(?:^|/)"
    pieces = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./").strip("/"))
    return re.compile(start + "".join(wildcards.get(p) or re.escape(p) for p in pieces) + "(?:/|$)")
