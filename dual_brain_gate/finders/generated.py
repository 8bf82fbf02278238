"""Files that a build makes: they are in no tree, yet the code may refer to them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.git.repository import SUBMODULE_MODE, SYMLINK_MODE

_MAX_DECLARATIONS = 2000


def may_be_built(codebase: Codebase, candidates: Sequence[str]) -> bool:
    """Whether git would ignore one of these paths, or cannot see it behind a submodule or a link."""
    inside = [path for path in candidates if paths.is_inside(path)]
    listing = codebase.files()
    parents = {
        "/".join(path.split("/")[:depth]) for path in inside for depth in range(1, path.count("/") + 2)
    }
    if any(listing[each].mode in (SUBMODULE_MODE, SYMLINK_MODE) for each in parents if each in listing):
        return True
    return bool(codebase.git("check-ignore", "--no-index", "-z", "--stdin", stdin=inside))


def ignored_declarations(codebase: Codebase, folder: str) -> dict[str, str]:
    """The `.d.ts` files that a framework has written under this folder, by name. No snapshot has them."""
    listed = codebase.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    entries = (entry for entry in listed if entry.startswith(folder))
    found: dict[str, str] = defaultdict(str)
    for entry in (codebase.root / entry for entry in entries if "node_modules" not in entry):
        for file in islice(entry.rglob("*.d.ts"), _MAX_DECLARATIONS) if entry.is_dir() else [entry]:
            if file.name.endswith(".d.ts") and file.is_file() and "node_modules" not in file.parts:
                found[file.name] += file.read_text("utf-8", "replace")
    return found
