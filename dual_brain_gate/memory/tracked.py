"""Reading and writing the two Markdown files that a team shares."""

import re
from pathlib import Path

from dual_brain_gate import config
from dual_brain_gate.core.paths import GATE_FOLDER
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git.repository import Repository, decode_text
from dual_brain_gate.memory.document import TITLES, Document, parse
from dual_brain_gate.memory.items import Tier
from dual_brain_gate.state import files

FORMAT = 1
MEMORY = f"{GATE_FOLDER}/MEMORY.md"
RULES = f"{GATE_FOLDER}/RULES.md"
RULE_TITLES: dict[Tier, str] = TITLES | {
    "hot": "Hot: prevention rules",
    "warm": "Warm: keep doing this",
    "archived": "Archived",
}
_MARK = f"<!-- dual-brain-gate format {FORMAT} -->"
_EMPTY = {
    MEMORY: f"# Project Memory\n\n{_MARK}\n" + "".join(f"\n## {title}\n" for title in TITLES.values()),
    RULES: f"# Rules from earlier reviews\n\n{_MARK}\n",
}
# Two branches that each add an item would otherwise conflict; compaction merges what this doubles.
_ATTRIBUTES = b"MEMORY.md merge=union\nRULES.md merge=union\n"
_ENCODINGS = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\xef\xbb\xbf": "utf-8"}


def read(repo: Repository, name: str, tree: str = "") -> Document:
    """From `tree`, or else from the working tree. A missing file reads as an empty one."""
    if not tree:
        location(repo, name)
    text = decode_text(config.project_file(repo, name, tree) or b"")
    if text is None:
        raise UsageError(f"{name} is not text: it holds a NUL byte.", "Remove that, or save it as UTF-8.")
    text = text.removeprefix("\ufeff")
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := re.search(r"(?m)^(<{7}|>{7})(\s|$)", text)):
        line = text.count("\n", 0, marker.start()) + 1
        hint = "Keep the items of both sides, delete the marker lines, and run `dual-brain-gate memory sync`."
        raise UsageError(f"{name}:{line} has a merge conflict marker.", hint)
    return parse(text if text.strip() else _EMPTY[name])


def write(repo: Repository, name: str, document: Document) -> None:
    """In the encoding that the file had."""
    path, text = location(repo, name), document.render()
    if (mark := re.search(r"<!-- dual-brain-gate format (\d{1,9})", text)) and int(mark[1]) > FORMAT:
        raise UsageError(f"{name} was written by a newer dual-brain-gate.", "Upgrade this one to change it.")
    old = path.read_bytes() if path.exists() else b""
    bom = next((bom for bom in _ENCODINGS if old.startswith(bom)), b"")
    mode = path.stat().st_mode if old else 0
    files.write(path, bom + text.encode(_ENCODINGS.get(bom, "utf-8"), "surrogateescape"))
    if mode:
        path.chmod(mode)
    if not (attributes := location(repo, f"{GATE_FOLDER}/.gitattributes")).exists():
        files.write(attributes, _ATTRIBUTES)


def location(repo: Repository, name: str) -> Path:
    """A cloned symlink must not make the gate send, or overwrite, a file from elsewhere."""
    path, root = (repo.root / name).resolve(), repo.root.resolve()
    if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
        raise UsageError(f"{name} leads out of the working tree.", "Replace the symlink by what it names.")
    return path
