"""Reading and writing the files that a team shares, under `.dual-brain/`."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from dual_brain_gate import config
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.memory.document import TITLES, Document, parse
from dual_brain_gate.memory.items import Item, Tier
from dual_brain_gate.store import files

FORMAT = 1
MEMORY = f"{GATE_FOLDER}/MEMORY.md"
RULES = f"{GATE_FOLDER}/RULES.md"
VERDICTS = f"{GATE_FOLDER}/verdicts"
TIER_TITLES: dict[str, dict[Tier, str]] = {
    MEMORY: TITLES,
    RULES: TITLES | {"hot": "Hot: prevention rules", "warm": "Warm: keep doing this", "archived": "Archived"},
}
_MARK = f"<!-- dual-brain-gate format {FORMAT} -->"
_EMPTY = {
    MEMORY: f"# Project Memory\n\n{_MARK}\n" + "".join(f"\n## {title}\n" for title in TITLES.values()),
    RULES: f"# Rules from earlier reviews\n\n{_MARK}\n",
}
# Two branches that each add an item would otherwise conflict; compaction merges what this doubles.
_ATTRIBUTES = "MEMORY.md merge=union\nRULES.md merge=union\n"
_ENCODINGS = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be", BOM_UTF8: "utf-8", b"": "utf-8"}


def read(repo: Repository, name: str, tree: str = "") -> Document:
    """From `tree`, or else from the working tree. A missing file reads as an empty one."""
    if not tree:
        location(repo, name)
    data = config.project_file(repo, name, tree) or b""
    try:
        text = data.decode(_ENCODINGS[_bom(data)]).removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{name} is not text: it holds a NUL byte.", "Remove that, or save it as UTF-8.")
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := re.search(r"(?m)^(<{7}|>{7})(\s|$)", text)):
        line = text.count("\n", 0, marker.start()) + 1
        hint = "Keep the items of both sides, delete the marker lines, and run `dual-brain-gate memory sync`."
        raise UsageError(f"{name}:{line} has a merge conflict marker.", hint)
    return parse(text if text.strip() else _EMPTY[name])


def all_items(repo: Repository) -> list[Item]:
    return read(repo, MEMORY).items + read(repo, RULES).items


def lock(repo: Repository) -> BaseFileLock:
    """Whoever writes holds this."""
    return FileLock(files.shared_folder(repo) / "tracked.lock", timeout=60)


def write(repo: Repository, name: str, text: str) -> None:
    """In the encoding that the file had. A kill leaves no draft in the working tree."""
    if (mark := re.search(r"<!-- dual-brain-gate format (\d{1,9})", text)) and int(mark[1]) > FORMAT:
        raise UsageError(f"{name} was written by a newer dual-brain-gate.", "Upgrade this one to change it.")
    path, draft = location(repo, name), files.shared_folder(repo) / "tracked.draft"
    bom = _bom(path.read_bytes()) if path.exists() else b""
    data = bom + text.encode(_ENCODINGS[bom], "backslashreplace")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    draft.write_bytes(data)
    with suppress(FileNotFoundError):
        draft.chmod(path.stat().st_mode)
    try:
        draft.replace(path)
    except OSError:  # the git directory is on another disk
        files.write(path, data)
        path.chmod(draft.stat().st_mode)
    if name in _EMPTY and not location(repo, attributes := f"{GATE_FOLDER}/.gitattributes").exists():
        write(repo, attributes, _ATTRIBUTES)


def remove_drafts(repo: Repository) -> None:
    """Those that a killed `files.write` left beside its file."""
    for folder in (GATE_FOLDER, VERDICTS):
        for path in location(repo, folder).glob(".*"):
            if re.fullmatch(r"\..+\.(md|json)\.\d+\.\d+|\.\.gitattributes[.\d]+", path.name):
                path.unlink()


def location(repo: Repository, name: str) -> Path:
    """A cloned symlink must not make the gate send, or overwrite, a file from elsewhere."""
    path, root = (repo.root / name).resolve(), repo.root.resolve()
    if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
        raise UsageError(f"{name} leads out of the working tree.", "Replace the symlink by what it names.")
    return path


def _bom(data: bytes) -> bytes:
    return next(bom for bom in _ENCODINGS if data.startswith(bom))
