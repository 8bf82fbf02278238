"""Tying a claim to the frozen tree: where its quote stands, and the id that follows from that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dual_brain_gate.domain.change import FileChange, split_lines
from dual_brain_gate.domain.findings import Claim, Place, digest, finding_id
from dual_brain_gate.languages import syntax
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace

SOURCE_LINES = 6
_LONGEST_QUOTE = 2000
_GUTTER = r"(?m)^\s*(\d+[+ :|] ?|\+)"
_COMMENT = r"(?m)(^|\s)(#|//|/\*|<!--|<-+ ).*"


class Span(NamedTuple):
    first: int
    last: int
    code: str  # what an id is made of: the quote where it is exact, else the code that it stands for


def find_quote(workspace: Workspace, path: str, quote: str) -> Span | None:
    return find_in(workspace.text_of(path), workspace.change.file(path), quote)


def find_in(text: str, file: FileChange | None, quote: str) -> Span | None:
    """Preferring a place that the change touches. Spacing is ignored, and what was masked fits anything."""
    for pattern, is_exact in _readings(quote[:_LONGEST_QUOTE]) if text else ():
        spans, line, counted = [], 1, 0
        for match in re.finditer(pattern, text):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            spans.append(Span(line, line + match[0].count("\n"), quote if is_exact else match[0]))
        if spans:
            return next((span for span in spans if file and file.touches(span.first, span.last)), spans[0])
    return None


def locate(workspace: Workspace, claim: Claim) -> Claim:
    """Place a claim by its quote, or else guess from its edits or its test. If all fail, its line is 0."""
    path, quote = claim.place.path, claim.place.quote
    if span := find_quote(workspace, path, quote):
        return place_at(workspace, claim, path, *span)
    file, squeezed = workspace.change.file(path), "".join(quote.removeprefix("- ").split())
    for hunk in file.hunks if file and squeezed else ():
        if squeezed in "".join("".join(hunk.removed).split()):
            gap = max(1, min(hunk.new_start, len(split_lines(workspace.text_of(path)))))
            claim = place_at(workspace, claim, path, gap, code=quote)
            return claim._replace(place=claim.place._replace(touched="removal", is_guess=True))
    for path, line in _guesses(workspace, claim) if claim.needs_proof and claim.test else ():
        claim = place_at(workspace, claim._replace(place=Place()), path, line)
        return claim._replace(place=claim.place._replace(is_guess=True))
    return claim._replace(id=finding_id(claim.kind, path, "", quote))


def place_at(
    workspace: Workspace, claim: Claim, path: str, first: int, last: int = 0, code: str = ""
) -> Claim:
    """Place a claim at known lines, which become its quote if it has none.

    The id and the digest are made of the code as it is, so they do not depend on what is masked.
    """
    last = last or first
    text, file = workspace.text_of(path), workspace.change.file(path)
    lines = split_lines(text)
    source = excerpt(workspace.masked_lines(path), first, last)
    around = syntax.enclosing(path, text, first)
    name = around.name if around else ""
    on_changed_line = file and (file.status == "deleted" or file.touches(first, last))
    in_changed_definition = file and around and file.touches(around.first, around.last)
    place = Place(
        path,
        claim.place.quote if claim.place.quote and code in ("", claim.place.quote) else source.strip(),
        first,
        source,
        name,
        scope_digest(lines, around, first, last),
        "line" if on_changed_line else "definition" if in_changed_definition else "",
    )
    code = code or claim.place.quote or excerpt(lines, first, last)
    return claim._replace(place=place, id=finding_id(claim.kind, path, name, code))


def excerpt(lines: list[str], first: int, last: int) -> str:
    return "\n".join(line.rstrip()[:300] for line in lines[first - 1 : last][:SOURCE_LINES])


def scope_digest(lines: list[str], around: syntax.Definition | None, first: int, last: int) -> str:
    scope = "".join(lines[around.first - 1 : around.last]) if around else excerpt(lines, first, last)
    return digest("".join(scope.split()))[:16]


def path_of(workspace: Workspace, written: str) -> str:
    """Models add a line number, backticks or a diff's `b/` to a path, or leave out its folders."""
    path = written.strip().strip("`").replace("\\", "/").removeprefix("./")
    changed = [file.path for file in workspace.change.files]
    parts = re.sub(r":\d+([-:]\d+)?$", "", path).split("/")
    endings = ["/".join(parts[start:]) for start in range(len(parts))]
    fitting = [each for each in changed if each.endswith(f"/{endings[0]}")]
    known = [each for each in (path, *endings) if each in changed or each in workspace.files()]
    if known and (known[0] in (path, endings[0]) or len(fitting) != 1):
        return known[0]
    return fitting[0] if len(fitting) == 1 else endings[0]


def _readings(quote: str) -> Iterator[tuple[str, bool]]:
    """Patterns for the quote, the loosest last, each with whether it takes the quote literally."""
    bare = re.sub(_GUTTER, "", re.sub(r"(?m)^\s*```\w*\s*$", "", quote)).strip()
    bare = bare[1:-1].strip("`") if bare[:1] == bare[-1:] == "`" else bare
    uncommented = re.sub(_COMMENT, "", bare)
    for text in dict.fromkeys(filter(str.strip, (quote, bare, uncommented))):
        yield _pattern(text), text in (quote, re.sub(_GUTTER, "", quote).strip()) and PLACEHOLDER not in text
    pieces = [piece for piece in re.split(r"\.\.\.|…", uncommented) if piece.strip()]
    if len("".join("".join(pieces).split())) >= 8:  # less than that stands anywhere
        first, *others = map(_pattern, pieces)
        yield first + "".join(rf"(?>[\s\S]{{0,1000}}?{piece})" for piece in others), False


def _pattern(text: str) -> str:
    pieces = [r"\s*".join(map(re.escape, piece)) for piece in "".join(text.split()).split(PLACEHOLDER)]
    first, *others = pieces
    # Atomic groups, so that a quote full of gaps cannot take exponential time.
    return first + "".join(rf"(?>\s*[^\n]{{1,500}}?{piece})" if piece else r"[^\r\n]*\S" for piece in others)


def _guesses(workspace: Workspace, claim: Claim) -> Iterator[tuple[str, int]]:
    """The line that an edit replaces; else the changed lines of a definition that the test names."""
    for edit in claim.edits:
        if span := find_quote(workspace, edit.path, edit.old):
            yield edit.path, span.first
    words = set(re.findall(r"\w+", claim.test))
    for file in sorted(workspace.change.files, key=lambda file: file.path != claim.place.path):
        for definition in reversed(syntax.changed_definitions(file)):
            if syntax.bare(definition.name) in words:
                first = file.hunks_touching(definition.first, definition.last)[0].new_start
                yield file.path, min(max(first, definition.first), definition.last)
    if (named := workspace.change.file(claim.place.path)) and named.hunks:
        yield named.path, max(1, min(named.hunks[0].new_start, len(split_lines(named.new_text))))
