"""The two calls about a plan: the right brain doubts it, and the left brain holds it against the code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import BeforeValidator

from dual_brain_gate.domain.errors import ReviewerError
from dual_brain_gate.domain.findings import FROM_MODEL, Claim, Place
from dual_brain_gate.domain.memory import MemoryItem
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.finders.brains import claims, sources
from dual_brain_gate.finders.brains.brief import Brief, build_prompt, part_limit
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.excerpts import Excerpt, divide, excerpt_of, unreviewed
from dual_brain_gate.finders.brains.lookups import Lookups
from dual_brain_gate.finders.brains.replies import Findings, ProposedFinding, Question, Questions
from dual_brain_gate.finders.brains.sources import bullets, data
from dual_brain_gate.proof import anchor
from dual_brain_gate.workspace import Workspace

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
        layout = data("files in the repository", sources.fitted(listed, self._budget // 4))
        plans = sources.shown_changes(workspace, [self._plan])
        divided = divide([excerpt_of(plan, workspace.redact) for plan in plans], limit)
        self._briefs = [brief._replace(focus=focus, context=(layout,), excerpts=part) for part in divided]

    def run(self, conversation: Conversation) -> Evidence:
        if not self._briefs:
            why = f"`ignore` keeps {self._plan.path} from every model."
            error = ReviewerError(why, "To send it anyway, pipe it to `plan -`.")
            return unreviewed([Excerpt(self._plan, ())], error)
        return Evidence().merge(*(self._review(conversation, brief) for brief in self._briefs))

    def preview(self) -> Iterator[Prompt]:
        for brief in self._briefs:
            if self._is_full:
                yield build_prompt("plan-right", [brief.render()], Questions)
            yield self._left_prompt(brief, Questions(questions=[]))

    def _review(self, conversation: Conversation, brief: Brief) -> Evidence:
        doubts, lookups = Questions(questions=[]), Lookups(self._workspace, brief.memory)
        try:
            if self._is_full:
                doubts = conversation.ask(build_prompt("plan-right", [brief.render()], Questions), Questions)
            left = self._left_prompt(brief, doubts, lookups.answer(doubts.lookups, self._budget // 2))
            answer = conversation.ask(left, PlanFindings, lacking=Findings.first_problem)
        except ReviewerError as error:
            return unreviewed(brief.excerpts, error)
        unsettled = (each for n, each in enumerate(doubts.questions, 1) if str(n) not in answer.settled)
        raised = (*(_question(each, lookups.memory) for each in unsettled), *self._remarks(doubts))
        return self._verified(answer, lookups.memory).merge(Evidence(raised, failures=answer.failures()))

    def _left_prompt(self, brief: Brief, doubts: Questions, answers: Sequence[str] = ()) -> Prompt:
        checked = [claim.title for claim in self._checks.claims]
        confirmed = (each for each in self._checks.confirmed if not self._workspace.is_private(each.path))
        checked += (f"{claim.claim}: {claim.path} {claim.evidence}" for claim in confirmed)
        blocks = [brief.render(), *answers]
        if checked:
            results = self._workspace.redact(bullets(checked))[: self._budget // 4]
            blocks.append(data("results of checks; the author is told of these already", results))
        if questions := doubts.doubts():
            blocks.append(data("the other reviewer's questions", questions))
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
        for each in doubts.terms:
            title, place = f'"{each.term}" is ambiguous', Place(self._plan.path, each.term)
            detail = f"{each.meaning}\nMitigation: define it in the plan."
            yield anchor.locate(self._workspace, Claim("risk", title, place, "low", "ambiguous-term", detail))
        for text in doubts.alternatives:
            yield claims.remark("design", f"Alternative: {text}", "suggestion")


def _question(question: Question, known: Mapping[str, MemoryItem]) -> Claim:
    cited = [known[key] for key in dict.fromkeys(question.memory_ids) if key in known]
    claim = claims.open_question(" ".join(question.text.split()), "\n".join(claims.quoted(cited)))
    return claim._replace(memory_ids=tuple(item.id for item in cited))
