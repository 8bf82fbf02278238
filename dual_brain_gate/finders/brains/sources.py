"""Pieces of the frozen tree as a reviewer reads them: none private, masked whole, then cut to a budget."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange, Hunk, Match, split_lines
from dual_brain_gate.domain.findings import Claim
from dual_brain_gate.domain.phrases import counted, some
from dual_brain_gate.git.diff import MAX_FILE_BYTES, hunks_between
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.languages import is_test, language_of, syntax
from dual_brain_gate.proof import anchor
from dual_brain_gate.triggers import kinds
from dual_brain_gate.workspace import Workspace

_WIDTH, _WIDTH_ALONE, _OUTLINED = 300, 4000, 30
_BULK = (
    r"(?i)\.(svg|eps|ps|pdf|x[bp]m|p[bgp]m|ipynb|[ct]sv|(geo|nd)?jsonl?|xml|dat|log|map|har|pot?|patch|diff"
    r"|bak|orig|old)$|(^|/)(_?archived?|archives|attic|old|backups?|fixtures|testdata)/"
)
_MAX_NOTEBOOK_BYTES = 64 * 2**20  # with its pictures
_SOURCE_OR_MARKER = r'(?m)^ *"source": \[\r?\n(?:(?: *"|[<=>|]{7}).*\n)*|^[<=>]{7}.*\n'
_INLINE_DATA = r"(?<=;base64,)[\w+/=]{40,}"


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
            shown.append(_as_cells(workspace, file))
        elif not was:
            shown.append(FileChange(file.old_path, file.old_path, "deleted", file.old_mode, "", "text"))
    return shown


def lines_of(workspace: Workspace, path: str) -> list[str]:
    if is_notebook(path):
        return split_lines(workspace.redact(cells_of(workspace.read(path)), path))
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


def is_notebook(path: str) -> bool:
    """A reviewer reads the text of its cells, without outputs and pictures."""
    return path.lower().endswith(".ipynb")


def cells_of(text: str) -> str:
    """Of one that does not parse, as with conflict markers, only those and the lists of source are kept."""
    try:
        cells = json.loads(text.removeprefix("\ufeff"))["cells"]
        text = "".join(f"# %% {cell['cell_type']}\n{''.join(cell['source']).rstrip()}\n" for cell in cells)
    except (ValueError, LookupError, TypeError, RecursionError):
        text = "".join(re.findall(_SOURCE_OR_MARKER, text)) if '"outputs"' in text else text
    return re.sub(_INLINE_DATA, "...", text)


def _as_cells(workspace: Workspace, file: FileChange) -> FileChange:
    """The change of its cells. Pictures alone do not make it too large."""
    if not is_notebook(file.path) or file.content not in ("text", "oversized"):
        return file
    old, new = (cells_of(_stored(workspace, blob)) for blob in (file.old_id, file.new_id))
    if max(len(old), len(new)) > MAX_FILE_BYTES:
        return file._replace(content="oversized", old_text="", new_text="", hunks=())
    hunks = hunks_between(split_lines(old), split_lines(new))
    return file._replace(content="text", old_text=old, new_text=new, hunks=hunks)


def place_in_notebook(workspace: Workspace, claim: Claim) -> Claim | None:
    """At the line of the stored file that holds the quoted code, for editors and pull requests."""
    path, file = claim.place.path, workspace.change.file(claim.place.path)
    if not (is_notebook(path) and path in workspace.files()):
        return None
    stored = _stored(workspace, workspace.files()[path].id)
    cells, shown = cells_of(stored), file and _as_cells(workspace, file)
    if not (span := anchor.find_in(cells, shown, claim.place.quote)):
        return None
    lines, at = split_lines(cells), 0
    for line in lines[: span.first]:  # in order, since an earlier cell may hold the same line
        forms = {json.dumps(line, ensure_ascii=escaped)[1:-1] for escaped in (False, True)}
        starts = (stored.find(lead + form, at + 1) for form in forms for lead in ('"', "\\n") if form)
        at = min((start for start in starts if start >= 0), default=at)
    claim = anchor.place_at(workspace, claim, path, stored.count("\n", 0, at) + 1, code=span.code)
    source = anchor.excerpt(split_lines(workspace.redact(cells, path)), span.first, span.last)
    is_edited = shown and shown.hunks
    exact = claim.place._replace(
        quote=source.strip(),
        source=source,
        definition_digest=anchor.scope_digest(lines, None, span.first, span.last),
        touched="line" if shown and shown.touches(*span[:2]) else "definition" if is_edited else "",
    )
    return claim._replace(place=exact)


def _stored(workspace: Workspace, blob: str) -> str:
    return (decode_text(workspace.repo.blob(blob, _MAX_NOTEBOOK_BYTES)) or "") if blob.strip("0") else ""
