"""All of a run's model calls: redaction, the cache, the limits, one second try, and the fallbacks."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from dual_brain_gate.domain.errors import CutOffError, LimitError, PromptTooLongError, ReviewerError
from dual_brain_gate.domain.report import Usage
from dual_brain_gate.domain.reviewer import CHARACTERS_PER_TOKEN, Panel, Prompt, Reviewer
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.finders.brains.replies import A, read_answer
from dual_brain_gate.llm import Caller
from dual_brain_gate.store.cache import Cache

Gap = Callable[[A], str]  # what an answer lacks, in words for the model
_RUN_VERBATIM = ("test", "edits")


def outgoing(prompt: Prompt, redact: Callable[[str], str]) -> Prompt:
    """The one way from the gate to a model. Bytes that were not UTF-8 cannot be sent as they are."""
    return prompt._replace(user=redact(prompt.user).encode(errors="replace").decode())


class Conversation:
    def __init__(self, caller: Caller, panel: Panel) -> None:
        self.usage = Usage()
        self._caller = caller
        self._reviewers = panel.reviewers
        self._cache = Cache(caller.repo, "replies")
        self._lock = threading.Lock()
        self._failed: dict[Reviewer, ReviewerError] = {}
        self._answered: dict[Reviewer, None] = {}
        self._tokens_under_way = 0

    @property
    def reviewer(self) -> str:
        """Who has answered."""
        return ", ".join(dict.fromkeys(reviewer.name for reviewer in self._answered))

    @property
    def notes(self) -> tuple[str, ...]:
        failures = [error.message for who, error in self._failed.items() if who not in self._answered]
        return tuple(f"{failure} A fallback answered instead." for failure in failures if self._answered)

    def ask(
        self,
        prompt: Prompt,
        shape: type[A],
        cache_as: str = "",
        lacking: Gap[A] = lambda _: "",
        keep: Callable[[A], bool] = lambda _: True,
    ) -> A:
        """`cache_as` stands for the user message in the cache, where that holds output which varies.

        An answer in which `lacking` finds a gap is asked for once more. Neither that nor one that
        `keep` refuses is cached, so that the next run gets a new chance.
        """
        prompt = outgoing(prompt, self._caller.redact)
        key = (prompt.system, cache_as or prompt.user, json.dumps(prompt.schema))
        for reviewer in self._reviewers:
            with suppress(ValidationError):  # none is stored, or one that no longer reads
                stored = shape.model_validate(self._cache.get(reviewer.identity, *key))
                self._count(Usage(cached_replies=1))
                self._answered[reviewer] = None
                return stored
        working = [r for r in self._reviewers if r not in self._failed] or list(self._reviewers[-1:])
        for reviewer in working:
            # A reviewer that hangs must leave its fallback some time.
            deadline = self._caller.deadline if reviewer is working[-1] else self._caller.deadline.share(0.5)
            try:
                answer = self._ask_twice(reviewer, prompt, shape, deadline, lacking)
            except (PromptTooLongError, LimitError):
                raise
            except ReviewerError as error:
                self._failed[reviewer] = error
                continue
            if keep(answer) and not lacking(answer):
                self._cache.put(reviewer.identity, *key, value=self._storable(answer.model_dump()))
            self._answered[reviewer] = None
            return answer
        errors = list(self._failed.values())
        raise ReviewerError(" ".join(error.message for error in errors), errors[-1].hint)

    def _ask_twice(
        self, reviewer: Reviewer, prompt: Prompt, shape: type[A], deadline: Deadline, lacking: Gap[A]
    ) -> A:
        first = None
        try:
            first = read_answer(self._call(reviewer, prompt, deadline), shape)
            if not (gap := lacking(first)):
                return first
        except ValueError as problem:
            gap = str(problem)
        except CutOffError:
            gap = "it was too long and was cut off, so be brief"
        reminder = f"\n\nYour last reply was discarded: {gap}. Reply with the JSON object alone."
        try:
            text = self._call(reviewer, prompt._replace(user=prompt.user + reminder), deadline)
            second = read_answer(text, shape)
            return first if first and lacking(second) else second
        except (ValueError, ReviewerError) as problem:
            if first:
                return first
            if isinstance(problem, ReviewerError):
                raise
            beginning = " ".join(self._caller.redact(text).split())[:80]
            raise ReviewerError(
                f"{reviewer.name} twice gave an unreadable reply ({problem}). It began: {beginning!r}.",
                "Try again, or name a model that follows a JSON schema with `--model`.",
            ) from None

    def _call(self, reviewer: Reviewer, prompt: Prompt, deadline: Deadline) -> str:
        estimate = len(prompt.system + prompt.user) // CHARACTERS_PER_TOKEN
        self._admit(estimate)
        try:
            reply = reviewer.complete(prompt, deadline)
            self._count(Usage(0, reply.input_tokens, reply.output_tokens, 0, reply.cost, reply.cached_tokens))
            # A server that reports no usage is held to the limit by the estimate.
            estimate *= bool(reply.input_tokens)
            return reply.text.encode(errors="replace").decode()
        except ReviewerError as error:
            read, written, cost, cached = error.spent
            self._count(Usage(0 if error.was_sent else -1, read, written, 0, cost, cached))
            raise
        finally:
            with self._lock:
                self._tokens_under_way -= estimate

    def _admit(self, estimate: int) -> None:
        settings, deadline = self._caller.settings, self._caller.deadline
        with self._lock:
            spent = self.usage.input_tokens + self.usage.output_tokens + self._tokens_under_way
            again = "Run it again to go on from the cached replies, or raise"
            if deadline.expired:
                raise LimitError(f"The deadline of {deadline.seconds:g} s passed.", f"{again} `--deadline`.")
            if self.usage.calls >= settings.max_calls:
                message = f"The limit of {settings.max_calls} calls is reached."
                raise LimitError(message, f"{again} `max_calls`.")
            if spent + estimate > settings.max_tokens:
                message = f"The next call would pass the limit of {settings.max_tokens:,} tokens."
                raise LimitError(message, f"{again} `max_tokens`.")
            self.usage = self.usage._replace(calls=self.usage.calls + 1)
            self._tokens_under_way += estimate

    def _count(self, more: Usage) -> None:
        with self._lock:
            pairs = zip(self.usage, more, strict=True)
            self.usage = Usage._make(b if a is None else a + (b or 0) for a, b in pairs)

    def _storable(self, value: Any) -> Any:
        """A test with a made-up password must run as it was written, so code stays verbatim."""
        if isinstance(value, dict):
            return {k: item if k in _RUN_VERBATIM else self._storable(item) for k, item in value.items()}
        if isinstance(value, list):
            return [self._storable(item) for item in value]
        return self._caller.redact(value) if isinstance(value, str) else value
