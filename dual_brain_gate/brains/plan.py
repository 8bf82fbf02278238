"""The two calls about a plan: the right brain doubts it, and the left brain holds it against the code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import field_validator

from dual_brain_gate import memory
from dual_brain_gate.brains import claims, context, lookups, parts
from dual_brain_gate.brains.brief import Brief, bullets, part_limit
from dual_brain_gate.brains.conversation import Conversation
from dual_brain_gate.brains.excerpts import excerpt_of
from dual_brain_gate.brains.prompting import build_prompt, data
from dual_brain_gate.brains.replies import Findings, ProposedFinding, Question, Questions
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.finding import FROM_MODEL, Finding, Trial
from dual_brain_gate.core.memory import MemoryItem, Recollection
from dual_brain_gate.core.paths import GATE_FOLDER
from dual_brain_gate.core.report import Evidence, Unreviewed
from dual_brain_gate.core.reviewer import Prompt
from dual_brain_gate.errors import ReviewerError
from dual_brain_gate.proof import anchor
from dual_brain_gate.proof.lab import Lab

_MAX_DOUBTS = 8
_NEEDS_CODE = ("basis", "edits", "test_path", "test", "subtasks", "refuted_premise")


class PlanFinding(ProposedFinding):
    mitigation: str = ""


class PlanFindings(Findings):
    findings: list[PlanFinding]  # type: ignore[assignment]
    settled: list[str] = []  # noqa: RUF012 (pydantic copies defaults)

    @field_validator("settled", mode="before")
    @classmethod
    def _numbers_in_any_form(cls, value: Any) -> list[str]:
        entries = value if isinstance(value, list) else [value]
        return [number[1] for entry in entries if (number := re.match(r"\D{0,9}(\d+)", str(entry)))]


class PlanReview:
    def __init__(self, lab: Lab, recollection: Recollection, checks: Evidence) -> None:
        job = self._job = lab.job
        self._lab, self._checks, self._plan = lab, checks, job.change.files[0]
        limit = part_limit(job)
        self._budget = limit // 3
        focus = (job.settings.focus,) if job.settings.focus in ("security", "adversarial") else ()
        brief = Brief.of(job, recollection, focus)._replace(context=(_layout(job, self._budget // 4),))
        divided = parts.divide([excerpt_of(self._plan, job.redact)], limit)
        self._briefs = [brief._replace(excerpts=part) for part in divided]

    def run(self, conversation: Conversation) -> Evidence:
        found = [self._review(conversation, brief) for brief in self._briefs]
        return Evidence(reviewer=conversation.reviewer, notes=conversation.notes).merge(*found)

    def preview(self) -> Iterator[Prompt]:
        for brief in self._briefs:
            if self._job.settings.depth == "full":
                yield build_prompt("plan-right", brief.render(), Questions)
            yield self._left_prompt(brief, Questions(questions=[]))

    def _review(self, conversation: Conversation, brief: Brief) -> Evidence:
        doubts = Questions(questions=[])
        try:
            if self._job.settings.depth == "full":
                doubts = conversation.ask(build_prompt("plan-right", brief.render(), Questions), Questions)
            asked = doubts.wanted(in_memory=True)
            found = (item for lookup in asked for item in memory.search(self._job, lookup.query))
            known = {item.id: item for item in (*brief.memory, *found)}
            left = self._left_prompt(brief._replace(memory=tuple(known.values())), doubts)
            answer = conversation.ask(left, PlanFindings)
        except ReviewerError as error:
            return Evidence(unreviewed=(Unreviewed(self._plan.path, error.message),), failures=(str(error),))
        return self._verified(answer, known).merge(self._still_open(doubts, answer.settled, known))

    def _left_prompt(self, brief: Brief, doubts: Questions) -> Prompt:
        asked = doubts.wanted(in_memory=False)
        checked = [f.title for f in self._checks.findings]
        checked += (f"{claim.claim}: {claim.path} {claim.evidence}" for claim in self._checks.confirmed)
        questions = [" ".join([f"{n}.", q.text[:600], *q.memory_ids]) for n, q in _numbered(doubts)]
        questions += (f'"{term.term}" may mean: {term.meaning}'[:600] for term in doubts.terms[:_MAX_DOUBTS])
        questions += (f"Alternative: {text}"[:600] for text in doubts.alternatives[:_MAX_DOUBTS])
        blocks = [brief.render(), *(data(*s) for s in lookups.answer(self._lab, asked, self._budget // 2))]
        if checked:
            results = self._job.redact(bullets(checked))[: self._budget // 4]
            blocks.append(data("results of checks; the author is told of these already", results))
        if questions:
            blocks.append(data("the other reviewer's questions", "\n".join(questions)))
        return build_prompt("plan-left", "\n\n".join(blocks), PlanFindings, _NEEDS_CODE)

    def _verified(self, answer: PlanFindings, known: Mapping[str, MemoryItem]) -> Evidence:
        job, plan = self._job, self._plan.path
        for proposed in answer.findings:
            if not anchor.find_quote(job, claims.path_of(job, proposed.path), proposed.quote):
                proposed.path = plan  # models name it loosely; a misquote is still dismissed
            if proposed.mitigation.strip():
                proposed.detail = f"{proposed.detail}\nMitigation: {proposed.mitigation}"
            proposed.edits, proposed.test = [], ""
        # Only code can make an item stale: a plan that goes against one is a finding.
        answer.memory_checks = [c for c in answer.memory_checks if claims.path_of(job, c.path) != plan]
        evidence = claims.to_evidence(job, answer, known)
        untestable = Trial("A plan has no code to test.")
        findings = (
            f._replace(touched="line", trial=untestable) if f.origin == FROM_MODEL else f
            for f in evidence.findings
        )
        return evidence._replace(findings=tuple(findings))

    def _still_open(
        self, doubts: Questions, settled: Sequence[str], known: Mapping[str, MemoryItem]
    ) -> Evidence:
        """What the right brain raised, and only the author can answer."""
        findings = [_question(question, known) for n, question in _numbered(doubts) if str(n) not in settled]
        for term in doubts.terms[:_MAX_DOUBTS]:
            title, detail = (
                f'"{term.term}" is ambiguous',
                f"{term.meaning}\nMitigation: define it in the plan.",
            )
            found = Finding("risk", title, self._plan.path, term.term, "low", "ambiguous-term", detail)
            findings += [anchor.locate(self._job, found)] if term.term.strip() else []
        alternatives = filter(str.strip, doubts.alternatives[:_MAX_DOUBTS])
        findings += (claims.remark("design", f"Alternative: {text}", "suggestion") for text in alternatives)
        return Evidence(findings=tuple(findings))


def _numbered(doubts: Questions) -> list[tuple[int, Question]]:
    return list(enumerate([each for each in doubts.questions if each.text.strip()][:_MAX_DOUBTS], 1))


def _question(question: Question, known: Mapping[str, MemoryItem]) -> Finding:
    cited = [known[key] for key in dict.fromkeys(question.memory_ids) if key in known]
    detail = "\n".join(claims.quoted(cited))
    finding = claims.remark("risk", " ".join(question.text.split()), "question", "open-question", detail)
    return finding._replace(memory_ids=tuple(item.id for item in cited))


def _layout(job: Job, budget: int) -> context.Section:
    """Without a diff, this is how the right brain learns what there is to look up."""
    paths = [path for path in job.repo.listing(job.change.new_tree) if not path.startswith(GATE_FOLDER)]
    listed = "\n".join(sorted(paths, key=lambda path: (path.count("/"), path)))
    text = listed if len(listed) <= budget else listed[:budget].rpartition("\n")[0] + "\n..."
    return context.Section("files in the repository", job.redact(text))
