"""Telling defects apart, and knowing one again: which id a claim gets, and whether it was rejected."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from dual_brain_gate.domain.change import split_lines
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, digest, finding_id
from dual_brain_gate.domain.memory import Verdict
from dual_brain_gate.languages import syntax
from dual_brain_gate.proof import anchor
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.workspace import Workspace


class Known(NamedTuple):
    """A defect that has its id already, being rejected or still open."""

    id: str
    title: str
    pattern: str


def assign_ids(workspace: Workspace, claims: Sequence[Claim], known: Sequence[Known]) -> list[Claim]:
    """A known defect keeps its id. Another on the same code gets a suffix, and a repeated one is dropped."""
    distinct: list[Claim] = []
    for claim in claims:
        if not any(_is_repeat(claim, other) for other in distinct):
            distinct.append(claim)
    pairs = []
    for position, claim in enumerate(distinct if known else ()):
        bases = {claim.id, *_in_release_1(workspace, claim)[0]}
        alike = (each for each in known if each.id.partition("-")[0] in bases)
        pairs += [(score, position, each.id) for each in alike if (score := _likeness(claim, each))]
    ids: dict[int, str] = {}
    for _, position, known_id in sorted(pairs, key=lambda pair: -pair[0]):
        if known_id not in ids.values():
            ids.setdefault(position, known_id)
    taken = {each.id for each in known}
    for position, claim in enumerate(distinct):
        names = (claim.id if number == 1 else f"{claim.id}-{number}" for number in count(1))
        taken.add(ids.setdefault(position, next(name for name in names if name not in taken)))
    return [claim._replace(id=ids[position]) for position, claim in enumerate(distinct)]


def is_rejected(workspace: Workspace, claim: Claim, rejections: Sequence[Verdict]) -> bool:
    """A rejection holds while the definition around the code is unchanged."""
    if not (
        rejections := [each for each in rejections if each.id == claim.id or each.path == claim.place.path]
    ):
        return False
    ids = {
        claim.id,
        claim.repeats,
        *(_in_release_1(workspace, claim)[0] if claim.origin != FROM_MODEL else ()),
    }
    return any(
        each.id in ids and each.definition_digest in ("", *digests(workspace, claim)) for each in rejections
    )


def digests(workspace: Workspace, claim: Claim) -> tuple[str, ...]:
    """Of the definition around it: today's, and then what an earlier format made of the same code."""
    return claim.place.definition_digest, *filter(None, [_in_release_1(workspace, claim)[1]])


def _is_repeat(claim: Claim, other: Claim) -> bool:
    is_same_proof = bool(claim.test) and (claim.test, claim.edits) == (other.test, other.edits)
    is_same_words = claim.title == other.title and not (claim.test and other.test)
    return claim.id == other.id and (is_same_proof or is_same_words)


def _likeness(claim: Claim, known: Known) -> float:
    """0 for another defect. Only a model can tell two of them by the same quote."""
    if claim.repeats == known.id or claim.origin != FROM_MODEL or not known.title:
        return 3
    words, other = (set(re.findall(r"\w{3,}", title.lower())) for title in (claim.title, known.title))
    shared = len(words & other) / max(len(words | other), 1)
    is_same_pattern = bool(claim.pattern) and claim.pattern == known.pattern
    return shared + is_same_pattern if is_same_pattern or shared >= 0.5 or claim.title == known.title else 0


def _in_release_1(workspace: Workspace, claim: Claim) -> tuple[set[str], str]:
    """The ids and the digest that format 1 gave this claim: it made them of masked text."""
    from dual_brain_gate.proof import release_1

    place, text = claim.place, workspace.text_of(claim.place.path)
    masked, hidden = release_1.mask(text, place.path)
    if not (place.line and hidden):
        return set(), ""
    lines, last = split_lines(masked), place.line + place.source.count("\n")
    around = syntax.enclosing(place.path, text, place.line)
    quotes = (anchor.excerpt(lines, place.line, last), *_masked_quotes(place.quote, hidden))
    ids = {finding_id(claim.kind, place.path, place.definition, quote) for quote in quotes}
    ids |= {digest(each, claim.title)[:8] for each in ids}  # the reference check's
    return ids, anchor.scope_digest(lines, around, place.line, last)


def _masked_quotes(quote: str, hidden: Sequence[str]) -> Iterator[str]:
    yield quote
    for value in sorted(hidden, key=len, reverse=True):
        quote = quote.replace(value, PLACEHOLDER)
    yield quote
