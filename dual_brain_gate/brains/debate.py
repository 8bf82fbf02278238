"""The calls about one part of a change: right brain, left brain, and at most one more."""

from collections.abc import Callable, Sequence

from dual_brain_gate import memory
from dual_brain_gate.brains import claims, context, lookups
from dual_brain_gate.brains.brief import Brief, bullets
from dual_brain_gate.brains.conversation import Conversation
from dual_brain_gate.brains.prompting import build_prompt, data, instructions
from dual_brain_gate.brains.replies import Findings, Questions
from dual_brain_gate.core import paths
from dual_brain_gate.core.finding import Finding
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.core.reviewer import Prompt
from dual_brain_gate.errors import CannotRunError, ReviewerError
from dual_brain_gate.proof.lab import Lab

_MAX_QUESTIONS = 8


class Debate:
    def __init__(self, lab: Lab, brief: Brief, budget: int) -> None:
        """`budget` is the room, in characters, for what is added to the left brain's brief."""
        self._lab = lab
        self._job = lab.job
        self._brief = brief
        self._budget = budget
        self._memory = {item.id: item for item in brief.memory}
        self._left: Prompt | None = None  # set while the one extra call is unspent

    def hold(self, conversation: Conversation, checks: Callable[[], Evidence]) -> Evidence:
        is_full = self._job.settings.depth == "full"
        questions = conversation.ask(self.right_prompt(), Questions) if is_full else Questions(questions=[])
        left = self.left_prompt(questions, checks())
        answer = conversation.ask(left, Findings)
        evidence = claims.to_evidence(self._job, answer, self._memory)
        if answer.refuted_premise.strip() and questions.questions:
            return evidence.merge(self._settle_premise(conversation, questions, answer.refuted_premise))
        self._left = left if is_full else None
        cited = (item for question in questions.questions for item in question.memory_ids)
        return evidence.merge(Evidence(memory_used=tuple(item for item in cited if item in self._memory)))

    def right_prompt(self) -> Prompt:
        return build_prompt("right", self._brief.render(), Questions)

    def left_prompt(self, questions: Questions, checks: Evidence) -> Prompt:
        files = [excerpt.file for excerpt in self._brief.excerpts]
        for lookup in questions.wanted(in_memory=True):
            self._memory |= {item.id: item for item in memory.search(self._job, lookup.query)}
        sections = [
            *context.example_test(self._lab, files, self._budget // 5),
            *lookups.answer(self._lab, questions.wanted(in_memory=False), self._budget * 3 // 5),
        ]
        blocks = [self._brief._replace(memory=tuple(self._memory.values())).render()]
        blocks += (data(*section) for section in sections)
        if results := self._check_results(checks):
            blocks.append(data("results of checks; the author is told of these already", results))
        if doubts := _doubts(questions):
            blocks.append(data("the other reviewer's questions", doubts))
        blocks += self._testing_advice()
        omit = {"memory_checks", "subtasks", "decisions"}
        if self._memory:
            blocks.append(instructions("memory"))
            omit -= {"memory_checks"}
        if self._job.done:
            blocks.append(instructions("done"))
            omit -= {"subtasks", "decisions"}
        if "architecture" in self._brief.focus:
            omit -= {"decisions"}
        return build_prompt("left", "\n\n".join(blocks), Findings, omit)

    def repair(self, conversation: Conversation, broken: Sequence[Finding]) -> list[tuple[Finding, Finding]]:
        """Pairs of a finding and its second version. It is only an improvement, so a failure is no error."""
        left, self._left = self._left, None
        if not left or not broken:
            return []
        user = "\n\n".join([left.user, instructions("repair"), *map(_failure, broken)])
        stable = "\n".join([left.user, *(finding.id + finding.test for finding in broken)])
        try:
            answer = conversation.ask(left._replace(user=user), Findings, cache_as=stable)
        except ReviewerError:
            return []
        versions = [claims.to_finding(self._job, proposed, self._memory) for proposed in answer.findings]
        pairs = []
        for old in broken:
            fitting = [new for new in versions if new.id == old.id] or [
                v for v in versions if v.title == old.title
            ]
            if fitting and (fitting[0].test, fitting[0].edits) != (old.test, old.edits):
                new = fitting[0]
                test, test_path = new.test or old.test, new.test_path or old.test_path
                pairs.append((old, old._replace(edits=new.edits, test=test, test_path=test_path)))
        return pairs

    def _settle_premise(self, conversation: Conversation, questions: Questions, objection: str) -> Evidence:
        right = self.right_prompt()
        blocks = (
            data("your questions", _doubts(questions)),
            instructions("premise"),
            data("objection", objection),
        )
        try:
            revised = conversation.ask(right._replace(user="\n\n".join([right.user, *blocks])), Questions)
        except ReviewerError:
            return Evidence()
        still_open = [question.text for question in revised.questions[:3] if question.text.strip()]
        detail = f"The reviewer's first premise did not hold: {objection}"
        return Evidence(
            tuple(claims.remark("risk", text, "question", "open-question", detail) for text in still_open)
        )

    def _check_results(self, checks: Evidence) -> str:
        elsewhere = {file.path for file in self._job.change.files} - {
            e.file.path for e in self._brief.excerpts
        }
        findings = [f"{f.path}:{f.line}: {f.title}" for f in checks.findings if f.path not in elsewhere]
        return self._job.redact(bullets([*findings, *checks.leads]))[: self._budget // 5]

    def _testing_advice(self) -> list[str]:
        advice = {}
        for path in sorted((excerpt.file.path for excerpt in self._brief.excerpts), key=paths.is_test):
            try:
                runner = self._lab.runner_for(path)
            except CannotRunError:
                continue
            if runner and runner not in advice:
                advice[runner] = runner.advice(path)
        return list(advice.values())


def _doubts(questions: Questions) -> str:
    lines = [
        " ".join(filter(None, [question.path and f"{question.path}:", question.text, *question.memory_ids]))
        for question in questions.questions[:_MAX_QUESTIONS]
    ]
    lines += (
        f'"{term.term}" may mean: {term.meaning}' for term in questions.terms[:_MAX_QUESTIONS] if term.term
    )
    lines += (f"Alternative: {text}" for text in questions.alternatives[:_MAX_QUESTIONS] if text)
    return bullets([line[:600] for line in dict.fromkeys(lines) if line])


def _failure(finding: Finding) -> str:
    edits = "".join(f"\nedit of {e.path}, old:\n{e.old}\nnew:\n{e.new}" for e in finding.edits)
    text = (
        f"kind: {finding.kind}\npath: {finding.path}\nquote: {finding.quote}\ntitle: {finding.title}{edits}\n"
        f"test, in {finding.test_path}:\n{finding.test}\nresult: {finding.trial.note}\n{finding.trial.output}"
    )
    return data("a finding that did not work", text)
