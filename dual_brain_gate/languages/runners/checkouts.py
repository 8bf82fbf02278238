"""A package that is linked from another checkout lies among its owner's private files."""

import re
from pathlib import Path

_PRIVATE = re.compile(r"\.(?!libs$|dylibs$).*|.*\.env")


def public_parts(path: Path) -> list[Path]:
    """The fewest paths that cover this one without its hidden files. A sandbox can grant, but not exclude."""
    if _PRIVATE.fullmatch(path.name) or _PRIVATE.fullmatch(path.resolve().name):
        return []
    if path.is_symlink():  # a linked folder could be any, and could hold itself
        return [path] if path.is_file() else []
    try:
        entries = sorted(path.iterdir())
    except OSError:
        return [path] if path.is_file() else []
    parts = [part for entry in entries for part in public_parts(entry)]
    return [path] if parts == entries and not any(map(Path.is_symlink, parts)) else parts
