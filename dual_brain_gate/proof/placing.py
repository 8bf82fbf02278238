"""Where a reviewer's test goes. It is proven by itself; `apply` adds it to its home, the file it names."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from itertools import count

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import AS_IS, Overlay, Runner, Selection, TestRun
from dual_brain_gate.domain.errors import EditError, OutOfTimeError
from dual_brain_gate.domain.findings import Claim, Edit, Proof
from dual_brain_gate.git.edits import apply_edit, editable_bytes, edited_files
from dual_brain_gate.git.repository import decode_text, encode_text
from dual_brain_gate.languages import is_test, language_of
from dual_brain_gate.proof.vetting import PROTECTED
from dual_brain_gate.workspace import Workspace


def place_test(workspace: Workspace, runner: Runner, claim: Claim, taken: Collection[str]) -> Claim:
    """With a path that the runner collects and that overwrites nothing. Raises EditError."""
    named = claim.test_file
    if named and not paths.is_inside(named):
        raise EditError(f"The test's path, {named}, is outside the working tree.")
    wanted = runner.test_path(named, claim.place.path)
    if paths.matches(wanted, PROTECTED):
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
    with suppress(EditError, OutOfTimeError):
        # It takes about as long as the proof did, and the ruling must not go without time.
        if workspace.deadline.remaining > 2 * proof_seconds and _works_at_home(
            workspace, runner, claim, names
        ):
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
