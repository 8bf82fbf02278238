"""What a reviewer may change: which files its edits touch, and where its test goes.

The test is proven by itself; `apply` adds it to its home, the file that it names.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import count

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange, split_lines
from dual_brain_gate.domain.codebase import AS_IS, Overlay, Runner, Selection, TestRun
from dual_brain_gate.domain.errors import EditError, OutOfTimeError
from dual_brain_gate.domain.findings import Claim, Edit, Place, Proof
from dual_brain_gate.git.diff import hunks_between
from dual_brain_gate.git.edits import apply_edit, editable_bytes, edited_files
from dual_brain_gate.git.repository import decode_text, encode_text
from dual_brain_gate.languages import is_test, language_of, syntax
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace

# These decide what is checked, or run outside the sandbox once a patch is applied.
_PROTECTED = (
    paths.GATE_FOLDER, ".github", ".gitlab-ci.yml", ".husky", ".githooks", ".pre-commit-config.yaml",
    ".gitattributes", ".gitmodules", ".envrc", "pytest.ini", "tox.ini", "sitecustomize.py", "*.pth",
    "build.rs",
)  # fmt: skip
_NEAR = 60  # lines from the quote


def vet_edits(workspace: Workspace, claim: Claim) -> tuple[tuple[Edit, ...], dict[str, bytes]]:
    """The edits, each naming one place, and the files that they give. Raises EditError."""
    for edit in claim.edits:
        if paths.matches(edit.path, _PROTECTED) or workspace.is_private(edit.path):
            raise EditError(f"The edits change {edit.path}, which only a person may change.")
        if PLACEHOLDER in edit.old + edit.new:
            raise EditError("The edits cover a line with a redacted secret.")
    edits = tuple(_pin(workspace, claim.place, edit) for edit in claim.edits if edit.old != edit.new)
    files = edited_files(workspace.repo, workspace.change.new_tree, edits)
    changed = [path for path, data in files.items() if data != workspace.read_bytes(path)]
    if all(map(is_test, changed)):
        raise EditError("The edits change only tests." if changed else "The edits change nothing.")
    for path in changed:
        old, new = workspace.read(path), decode_text(files[path]) or ""
        if (problem := syntax.syntax_error(path, new)) and not syntax.syntax_error(path, old):
            raise EditError(f"With the edits, {path} does not parse: line {problem.line}, {problem.message}.")
        if _touches_an_earlier_test(workspace.change.file(path), path, old, new):
            rule = "a fix may correct only a test that this change adds"
            raise EditError(f"The edits change {path}, and {rule}.")
    return edits, files


def _touches_an_earlier_test(file: FileChange | None, path: str, old: str, new: str) -> bool:
    """Whether going from `old` to `new` alters test code, other than lines of a test that the change adds."""
    lines = split_lines(old)
    tests = [(1, len(lines) + 1)] if is_test(path) else syntax.inline_tests(path, old)
    if len(syntax.inline_tests(path, new)) != len(syntax.inline_tests(path, old)) or (tests and not old):
        return True
    hunks = file.hunks if file else ()
    added = {n for h in hunks if not h.removed for n in range(h.new_start, h.new_start + len(h.added))}
    earlier = {each.name for each in syntax.definitions(file.old_path, file.old_text)} if file else set()

    def is_new(line: int) -> bool:
        around = syntax.enclosing(path, old, line)
        return line in added and not (around and around.kind == "function" and around.name in earlier)

    return any(
        not is_new(line) and any(first + (not hunk.removed) <= line <= last for first, last in tests)
        for hunk in hunks_between(lines, split_lines(new))
        for line in range(hunk.old_start, hunk.old_start + max(len(hunk.removed), 1))
    )


def _pin(workspace: Workspace, place: Place, edit: Edit) -> Edit:
    """Old text that stands more than once means the place nearest the quote; add lines until it says so."""
    text = workspace.read(edit.path).replace("\r\n", "\n")
    if edit.path != place.path or not edit.old or text.count(edit.old) < 2:
        return edit
    around = syntax.enclosing(edit.path, text, place.line)

    def distance(start: int) -> tuple[bool, int]:
        first = text.count("\n", 0, start) + 1
        is_outside = around is not None and not around.first <= first <= around.last
        return is_outside, max(first - place.line, place.line - first - edit.old.count("\n"), 0)

    starts = (match.start() for match in re.finditer(re.escape(edit.old), text))
    start, rival, *_ = sorted(starts, key=distance)
    if distance(start) == distance(rival) or distance(start)[1] > _NEAR:
        return edit
    first, end = start, start + len(edit.old)
    while first > 0 and text.count(text[first:end]) > 1:
        first = text.rfind("\n", 0, first - 1) + 1
    lead = text[first:start]
    return Edit(edit.path, lead + edit.old, lead + edit.new) if workspace.redact(lead) == lead else edit


def place_test(workspace: Workspace, runner: Runner, claim: Claim, taken: Collection[str]) -> Claim:
    """With a path that the runner collects and that overwrites nothing. Raises EditError."""
    named = claim.test_file
    if named and not paths.is_inside(named):
        raise EditError(f"The test's path, {named}, is outside the working tree.")
    wanted = runner.test_path(named, claim.place.path)
    if paths.matches(wanted, _PROTECTED):
        raise EditError(f"A test may not be put at {wanted}.")
    if is_inline(wanted):
        return claim._replace(test_path=wanted, test_home=wanted)
    for attempt in count(1):
        path = wanted if attempt == 1 else _numbered(wanted, attempt)
        existing = editable_bytes(workspace.repo, workspace.change.new_tree, path)
        written = by_itself(claim._replace(test_path=path), b"")
        is_applied = existing is not None and existing.split() == written.split()
        if path not in taken and (existing is None or is_applied):
            break
    has_home = not is_applied and wanted in workspace.files() and not workspace.is_private(wanted)
    return claim._replace(test_path=path, test_home=wanted if has_home else "")


def is_inline(test_path: str) -> bool:
    """Whether the test stands in a source file, which is then its home."""
    language = language_of(test_path)
    return language is not None and language.has_inline_tests and not is_test(test_path)


def home_of(workspace: Workspace, claim: Claim, tree: str = "", edited: Overlay = AS_IS) -> bytes:
    path = claim.test_file
    data = edited.get(path)
    return data if isinstance(data, bytes) else workspace.read_bytes(path, tree) or b""


def by_itself(claim: Claim, home: bytes) -> bytes:
    """The file at `test_path`."""
    language, test = language_of(claim.test_path), claim.test
    home = home if claim.test_home or is_inline(claim.test_path) else b""
    if language and (layout := language.layout(claim.test_path)):
        test = layout.alone(test, claim.test_path, decode_text(home) or "")
    return (home if is_inline(claim.test_path) else b"") + encode_text(test)


def with_borrowed(test: str, path: str, home: bytes) -> str:
    """With its home's set-up, and the imports, fixtures and helpers that it lacks. Raises EditError."""
    from dual_brain_gate.languages.joining import Outline, Part

    language, text = language_of(path), (decode_text(home) or "").replace("\r\n", "\n").removeprefix("\ufeff")
    if not (language and (layout := language.layout(path))) or is_inline(path):
        return test

    def statements(outline: Outline) -> list[Part]:
        bound = (pair for each in outline.imports for pair in layout.bindings(each).items())
        return [*(Part(one, (name.partition(".")[0],)) for name, one in bound), *outline.parts]

    ours, offered = layout.outline(test), statements(layout.outline(text))
    own = {name for part in statements(ours) for name in part.names}
    set_up = [part for part in offered if layout.is_set_up(part) and part.text not in test]
    borrowed: list[str] = []
    while True:  # a fixture may need another
        lacking = set(re.findall(r"\w+", "\n".join([test, *borrowed]))) - own
        needed = [part.text for part in offered if part in set_up or lacking.intersection(part.names)]
        if needed == borrowed:
            break
        borrowed = needed
    lines = test.split("\n")
    lines[ours.imports_end : ours.imports_end] = (f"{each}\n" for each in borrowed)
    return "\n".join(lines)


def joined(claim: Claim, home: bytes) -> tuple[list[Edit], bytes]:
    """The edits that add the test to its home, and the file that they give. Raises EditError."""
    from dual_brain_gate.languages.joining import edits_to_join

    language, text = language_of(claim.test_home), decode_text(home)
    if not (language and text and (layout := language.layout(claim.test_home))):
        raise EditError(f"No test can be added to {claim.test_home}.")
    edits = edits_to_join(layout, claim.test_home, text, claim.test)
    for edit in edits:
        home = apply_edit(home, edit)
    return edits, home


def apart(claim: Claim, home: bytes) -> list[Edit]:
    """The edits that write the test as it was proven: in a file, or a module, of its own."""
    whole = decode_text(by_itself(claim, home)) or ""
    if not is_inline(claim.test_path):
        return [Edit(claim.test_path, "", whole)]
    from dual_brain_gate.languages.joining import inserting

    text = decode_text(home) or ""
    addition = whole.removeprefix(text)
    is_there = "".join(addition.partition("{")[2].split()) in "".join(text.split())
    return [] if is_there else inserting(claim.test_path, text, [(text.count("\n") + 1, addition[1:])])


def _numbered(path: str, number: int) -> str:
    """The number goes before the ending that marks a test: a_2_test.go, a_2.test.js, test_a_2.py."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, re.sub(r"(_test|_spec|Tests?)?\.|$", rf"_{number}\g<0>", name, count=1))


def settle(
    workspace: Workspace, runner: Runner, proof: Proof, names: Collection[str], proof_seconds: float
) -> Proof:
    """A test that does not work among the others of its file stays by itself. `names` are its cases'."""
    claim = proof.claim
    if not claim.test_home or proof.outcome not in ("fixed", "covered"):
        return proof
    # It takes about as long as the proof did, and the ruling must not go without time.
    has_time = workspace.deadline.remaining > 2 * proof_seconds
    with suppress(EditError, OutOfTimeError):
        if has_time and _works_at_home(workspace, runner, claim, names):
            return proof
    if not is_inline(claim.test_path):
        claim = claim._replace(test=decode_text(by_itself(claim, home_of(workspace, claim))) or claim.test)
    return proof._replace(claim=claim._replace(test_home=""))


def _works_at_home(workspace: Workspace, runner: Runner, claim: Claim, names: Collection[str]) -> bool:
    """There too it passes with the fix and fails without, and the file's other tests fare as before.

    In a file that is slow, the others are not waited for.
    """
    path, tree = claim.test_home, workspace.change.new_tree

    def run(overlay: Overlay, *only: str) -> TestRun:
        seconds = None if only else workspace.settings.test_timeout / 6
        return workspace.bench.run(runner, Selection((path,), only), tree, overlay, seconds)

    def outcomes(run: TestRun) -> Counter[tuple[str, str]]:
        return Counter((result.id, result.outcome) for result in run.results if run.finished)

    fixed = edited_files(workspace.repo, tree, claim.edits)
    edits, together = joined(claim, home_of(workspace, claim, edited=fixed))
    if not edits:
        return True
    with_test = run({**fixed, path: together})
    plain = with_test if with_test.timed_out else run(fixed)
    if plain.timed_out:
        own = [f"{path}::{name}" for name in names]
        with_test, plain = run({**fixed, path: together}, *own), run(fixed, *own)
    after, before = outcomes(with_test), outcomes(plain)
    added = after - before
    if {outcome for _, outcome in added} != {"passed"} or any(o == "passed" for _, o in before - after):
        return False
    if not claim.edits:
        return True
    unfixed = run({path: joined(claim, home_of(workspace, claim))[1]}, *(test for test, _ in added))
    return any(outcome in ("assertion", "crash", "broken") for _, outcome in outcomes(unfixed))
