"""The calls about one part of a change: the right brain, the left brain's rounds, and one repair."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from dual_brain_gate.domain.errors import CannotRunError, ReviewerError
from dual_brain_gate.domain.findings import Claim, Proof
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.domain.reviewer import Prompt
from dual_brain_gate.finders.brains import claims, sources
from dual_brain_gate.finders.brains.brief import Brief, build_prompt, continued, example_test, instructions
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.lookups import Lookups
from dual_brain_gate.finders.brains.replies import Findings, Questions
from dual_brain_gate.finders.brains.sources import bullets, data
from dual_brain_gate.languages import is_test
from dual_brain_gate.workspace import Workspace


class Debate:
    def __init__(self, workspace: Workspace, brief: Brief, budget: int, is_done: bool) -> None:
        """`budget` is the room, in characters, for what is added to the left brain's brief."""
        self._workspace, self._brief, self._budget, self._is_done = workspace, brief, budget, is_done
        self._is_full = workspace.settings.depth == "full"
        self._lookups = Lookups(workspace, brief.memory)
        self._reader = claims.Reader(workspace, self._lookups.memory, brief.bearing_rejections)
        self._last: Prompt | None = None  # set while a repair may follow
        self._titles: set[str] = set()  # of its claims

    def hold(self, conversation: Conversation, checks: Callable[[], Evidence]) -> Evidence:
        questions = Questions(questions=[])
        if self._is_full:
            questions = conversation.ask(self.right_prompt(), Questions)
        evidence, objection = self._rounds(conversation, self.left_prompt(questions, checks()))
        if objection and questions.questions:
            evidence = evidence.merge(self._settle_premise(conversation, questions, objection))
        else:
            cited = (item for each in questions.questions for item in each.memory_ids)
            used = tuple(item for item in cited if item in self._lookups.memory)
            evidence = evidence.merge(Evidence(memory_used=used))
        self._titles = {claim.title for claim in evidence.claims}
        return evidence

    def _rounds(self, conversation: Conversation, prompt: Prompt) -> tuple[Evidence, str]:
        """The left brain: once, again after each round of lookups, and once more for what was unusable."""
        answer = conversation.ask(prompt, Findings)
        evidence, objection = self._reader.evidence(answer), answer.refuted_premise.strip()
        rounds, may_restate = self._workspace.settings.rounds * self._is_full, True
        # What a small change leaves of its room goes to the lookups.
        spare = max(self._budget * 3 - sum(excerpt.length for excerpt in self._brief.excerpts), 0)
        room = self._budget * 3 // 5 + spare // 5
        while True:
            self._last = prompt if self._is_full else None
            answers = self._lookups.answer(answer.lookups if rounds else (), room)
            faults = (claims.faults(answer, evidence) if self._is_full else answer.unreadable) * may_restate
            if not may_restate:
                evidence = evidence.merge(Evidence(failures=answer.failures()))
            if not (answers or faults):
                return evidence, objection
            rounds, may_restate = rounds - bool(answers), may_restate and not faults
            kept = bullets(claim.title for claim in evidence.claims if claim.place.line) or "none"
            blocks = [data("your findings so far", kept), *answers]
            blocks += [data("findings that could not be used", bullets(faults))] if faults else []
            prompt = continued(prompt, *blocks, instructions("again" if rounds else "last"))
            try:
                answer = conversation.ask(prompt, Findings, keep=lambda each: not each.unreadable)
            except ReviewerError as error:  # what it found so far is kept
                return evidence.merge(Evidence(failures=(str(error),))), objection
            evidence = claims.updated(evidence, self._reader.evidence(answer))

    def right_prompt(self) -> Prompt:
        return build_prompt("right", [self._brief.render()], Questions)

    def left_prompt(self, questions: Questions, checks: Evidence) -> Prompt:
        files = [excerpt.file for excerpt in self._brief.excerpts]
        blocks = [self._brief.render(), *example_test(self._workspace, files, self._budget // 5)]
        blocks += self._lookups.answer(questions.lookups, self._budget * 3 // 5)
        if results := self._check_results(checks):
            title = "results of checks: failures that the author is told of already, and leads"
            blocks.append(data(title, results))
        if doubts := questions.doubts():
            blocks.append(data("the other reviewer's questions", doubts))
        blocks += self._testing_advice()
        may_look = self._is_full and self._workspace.settings.rounds > 0
        # Each optional field comes with its instructions.
        optional = {
            "lookups": ("lookups", may_look),
            "memory_checks": ("memory", bool(self._lookups.memory)),
            "repeats": ("repeats", bool(self._brief.bearing_rejections)),
            "subtasks": ("done", self._is_done),
        }
        blocks += (instructions(name) for name, is_wanted in optional.values() if is_wanted)
        omit = [field for field, (_, is_wanted) in optional.items() if not is_wanted]
        omit += ["decisions"] if not self._is_done and "architecture" not in self._brief.focus else []
        return build_prompt("left", blocks, Findings, omit)

    def repair(self, conversation: Conversation, broken: Sequence[Proof]) -> dict[str, Claim]:
        """By id, the second version of each claim that has one. Raises ReviewerError."""
        last, self._last = self._last, None
        broken = [proof for proof in broken if proof.claim.title in self._titles]
        if not last or not broken:
            return {}
        prompt = continued(last, instructions("repair"), *map(self._failure, broken))
        stable = "\n".join([last.user, *(proof.claim.id + proof.claim.test for proof in broken)])
        versions = [self._reader.claim(each) for each in conversation.ask(prompt, Findings, stable).findings]
        repaired = {}
        for old in (proof.claim for proof in broken):
            fitting = [new for new in versions if new.title == old.title]
            fitting += (new for new in versions if new.id == old.id)
            if fitting and ((new := fitting[0]).test, new.edits) != (old.test, old.edits):
                test, test_path = new.test or old.test, new.test_path or old.test_file
                repaired[old.id] = old._replace(edits=new.edits, test=test, test_path=test_path, test_home="")
        return repaired

    def _settle_premise(self, conversation: Conversation, questions: Questions, objection: str) -> Evidence:
        asked = continued(self.right_prompt(), data("your questions", questions.doubts()))
        prompt = continued(asked, instructions("premise"), data("objection", objection))
        try:
            still_open = conversation.ask(prompt, Questions).questions[:3]
        except ReviewerError:
            return Evidence()
        detail = f"The reviewer's first premise did not hold: {objection}"
        return Evidence(tuple(claims.open_question(each.text, detail) for each in still_open))

    def _check_results(self, checks: Evidence) -> str:
        workspace, shown = self._workspace, {excerpt.file.path for excerpt in self._brief.excerpts}
        # A check's own words may come from any file, as the cases of a test do.
        is_guarded = cache(lambda: any(map(workspace.is_private, workspace.files())))
        rows = [
            f"{place.path}:{place.line}: {claim.pattern if is_guarded() else claim.title}"
            for claim in (*checks.claims, *(proof.claim for proof in checks.proofs))
            if (place := claim.place).path in shown or not workspace.change.file(place.path)
            if not workspace.is_private(place.path)
        ]
        masked = workspace.redact(bullets([*rows, *checks.leads]))
        return sources.fitted(masked.split("\n"), self._budget // 5)

    def _testing_advice(self) -> list[str]:
        advice = {}
        for file in sorted((each.file for each in self._brief.excerpts), key=lambda f: f.status == "deleted"):
            with suppress(CannotRunError):
                runner = None if is_test(file.path) else self._workspace.bench.runner_for(file.path)
                if runner and runner not in advice:
                    advice[runner] = runner.advice(file.path)
        return list(advice.values())

    def _failure(self, proof: Proof) -> str:
        """One thing went wrong, in the test or else in the edits, and only its output is given."""
        claim, place = proof.claim, proof.claim.place
        quote = place.quote * sources.is_shown(self._workspace, place.path)  # it may be the file's own words
        rows = [f"kind: {claim.kind}", f"path: {place.path}", f"quote: {quote}", f"title: {claim.title}"]
        rows += (f"edit of {edit.path}, old:\n{edit.old}\nnew:\n{edit.new}" for edit in claim.edits)
        rows.append(f"test, in {claim.test_file}:\n{claim.test}")
        if proof.shows_failure:
            rows += ["The test shows the fault.", f"what went wrong: {proof.note}", proof.output_with_edits]
        else:
            rows.append("The edits were not tried.")
            rows += [f"what went wrong: {proof.note} {proof.message}", proof.output]
        return data("a finding that did not work", "\n".join(rows).strip())
