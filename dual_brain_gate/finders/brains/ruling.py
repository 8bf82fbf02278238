"""One call, in a fresh context, that judges the proven findings as the project's maintainer would."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator

from dual_brain_gate.domain.findings import Claim, Proof, Ruling
from dual_brain_gate.finders.brains import sources
from dual_brain_gate.finders.brains.brief import Brief, build_prompt, part_limit
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.excerpts import excerpt_of
from dual_brain_gate.finders.brains.replies import Answer, Part, only_valid
from dual_brain_gate.languages import syntax
from dual_brain_gate.workspace import Workspace

_BEFORE = {
    "passed": "the test passed.",
    "failed": "the test failed too.",
    "new": "the code that it tests is new in this change, so there is no earlier behaviour to compare.",
}
_IN_ANY_CASE = BeforeValidator(lambda word: str(word).strip().lower())
_MAX_CALLED = 4
_REACH = 50  # lines on each side of the quote


class Verdict(Part):
    finding: int
    verdict: Annotated[Literal["defect", "minor", "intended", "unclear"], _IN_ANY_CASE]
    why: str = ""


class Rulings(Answer):
    schema_name = "rulings"
    rulings: Annotated[list[Verdict], BeforeValidator(lambda entries: only_valid(Verdict, entries)[0])]


def rule(
    workspace: Workspace, conversation: Conversation, brief: Brief, proofs: Sequence[Proof]
) -> dict[str, Ruling]:
    """By id; one that the model passed over is missing. Raises ReviewerError."""
    limit = part_limit(workspace.settings.context_tokens)
    accused = {proof.claim.place.path for proof in proofs}
    # What a tool wrote, and data, would only crowd out the code.
    wanted = (f for f in workspace.change.files if f.path in accused or not sources.rank(f.path)[0])
    files = [file for file in sources.shown_changes(workspace, wanted) if file.hunks]
    files.sort(key=lambda file: (file.path not in accused, sources.rank(file.path)))
    pieces = (piece for file in files for piece in excerpt_of(file, workspace.redact).split(limit // 2))
    left = limit
    excerpts = tuple(piece for piece in pieces if (left := left - piece.length) > 0)
    # A reviewer's own doubts stay out, and so does what it was told not to report.
    opening = brief._replace(excerpts=excerpts, silenced=(), focus=()).render()
    share = (limit // 2 + max(left, 0) // 2) // len(proofs)
    cases = [
        sources.data(f"finding {n}", _case(workspace, proof, share)) for n, proof in enumerate(proofs, 1)
    ]
    stable = (repr((each.claim.id, each.claim.title, each.claim.test, each.before)) for each in proofs)

    def lacking(answer: Rulings) -> str:
        missing = set(range(1, len(proofs) + 1)) - {each.finding for each in answer.rulings}
        return f"it has no valid ruling on finding {min(missing)}" if missing else ""

    prompt = build_prompt("ruling", [opening, *cases], Rulings)
    answer = conversation.ask(prompt, Rulings, "\n".join([opening, *stable]), lacking)
    given = {each.finding: Ruling(each.verdict, " ".join(each.why.split())) for each in answer.rulings}
    return {proof.claim.id: given[number] for number, proof in enumerate(proofs, 1) if number in given}


def _case(workspace: Workspace, proof: Proof, budget: int) -> str:
    def within(text: str, share: int) -> str:
        return sources.fitted(workspace.redact(text).strip().split("\n"), max(budget // share, 600))

    claim = proof.claim
    rows = [
        f"title: {claim.title}\nat: {claim.place.path}:{claim.place.line}",
        f"the code that it passes through:\n{within(_code(workspace, claim), 3)}",
        f"test:\n{within(claim.test, 3)}",
        f"After the change, the test fails:\n{within(proof.output, 6)}",
        f"Before the change, {_BEFORE[proof.before]}\n{within(proof.output_before, 6)}",
    ]
    return "\n\n".join(rows).strip()


def _code(workspace: Workspace, claim: Claim) -> str:
    """The definition around the quote, then those that it and the test call."""
    path, line = claim.place.path, claim.place.line
    if not sources.is_shown(workspace, path) or sources.is_notebook(path):
        return "not shown"
    around = syntax.enclosing(path, workspace.text_of(path), line)
    first, last = (around.first, around.last) if around else (max(1, line - 5), line + 5)
    first, last = max(first, line - _REACH), min(last, line + _REACH)
    text = "\n".join(workspace.masked_lines(path)[first - 1 : last])
    called = dict.fromkeys(re.findall(r"(\w+)\(", f"{claim.test}\n{text}"))
    # A method counts only where its class is in play.
    known = {*re.findall(r"\w+", f"{claim.test}\n{text}"), *(around.name.split(".") if around else ())}
    nearby = dict.fromkeys([path, *(file.path for file in workspace.change.files)])
    spans = [
        (each, definition.first, definition.last)
        for each in nearby
        if sources.is_shown(workspace, each)
        for definition in syntax.definitions(each, workspace.read(each))
        if definition.kind == "function" and syntax.bare(definition.name) in called and definition != around
        if known.issuperset(definition.name.split("."))
    ]
    listings = (sources.code(workspace, *span) for span in [(path, first, last), *spans[:_MAX_CALLED]])
    return "\n".join(row for listing in listings for row in listing.rows)
