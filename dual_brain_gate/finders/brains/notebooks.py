"""A Jupyter notebook as a reviewer reads it: the text of its cells, without outputs and pictures."""

import json
import re

from dual_brain_gate.domain.change import FileChange, split_lines
from dual_brain_gate.domain.findings import Claim
from dual_brain_gate.git.diff import MAX_FILE_BYTES, hunks_between
from dual_brain_gate.git.repository import decode_text
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

_MAX_BYTES = 64 * 2**20  # with its pictures
_SOURCE_OR_MARKER = r'(?m)^ *"source": \[\r?\n(?:(?: *"|[<=>|]{7}).*\n)*|^[<=>]{7}.*\n'
_INLINE_DATA = r"(?<=;base64,)[\w+/=]{40,}"


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def cells_of(text: str) -> str:
    """Of one that does not parse, as with conflict markers, only those and the lists of source are kept."""
    try:
        cells = json.loads(text.removeprefix("\ufeff"))["cells"]
        text = "".join(f"# %% {cell['cell_type']}\n{''.join(cell['source']).rstrip()}\n" for cell in cells)
    except (ValueError, LookupError, TypeError, RecursionError):
        text = "".join(re.findall(_SOURCE_OR_MARKER, text)) if '"outputs"' in text else text
    return re.sub(_INLINE_DATA, "...", text)


def as_cells(workspace: Workspace, file: FileChange) -> FileChange:
    """The change of its cells. Pictures alone do not make it too large."""
    if not is_notebook(file.path) or file.content not in ("text", "oversized"):
        return file
    old, new = (cells_of(_stored(workspace, blob)) for blob in (file.old_id, file.new_id))
    if max(len(old), len(new)) > MAX_FILE_BYTES:
        return file._replace(content="oversized", old_text="", new_text="", hunks=())
    hunks = hunks_between(split_lines(old), split_lines(new))
    return file._replace(content="text", old_text=old, new_text=new, hunks=hunks)


def place(workspace: Workspace, claim: Claim) -> Claim | None:
    """At the line of the stored file that holds the quoted code, for editors and pull requests."""
    path, file = claim.place.path, workspace.change.file(claim.place.path)
    if not (is_notebook(path) and path in workspace.files()):
        return None
    stored = _stored(workspace, workspace.files()[path].id)
    cells, shown = cells_of(stored), file and as_cells(workspace, file)
    if not (span := anchor.find_in(cells, shown, claim.place.quote)):
        return None
    lines, at = split_lines(cells), 0
    for line in lines[: span.first]:  # in order, since an earlier cell may hold the same line
        forms = {json.dumps(line, ensure_ascii=escaped)[1:-1] for escaped in (False, True)}
        starts = (stored.find(lead + form, at + 1) for form in forms for lead in ('"', "\\n") if form)
        at = min((start for start in starts if start >= 0), default=at)
    claim = anchor.place_at(workspace, claim, path, stored.count("\n", 0, at) + 1, code=span.code)
    source = anchor.excerpt(split_lines(workspace.redact(cells, path)), span.first, span.last)
    exact = claim.place._replace(
        quote=source.strip(),
        source=source,
        definition_digest=anchor.scope_digest(lines, None, span.first, span.last),
        touched="definition" if shown and shown.hunks else "",
    )
    is_changed = shown and shown.touches(span.first, span.last)
    return claim._replace(place=exact._replace(touched="line") if is_changed else exact)


def _stored(workspace: Workspace, blob: str) -> str:
    return (decode_text(workspace.repo.blob(blob, _MAX_BYTES)) or "") if blob.strip("0") else ""
