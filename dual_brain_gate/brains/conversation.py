"""All of a run's model calls: the cache, the limits, one second try, and the fallbacks."""

import json
import threading
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from dual_brain_gate.brains.replies import A, read_answer
from dual_brain_gate.config.job import Job
from dual_brain_gate.core.deadline import Deadline
from dual_brain_gate.core.report import Usage
from dual_brain_gate.core.reviewer import Panel, Prompt, Reviewer
from dual_brain_gate.errors import LimitError, PromptTooLongError, ReviewerError
from dual_brain_gate.state.cache import Cache

CHARACTERS_PER_TOKEN = 3  # low for code, so that estimates err on the safe side


class Conversation:
    def __init__(self, job: Job, panel: Panel) -> None:
        self.usage = Usage()
        self._job = job
        self._reviewers = panel.reviewers
        self._cache = Cache(job.repo, "replies")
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

    def ask(self, prompt: Prompt, shape: type[A], cache_as: str = "") -> A:
        """`cache_as` stands for the user message in the cache, where that holds output which varies."""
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
            deadline = self._job.deadline if reviewer is working[-1] else self._job.deadline.share(0.5)
            try:
                answer = self._redacted(self._ask_twice(reviewer, prompt, shape, deadline).model_dump())
            except (PromptTooLongError, LimitError):
                raise
            except ReviewerError as error:
                self._failed[reviewer] = error
                continue
            self._cache.put(reviewer.identity, *key, value=answer)
            self._answered[reviewer] = None
            return shape.model_validate(answer)
        errors = list(self._failed.values())
        raise ReviewerError(" ".join(error.message for error in errors), errors[-1].hint)

    def _ask_twice(self, reviewer: Reviewer, prompt: Prompt, shape: type[A], deadline: Deadline) -> A:
        try:
            return read_answer(self._call(reviewer, prompt, deadline), shape)
        except ValueError as problem:
            reminder = f"\n\nYour last reply was discarded: {problem}. Reply with the JSON object alone."
        text = self._call(reviewer, prompt._replace(user=prompt.user + reminder), deadline)
        try:
            return read_answer(text, shape)
        except ValueError as problem:
            beginning = " ".join(self._job.redact(text).split())[:80]
            raise ReviewerError(
                f"{reviewer.name} twice gave an unreadable reply ({problem}). It began: {beginning!r}.",
                "Run it again, or name a model that follows a JSON schema with `--model`.",
            ) from None

    def _call(self, reviewer: Reviewer, prompt: Prompt, deadline: Deadline) -> str:
        estimate = len(prompt.system + prompt.user) // CHARACTERS_PER_TOKEN
        self._admit(estimate)
        try:
            reply = reviewer.complete(prompt, deadline)
            self._count(Usage(0, reply.input_tokens, reply.output_tokens, 0, reply.cost))
            # A server that reports no usage is held to the limit by the estimate.
            estimate *= bool(reply.input_tokens)
            return reply.text
        except ReviewerError as error:
            input_tokens, output_tokens, cost = error.spent
            self._count(Usage(0 if error.was_sent else -1, input_tokens, output_tokens, 0, cost))
            raise
        finally:
            with self._lock:
                self._tokens_under_way -= estimate

    def _admit(self, estimate: int) -> None:
        settings, deadline = self._job.settings, self._job.deadline
        with self._lock:
            spent = self.usage.input_tokens + self.usage.output_tokens + self._tokens_under_way
            again = "Run it again to go on from the cached replies, or raise"
            if deadline.expired:
                raise LimitError(f"The deadline of {deadline.seconds:g} s passed.", f"{again} `--deadline`.")
            if self.usage.calls >= settings.max_calls:
                raise LimitError(
                    f"The limit of {settings.max_calls} calls is reached.", f"{again} `max_calls`."
                )
            if spent + estimate > settings.max_tokens:
                message = f"The next call would pass the limit of {settings.max_tokens:,} tokens."
                raise LimitError(message, f"{again} `max_tokens`.")
            self.usage = self.usage._replace(calls=self.usage.calls + 1)
            self._tokens_under_way += estimate

    def _count(self, more: Usage) -> None:
        with self._lock:
            pairs = zip(self.usage, more, strict=True)
            self.usage = Usage._make(b if a is None else a + (b or 0) for a, b in pairs)

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._redacted(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self._redacted(item) for item in value]
        return self._job.redact(value.encode(errors="replace").decode()) if isinstance(value, str) else value
