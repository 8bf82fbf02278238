"""The two calls about a plan: the right brain doubts it, and the left brain holds it against the code."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import BeforeValidator

from dual_brain_gate.domain.errors import ReviewerError
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, Place
from dual_brain_gate.domain.memory import MemoryItem
from dual_brain_gate.domain.report import Evidence, Unreviewed
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.finders.brains import claims, sources
from dual_brain_gate.finders.brains.brief import Brief, build_prompt, bullets, data, part_limit
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.excerpts import divide, excerpt_of
from dual_brain_gate.finders.brains.lookups import Lookups
from dual_brain_gate.finders.brains.replies import Findings, ProposedFinding, Question, Questions
from dual_brain_gate.finders.brains.sources import Section
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

_MAX_DOUBTS = 8
_NEEDS_CODE = ("basis", "edits", "test_path", "test", "subtasks", "refuted_premise", "lookups", "repeats")


def _first_number(entry: object) -> str:
    return "".join(re.findall(r"^\D{0,9}(\d+)", str(entry)))


class PlanFinding(ProposedFinding):
    mitigation: str = ""


class PlanFindings(Findings):
    findings: list[PlanFinding]  # type: ignore[assignment]
    settled: list[Annotated[str, BeforeValidator(_first_number)]] = []  # noqa: RUF012 (pydantic copies it)


class PlanReview:
    def __init__(self, workspace: Workspace, brief: Brief, checks: Evidence) -> None:
        self._workspace, self._checks, self._plan = workspace, checks, workspace.change.files[0]
        settings = workspace.settings
        limit, self._is_full = part_limit(settings.context_tokens), settings.depth == "full"
        self._budget = limit // 3
        focus = (settings.focus,) if settings.focus in ("security", "adversarial") else ()
        # Without a diff, this is how the right brain learns what there is to look up.
        listed = sorted(sources.shown_files(workspace), key=lambda path: (path.count("/"), path))
        layout = Section("files in the repository", sources.fitted(listed, self._budget // 4))
        plans = sources.shown_changes(workspace, [self._plan])
        divided = divide([excerpt_of(plan, workspace.redact) for plan in plans], limit)
        self._briefs = [brief._replace(focus=focus, context=(layout,), excerpts=part) for part in divided]

    def run(self, conversation: Conversation) -> Evidence:
        if not self._briefs:
            failure = (
                f"`ignore` keeps {self._plan.path} from every model. To send it anyway, pipe it to `plan -`."
            )
            return Evidence(
                unreviewed=(Unreviewed(self._plan.path, failure, "failure"),), failures=(failure,)
            )
        return Evidence().merge(*(self._review(conversation, brief) for brief in self._briefs))

    def preview(self) -> Iterator[Prompt]:
        for brief in self._briefs:
            if self._is_full:
                yield build_prompt("plan-right", [brief.render()], Questions)
            yield self._left_prompt(brief, Questions(questions=[]), ())

    def _review(self, conversation: Conversation, brief: Brief) -> Evidence:
        doubts, lookups = Questions(questions=[]), Lookups(self._workspace, brief.memory)
        try:
            if self._is_full:
                doubts = conversation.ask(build_prompt("plan-right", [brief.render()], Questions), Questions)
            left = self._left_prompt(brief, doubts, lookups.answer(doubts.lookups, self._budget // 2))
            answer = conversation.ask(left, PlanFindings, lacking=Findings.first_problem)
        except ReviewerError as error:
            return Evidence(
                unreviewed=(Unreviewed(self._plan.path, error.message, "failure"),), failures=(str(error),)
            )
        asked = (
            _question(each, lookups.memory) for n, each in _numbered(doubts) if str(n) not in answer.settled
        )
        return self._verified(answer, lookups.memory).merge(
            Evidence((*asked, *self._remarks(doubts)), failures=answer.failures())
        )

    def _left_prompt(self, brief: Brief, doubts: Questions, answers: tuple[Section, ...]) -> Prompt:
        checked = [claim.title for claim in self._checks.claims]
        confirmed = (each for each in self._checks.confirmed if not self._workspace.is_private(each.path))
        checked += (f"{claim.claim}: {claim.path} {claim.evidence}" for claim in confirmed)
        questions = [" ".join([f"{n}.", q.text[:600], *q.memory_ids]) for n, q in _numbered(doubts)]
        questions += (f'"{term.term}" may mean: {term.meaning}'[:600] for term in doubts.terms[:_MAX_DOUBTS])
        questions += (f"Alternative: {text}"[:600] for text in doubts.alternatives[:_MAX_DOUBTS])
        blocks = [brief.render(), *(data(*section) for section in answers)]
        if checked:
            results = self._workspace.redact(bullets(checked))[: self._budget // 4]
            blocks.append(data("results of checks; the author is told of these already", results))
        if questions:
            blocks.append(data("the other reviewer's questions", "\n".join(questions)))
        return build_prompt("plan-left", blocks, PlanFindings, _NEEDS_CODE)

    def _verified(self, answer: PlanFindings, known: Mapping[str, MemoryItem]) -> Evidence:
        workspace, plan = self._workspace, self._plan.path
        for proposed in answer.findings:
            if not anchor.find_quote(workspace, anchor.path_of(workspace, proposed.path), proposed.quote):
                proposed.path = plan  # models name it loosely; a misquote is still dismissed
            if proposed.mitigation.strip():
                proposed.detail = f"{proposed.detail}\nMitigation: {proposed.mitigation}"
            proposed.edits, proposed.test = [], ""
        # Only code can make an item stale: a plan that goes against one is a finding.
        answer.memory_checks = [c for c in answer.memory_checks if anchor.path_of(workspace, c.path) != plan]
        evidence = claims.Reader(workspace, known).evidence(answer)
        touched = (
            c._replace(place=c.place._replace(touched="line")) if c.origin == FROM_MODEL else c
            for c in evidence.claims
        )
        return evidence._replace(claims=tuple(touched))

    def _remarks(self, doubts: Questions) -> Iterator[Claim]:
        """What else the right brain raised, and only the author can answer."""
        for term in (term for term in doubts.terms[:_MAX_DOUBTS] if term.term.strip()):
            detail, place = (
                f"{term.meaning}\nMitigation: define it in the plan.",
                Place(self._plan.path, term.term),
            )
            yield anchor.locate(
                self._workspace,
                Claim("risk", f'"{term.term}" is ambiguous', place, "low", "ambiguous-term", detail),
            )
        for text in filter(str.strip, doubts.alternatives[:_MAX_DOUBTS]):
            yield claims.remark("design", f"Alternative: {text}", "suggestion")


def _numbered(doubts: Questions) -> list[tuple[int, Question]]:
    return list(enumerate([each for each in doubts.questions if each.text.strip()][:_MAX_DOUBTS], 1))


def _question(question: Question, known: Mapping[str, MemoryItem]) -> Claim:
    cited = [known[key] for key in dict.fromkeys(question.memory_ids) if key in known]
    detail = "\n".join(claims.quoted(cited))
    claim = claims.remark("risk", " ".join(question.text.split()), "question", "open-question", detail)
    return claim._replace(memory_ids=tuple(item.id for item in cited))
