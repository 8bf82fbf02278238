"""Secrets that the change adds. This runs on every commit, so it loads little."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from dual_brain_gate.domain.change import FileChange, split_lines
from dual_brain_gate.domain.findings import FROM_SECRET_SCAN, Claim
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.report import Evidence, Unreviewed
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.finders import Scope
from dual_brain_gate.git.repository import REGULAR_MODES
from dual_brain_gate.redact import Secret, find_secrets
from dual_brain_gate.redact.shapes import by_shape
from dual_brain_gate.workspace import Workspace

ALLOW_COMMENTS = ("dual-brain: allow-secret", "pragma: allowlist secret", "gitleaks:allow")
_MAX_PER_FILE = 100
_PACKAGES_SHARE = 1 / 6  # of the time that is left
_LINES_ABOVE = 3  # a value can change under an unchanged name
# These speak for lines far below them.
_HEADERS = ("PRIVATE KEY", "encryptedData", "kind: Secret", '"Secret"')
_PIECE_BYTES = 2**20
_OVERLAP = 2**15  # longer than any private key
_SHORTEST_TOKEN = 20
_PRINTABLE = bytes(32 < byte < 127 for byte in range(256))

Found = Iterator[tuple[Secret, int]]  # each with its line


def find(scope: Scope) -> Evidence:
    """Installed packages come last, and leave most of the time to the review of the user's own files."""
    workspace, files = scope.workspace, scope.workspace.change.files
    own = _scan(workspace, [file for file in files if file.content != "packages"], share=1)
    added = [file for file in files if file.content == "packages" and file.status == "added"]
    return own.merge(_scan(workspace, added, _PACKAGES_SHARE))


def _scan(workspace: Workspace, files: list[FileChange], share: float) -> Evidence:
    clock, unscanned = workspace.deadline.with_grace(share), []
    found: list[tuple[str, Secret, int]] = []
    for file in files:
        try:
            found += islice(_new_in(workspace, file, clock), _MAX_PER_FILE)
        except TimeoutError:  # what was found until then is kept
            unscanned.append(file.path)
    failure = f"The secret scan ran out of time, and has not read all of {some(unscanned)}."
    return Evidence(
        tuple(_claim(workspace, *each) for each in found),
        unreviewed=tuple(
            Unreviewed(path, "not scanned for secrets in time", "failure") for path in unscanned
        ),
        failures=(failure,) if unscanned else (),
    )


def _new_in(workspace: Workspace, file: FileChange, clock: Deadline) -> Iterator[tuple[str, Secret, int]]:
    """One that the change only moves is in the history already."""
    if file.content == "packages":
        for name, entry in workspace.files(file.new_id).items():
            blob = (
                _in_blob(workspace, entry.id, name, clock, only_tokens=True)
                if entry.mode in REGULAR_MODES
                else ()
            )
            yield from ((f"{file.path}/{name}", secret, line) for secret, line in blob)
        return
    standing: set[str] | None = None
    for secret, line in _added(workspace, file, clock):
        if standing is None:
            was_unread = file.old_mode in REGULAR_MODES and not file.old_text
            standing = (
                {old.value for old, _ in _in_blob(workspace, file.old_id, file.path, clock)}
                if was_unread
                else set()
            )
        if secret.value not in standing and not any(
            secret.value in old.old_text for old in workspace.change.files
        ):
            yield file.path, secret, line


def _added(workspace: Workspace, file: FileChange, clock: Deadline) -> Found:
    if file.new_mode in REGULAR_MODES and file.new_id != file.old_id:
        # UTF-8 that was appended to UTF-16 reads as Chinese.
        is_garbled = not file.new_text.isascii() and workspace.repo.blob(file.new_id)[0] >= 0xFE
        if file.content != "text" or is_garbled:
            yield from _in_blob(workspace, file.new_id, file.path, clock)
            return
    if file.hunks and clock.expired:
        raise TimeoutError
    added, lines = file.added_lines(), split_lines(file.new_text)
    above = len(lines) if any(header in file.new_text for header in _HEADERS) else _LINES_ABOVE
    numbers: list[int] = []
    for hunk in (hunk for hunk in file.hunks if hunk.added):
        first = max(hunk.new_start - above, numbers[-1] + 1 if numbers else 1)
        numbers += range(first, min(hunk.new_start + len(hunk.added) + above, len(lines) + 1))
    text = "\n".join(lines[number - 1] for number in numbers)
    for secret, row in _with_rows(text, find_secrets(text, file.path)):
        if any(number in added for number in numbers[row : row + secret.value.count("\n") + 1]):
            yield secret, numbers[row]


def _in_blob(
    workspace: Workspace, object_id: str, path: str, clock: Deadline, only_tokens: bool = False
) -> Found:
    """For what cannot be read as text."""
    from dual_brain_gate.git.contents import pieces

    yield from _in_pieces(pieces(workspace.repo, object_id, _PIECE_BYTES), path, clock, only_tokens)
    # An archive is mostly another project's code, whose test keys nobody could mark as such.
    if re.search(r"(?i)(?<!\.tar)\.gz$", path) and not only_tokens:
        unpacked = pieces(workspace.repo, object_id, _PIECE_BYTES, unpack=True)
        yield from _in_pieces(unpacked, path[: -len(".gz")], clock, only_tokens)


def _in_pieces(pieces: Iterable[bytes], path: str, clock: Deadline, only_tokens: bool) -> Found:
    """Without its zero bytes, ASCII in UTF-16 or UTF-32 is ASCII again."""
    tail, line, seen = b"", 1, set()
    for piece in pieces:
        if clock.expired:
            raise TimeoutError
        data, is_whole = tail + piece, not tail and len(piece) < _PIECE_BYTES
        narrow = data.replace(b"\0", b"")
        # Names tell little in a dump, a bundle or a program.
        named = is_whole and not re.search(rb"[\x01-\x08]", narrow)
        if b"\1" * _SHORTEST_TOKEN in narrow.translate(_PRINTABLE):  # compressed data seldom gets past this
            for form in dict.fromkeys((narrow, data.replace(b"\0", b" "))):
                text = form.decode("ascii", "replace")
                secrets = by_shape(text) if only_tokens else find_secrets(text, path, named)
                for secret, row in _with_rows(text, secrets):
                    is_cut = len(piece) == _PIECE_BYTES and len(text) - _OVERLAP // 4 < secret.start
                    if not is_cut and secret.value not in seen:
                        seen.add(secret.value)
                        yield secret, line + row
        tail = data[-_OVERLAP:]
        line += data.count(b"\n") - tail.count(b"\n")


def _with_rows(text: str, secrets: Iterable[Secret]) -> Found:
    """Lines count from 0. Of secrets that overlap, the first stands for all."""
    certain = (secret for secret in secrets if secret.certain)
    row, start, done = 0, 0, 0
    has_waivers = any(comment in text for comment in ALLOW_COMMENTS)
    for secret in sorted(certain, key=lambda secret: secret.start):
        if secret.start >= done:
            row, start, done = row + text.count("\n", start, secret.start), secret.start, secret.end
            lines = (
                text[text.rfind("\n", 0, start) + 1 : text.find("\n", done) + 1 or None]
                if has_waivers
                else ""
            )
            if not any(comment in lines for comment in ALLOW_COMMENTS):
                yield secret, row


def _claim(workspace: Workspace, path: str, secret: Secret, line: int) -> Claim:
    from dual_brain_gate.proof.anchor import place_at

    claim = Claim(
        "security",
        f"The change adds a secret ({secret.kind})",
        severity="high",
        pattern="secret",
        detail=(
            "Take it out and read it from the environment; if it has left this machine, revoke it."
            f" For a test value, end the line with a comment that says `{ALLOW_COMMENTS[0]}`."
        ),
        origin=FROM_SECRET_SCAN,
        established=True,
    )
    # Another secret on that line is another id.
    return place_at(workspace, claim, path, line, code=secret.value)
