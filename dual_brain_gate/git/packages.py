"""Folders of installed packages that come or go whole, as when a virtual environment is staged by mistake."""

import re
from collections.abc import Sequence

from dual_brain_gate.domain.change import FileChange, FileStatus
from dual_brain_gate.git.repository import Repository

_PACKAGES = r"(?:.*?/)??(?:site-packages|node_modules)(?=/)"
_SAMPLES = r"(^|/)_*(fixtures|testdata)_*/"
_IN_AN_ENVIRONMENT = (
    r"(?i)(bin|scripts|lib|lib64|include|share|etc|man)(/|$)|(pyvenv\.cfg|cachedir\.tag|\.gitignore|\.lock)$"
)


def whole_folders(repo: Repository, old_tree: str, new_tree: str, paths: Sequence[str]) -> list[FileChange]:
    """Each stands for all of its files, which are then neither read nor searched."""
    telling = (path for path in paths if "site-packages/" in path or "node_modules/" in path)
    packages = {match[0] for path in telling if (match := re.match(_PACKAGES, path))}
    roots = (path.removesuffix("/pyvenv.cfg") for path in paths if path.endswith("/pyvenv.cfg"))
    found: list[FileChange] = []
    for folder in sorted({*packages, *(root for root in roots if _is_only_an_environment(root, paths))}):
        old, new = (repo.resolve(f"{tree}:{folder}") for tree in (old_tree, new_tree))
        is_inner = any(folder.startswith(f"{outer.path}/") for outer in found)
        if bool(old) != bool(new) and not is_inner and not re.search(_SAMPLES, folder):
            status: FileStatus = "added" if new else "deleted"
            old_mode, new_mode = ("040000" if tree else "000000" for tree in (old, new))
            found.append(
                FileChange(folder, folder, status, old_mode, new_mode, "packages", old_id=old, new_id=new)
            )
    return found


def _is_only_an_environment(root: str, paths: Sequence[str]) -> bool:
    """Some people keep their own code in it."""
    inside = [path[len(root) + 1 :] for path in paths if path.startswith(f"{root}/")]
    has_packages = any(
        re.match(r"(?i)lib(64)?/([^/]+/)?site-packages/|(bin|scripts)/activate$", path) for path in inside
    )
    return has_packages and all(re.match(_IN_AN_ENVIRONMENT, path) for path in inside)
