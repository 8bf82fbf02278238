"""Pieces of the frozen tree as a reviewer reads them: none private, masked whole, then cut to a budget."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange, Hunk, Match, split_lines
from dual_brain_gate.domain.phrases import counted, some
from dual_brain_gate.finders.brains import notebooks
from dual_brain_gate.languages import is_test, language_of, syntax
from dual_brain_gate.triggers import kinds
from dual_brain_gate.workspace import Workspace

_WIDTH, _WIDTH_ALONE, _OUTLINED = 300, 4000, 30
_BULK = (
    r"(?i)\.(svg|eps|ps|pdf|x[bp]m|p[bgp]m|ipynb|[ct]sv|(geo|nd)?jsonl?|xml|dat|log|map|har|pot?|patch|diff"
    r"|bak|orig|old)$|(^|/)(_?archived?|archives|attic|old|backups?|fixtures|testdata)/"
)


def data(title: str, text: str) -> str:
    """Mark text as material, such that it cannot end its own block."""
    escaped_title, escaped = (re.sub(r"(?i)<(?=/?data\b[ >])", "&lt;", part) for part in (title, text))
    return f"<data {' '.join(escaped_title.split())}>\n{escaped}\n</data>"


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


class Listing(NamedTuple):
    """Rows to show, and what to say of all that is left out when only so many of them are."""

    rows: Sequence[str]
    rest: Callable[[int], str] | None = None

    def within(self, budget: int) -> str:
        used = 0
        least = min(2, len(self.rows)) if self.rest else 0  # so that asking for the rest gets further
        shown = sum((used := used + len(row) + 1) <= budget for row in self.rows)
        while shown > least and len(self._first(shown)) > budget:
            shown -= 1 + shown // 50
        return self._first(max(shown, least))

    def _first(self, shown: int) -> str:
        plain = f"... cut: {counted(len(self.rows) - shown, 'more line')}." if shown < len(self.rows) else ""
        return "\n".join([*self.rows[:shown], *filter(None, [self.rest(shown) if self.rest else plain])])


def share_out(listings: Sequence[Listing], budget: int) -> list[str]:
    """Each as text. What the short ones leave of the budget goes to the longer ones."""
    texts = {}
    by_length = sorted(range(len(listings)), key=lambda at: sum(map(len, listings[at].rows)))
    for done, at in enumerate(by_length):
        texts[at] = listings[at].within(budget // (len(listings) - done))
        budget -= len(texts[at]) + 1
    return [texts[at] for at in sorted(texts)]


def fitted(rows: Iterable[str], budget: int) -> str:
    """As many whole rows as fit, and a mark if there were more."""
    return Listing(list(rows)).within(budget)


def is_shown(workspace: Workspace, path: str) -> bool:
    """Memory has its own way into a brief, and under `--base` it must not come from the change."""
    return not (path.startswith(f"{paths.GATE_FOLDER}/") or workspace.is_private(path))


def shown_files(workspace: Workspace) -> list[str]:
    return [path for path in workspace.files() if is_shown(workspace, path)]


def shown_changes(workspace: Workspace, files: Iterable[FileChange]) -> list[FileChange]:
    """Without private files. One that moves across that line is shown as added, or as deleted."""
    shown = []
    for file in files:
        was, now = workspace.is_private(file.old_path), workspace.is_private(file.path)
        if was and not now:
            whole = Hunk(1, (), 1, tuple(split_lines(file.new_text)))
            file = file._replace(old_path=file.path, status="added", old_id="", old_text="", hunks=(whole,))
        if not now:
            shown.append(notebooks.as_cells(workspace, file))
        elif not was:
            shown.append(FileChange(file.old_path, file.old_path, "deleted", file.old_mode, "", "text"))
    return shown


def lines_of(workspace: Workspace, path: str) -> list[str]:
    if notebooks.is_notebook(path):
        return split_lines(workspace.redact(notebooks.cells_of(workspace.read(path)), path))
    return workspace.masked_lines(path)


def code(workspace: Workspace, path: str, first: int = 1, last: int = 0) -> Listing:
    """Numbered lines. What is cut is named by its range, and outlined by the definitions in it."""
    lines = lines_of(workspace, path)
    if first > len(lines):
        return Listing([f"{path} has {counted(len(lines), 'line')}."])
    last, width = min(last or len(lines), len(lines)), _WIDTH_ALONE if first == last else _WIDTH
    inner = syntax.definitions(path, workspace.read(path))

    def row(number: int, line: str) -> str:
        remedy = f": ask for `file` {path}:{number}-{number}" if width == _WIDTH else ""
        cut = f" ... cut: {len(line) - width} characters{remedy}" if len(line) > width else ""
        return f"{number}  {line[:width]}{cut}"

    def rest(shown: int) -> str:
        if (start := first + max(shown - 1, 0)) > last:
            return ""
        held = [f"{each.name} {each.first}-{each.last}" for each in inner if start <= each.first <= last]
        outline = f" They hold: {some(held, min(_OUTLINED, 3 + shown // 3))}." if held else ""
        return f"... cut: lines {start}-{last}. Ask for `file` {path}:{start}-{last}.{outline}"

    numbered = (row(number, lines[number - 1].rstrip()) for number in range(first, last + 1))
    return Listing([path, *numbered], rest)


def rank(path: str) -> tuple[bool, bool, bool]:
    """Source first, then tests, prose, and last what is data, a picture, put away or made by a tool."""
    is_bulk = bool(kinds.made_by_a_tool(path) or re.search(_BULK, path))
    return is_bulk, kinds.is_prose(path), is_test(path)


def search(workspace: Workspace, text: str, *options: str) -> list[Match]:
    """By rank, and within one the changed files first."""
    matches = workspace.grep([text], *options)
    order = {
        path: (rank(path), not language_of(path), not workspace.change.file(path))
        for path in {match.path for match in matches}
        if is_shown(workspace, path)
    }
    return sorted((match for match in matches if match.path in order), key=lambda match: order[match.path])
