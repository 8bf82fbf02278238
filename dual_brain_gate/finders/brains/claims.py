"""From the left brain's answer to evidence: every quote is looked up, and none is taken on trust."""

import re
from collections.abc import Iterable, Mapping, Sequence

from dual_brain_gate.domain.findings import FROM_MODEL, Claim, Confirmation, Edit, Kind, Place, finding_id
from dual_brain_gate.domain.memory import MemoryItem, Verdict
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.finders.brains import sources
from dual_brain_gate.finders.brains.replies import (
    Findings,
    MemoryCheck,
    ProposedEdit,
    ProposedFinding,
    Subtask,
)
from dual_brain_gate.memory.relevance import overlap, stems
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

_ALL_INVENTED = (
    "Nothing that the reviewer quoted is in the code, so this review says little. Try a stronger model."
)


class Reader:
    def __init__(
        self, workspace: Workspace, memory: Mapping[str, MemoryItem], rejections: Sequence[Verdict] = ()
    ) -> None:
        self._workspace, self._memory = workspace, memory
        self._patterns = {verdict.id: verdict.pattern for verdict in rejections}

    def evidence(self, answer: Findings) -> Evidence:
        claims = list(map(self.claim, answer.findings))
        confirmed = [self._confirm(each.claim, each.path, each.quote) for each in answer.confirmed]
        located = [*(claim.place.line and not claim.place.is_guess for claim in claims), *confirmed]
        evidence = Evidence(
            (*claims, *(remark("design", text, "suggestion") for text in answer.suggestions if text.strip())),
            confirmed=tuple(filter(None, confirmed)),
            notes=(_ALL_INVENTED,) if len(located) >= 3 and not any(located) else (),
            decisions=tuple(filter(None, answer.decisions)),
            memory_verified=tuple(item for claim in claims if claim.place.line for item in claim.memory_ids),
        )
        subtasks = (self._subtask(subtask) for subtask in answer.subtasks if subtask.text)
        checks = (self._memory_check(check) for check in answer.memory_checks if check.id in self._memory)
        return evidence.merge(*subtasks, *checks)

    def claim(self, proposed: ProposedFinding) -> Claim:
        cited = [self._memory[item] for item in dict.fromkeys(proposed.memory_ids) if item in self._memory]
        path = anchor.path_of(self._workspace, proposed.path)
        edits = tuple(Edit(self._target(each) or path, each.old, each.new) for each in proposed.edits)
        slug = "-".join(re.findall(r"[a-z0-9]+", proposed.pattern.lower()))[:60]
        named = re.findall(r"[\w-]+", proposed.repeats)
        repeats = next((word for word in named if word in self._patterns), "")
        claim = Claim(
            # Going against a recorded decision is for a person to weigh, not a matter of taste.
            "risk" if cited and proposed.kind == "design" else proposed.kind,
            " ".join(proposed.title.split()),
            Place(path, proposed.quote),
            proposed.severity,
            self._patterns.get(repeats) or slug,  # so that strikes count by meaning
            "\n".join([proposed.detail, *quoted(cited)]).strip(),
            proposed.basis,
            edits,
            re.sub(r"^(\./|[ab]/(?=tests?/))", "", proposed.test_path.strip("` ")),
            proposed.test.rstrip("\n") + "\n" if proposed.test.strip() else "",
            tuple(item.id for item in cited),
            repeats=repeats,
        )
        return self._located(claim)

    def _target(self, edit: ProposedEdit) -> str:
        """A new file is as named."""
        return anchor.path_of(self._workspace, edit.path) if edit.old else edit.path.removeprefix("./")

    def _located(self, claim: Claim) -> Claim:
        return sources.place_in_notebook(self._workspace, claim) or anchor.locate(self._workspace, claim)

    def _confirm(self, claim: str, path: str, quote: str) -> Confirmation | None:
        place = self._located(Claim("risk", claim, Place(anchor.path_of(self._workspace, path), quote))).place
        if not place.line or place.is_guess or not claim.strip():
            return None
        return Confirmation(claim, quote.strip().split("\n")[0][:200], place.path, place.line)

    def _subtask(self, subtask: Subtask) -> Evidence:
        is_promise = re.match(r"\W*(TODO|FIXME)\b", subtask.quote) and "TODO" not in subtask.text.upper()
        if not is_promise and (done := self._confirm(f"Done: {subtask.text}", subtask.path, subtask.quote)):
            return Evidence(confirmed=(done._replace(subtask=subtask.text),))
        detail = "The reviewer found no code for this part of the request."
        missing = remark("risk", f"Not done: {subtask.text}", "subtask", "missing-subtask", detail)
        return Evidence((missing._replace(severity="medium", basis=subtask.text),))

    def _memory_check(self, check: MemoryCheck) -> Evidence:
        item, path = self._memory[check.id], anchor.path_of(self._workspace, check.path)
        if not (span := anchor.find_quote(self._workspace, path, check.quote)):
            return Evidence()
        if check.holds:
            return Evidence(memory_verified=(item.id,))
        title = f'A memory item is stale, since the code contradicts it: "{item.text}"'
        detail = f"If the code is right, run `dual-brain-gate memory forget {item.id}`."
        stale = remark("risk", title, "stale-memory", "stale-memory", detail)
        stale = stale._replace(place=Place(path, check.quote), memory_ids=(item.id,))
        return Evidence((anchor.place_at(self._workspace, stale, path, *span),))


def quoted(items: Iterable[MemoryItem]) -> list[str]:
    return [f'Memory ({item.type}): "{item.text}"' for item in items]


def remark(kind: Kind, text: str, origin: str, pattern: str = "", detail: str = "") -> Claim:
    """A claim about no particular line."""
    claim_id = finding_id(kind, "", origin, text)
    return Claim(kind, text.strip(), Place(), "low", pattern, detail, origin=origin, id=claim_id)


def open_question(text: str, detail: str) -> Claim:
    return remark("risk", text, "question", "open-question", detail)


def faults(answer: Findings, evidence: Evidence) -> list[str]:
    """What the model should say once more."""
    lost = (claim for claim in evidence.claims if claim.origin == FROM_MODEL and not claim.place.line)
    misquoted = (
        f'"{claim.title}" ({claim.detail[:600]}): its quote is not in {claim.place.path or "any file"}'
        for claim in lost
    )
    return [*answer.unreadable, *misquoted]


def updated(earlier: Evidence, later: Evidence) -> Evidence:
    """Findings of every round are kept, but for those that a later round states again."""

    def is_restated(old: Claim) -> bool:
        versions = (new for new in later.claims if new.title == old.title and (new.test or not old.test))
        return any(new.id == old.id or not old.place.line for new in versions)

    earlier = without_done_subtasks(earlier, later.confirmed)
    return earlier._replace(claims=tuple(old for old in earlier.claims if not is_restated(old))).merge(later)


def without_done_subtasks(evidence: Evidence, confirmed: Iterable[Confirmation]) -> Evidence:
    """A subtask that one part or round lacks is not missing if another holds it."""
    done = [each.subtask for each in confirmed if each.subtask]

    def is_done(wanted: str) -> bool:
        return any(text == wanted or overlap(stems(wanted), stems(text)) >= 0.5 for text in done)

    kept = (each for each in evidence.claims if not (each.origin == "subtask" and is_done(each.basis)))
    return evidence._replace(claims=tuple(kept))
