"""The forms that a request and its reply take, and finding the one that a server accepts."""

import re
import time
from typing import Any, NamedTuple

from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.llm.providers import COMPATIBLE, OLLAMA, Endpoint, Format, Provider
from dual_brain_gate.llm.response import Response, count, dig
from dual_brain_gate.store.cache import Cache

# Tokenizers first split text about like this, and make at least one token of each piece.
_PIECE = r"[^\r\n\w]?[^\W\d]+|\d{1,3}| ?[^\s\w]+[\r\n]*|\s+"
# No context is this small, so a lower count is a constant or leaves out what was cached.
_SMALLEST_CONTEXT = 1000
_REMEMBERED_SECONDS = 7 * 24 * 3600  # servers get upgraded
_USUAL_CAP = 4096
_SHORTEST_REPLY = 1024
_OTHER_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Dialect(NamedTuple):
    """What a server turned out to accept."""

    format: Format
    limit_field: str
    output_tokens: int


class Completion(NamedTuple):
    reply: Reply
    finish: str
    refusal: str = ""

    def was_cut(self, prompt: Prompt) -> bool:
        """Whether the server read less than the fewest tokens that the prompt can make."""
        read = self.reply.input_tokens
        if _is_context_size(read):
            return read < 0.95 * _fewest_tokens(prompt.system + prompt.user)
        # With no other sign, more room for doubt: a cached system message may go uncounted.
        return _SMALLEST_CONTEXT < read < 0.8 * _fewest_tokens(prompt.user)

    def filled_context(self) -> bool:
        return _is_context_size(self.reply.input_tokens + self.reply.output_tokens)


def _fewest_tokens(text: str) -> int:
    return min(len(text) // 4, len(re.findall(_PIECE, text)))


def _is_context_size(tokens: int) -> bool:
    """Contexts are multiples of 1,024, and servers stop within a few tokens of their end."""
    return tokens > 2 * _SMALLEST_CONTEXT and (tokens + 8) % 1024 <= 16


def request(
    endpoint: Endpoint, dialect: Dialect, prompt: Prompt, context_tokens: int
) -> tuple[str, dict[str, object]]:
    """The path and the body. No temperature is set, since reasoning models refuse one."""
    messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}]
    body: dict[str, object] = {"model": endpoint.model, "messages": messages, **endpoint.provider.extra}
    if endpoint.provider is OLLAMA:
        options = {"num_ctx": context_tokens, "num_predict": dialect.output_tokens}
        body |= {"stream": False, "truncate": False, "shift": False, "options": options}
        if dialect.format != "none":
            body["format"] = prompt.schema if dialect.format == "json_schema" else "json"
        return "/api/chat", body
    body[dialect.limit_field] = dialect.output_tokens
    if dialect.format != "none":
        named = {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}
        body["response_format"] = {
            "json_schema": {"type": "json_schema", "json_schema": named},
            "object_with_schema": {"type": "json_object", "schema": prompt.schema},
            "json_object": {"type": "json_object"},
        }[dialect.format]
    return "/chat/completions", body


def completion(endpoint: Endpoint, response: Response) -> Completion | None:
    """None for an error, or for anything else that is no completion."""
    if response.status >= 300 or response.error:
        return None
    body = response.body
    if endpoint.provider is OLLAMA:
        if not dig(body, "done"):
            return None
        reply = Reply(
            _text(dig(body, "message")), count(body, "prompt_eval_count"), count(body, "eval_count")
        )
        return Completion(reply, str(dig(body, "done_reason")))
    message, finish = dig(body, "choices", 0, "message"), dig(body, "choices", 0, "finish_reason")
    if not isinstance(message, dict) and not finish:
        return None
    return Completion(Reply(_text(message), *_tokens(body)), str(finish), str(dig(message, "refusal") or ""))


def _text(message: Any) -> str:
    content = dig(message, "content")
    parts = [dig(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _tokens(body: Any) -> tuple[int, int]:
    usage = dig(body, "usage")
    read, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    cached = count(usage, "prompt_tokens_details", "cached_tokens") or count(body, "timings", "cache_n")
    cached = cached or count(usage, "cache_read_input_tokens") + count(usage, "cache_creation_input_tokens")
    # Some servers leave cached tokens out of the first count, and Gemini leaves reasoning out of the second.
    read += cached if cached > read else 0
    return read, max(written, count(usage, "total_tokens") - read if read else 0)


class Trial:
    """One call's way from the known dialect to one that works. Every step goes down, so it ends."""

    def __init__(self, provider: Provider, known: Dialect) -> None:
        self.dialect = known
        self.lasting_limit = known.output_tokens  # without what only this prompt's length took away
        self.server_errors = 0
        self._provider = provider
        self._known = known

    def adapt(self, response: Response) -> bool:
        """Whether the request has been changed so that it is worth sending again at once."""
        dialect, fault = self.dialect, response.fault
        if fault == "limit_field" and dialect.limit_field == self._known.limit_field:
            self.dialect = dialect._replace(limit_field=_OTHER_FIELD[dialect.limit_field])
        elif fault in ("limit", "overflow"):
            limit = min(
                dialect.output_tokens // 2, _USUAL_CAP if fault == "limit" else response.room_for_reply
            )
            if limit >= _SHORTEST_REPLY:
                self.dialect = dialect._replace(output_tokens=limit)
                self.lasting_limit = limit if fault == "limit" else self.lasting_limit
        elif fault == "format" or (fault == "rejected" and response.status in (400, 422)):
            self._next_format()
        elif fault == "outage" and response.status == 500 and self._provider is COMPATIBLE:
            # Some servers crash on a format without a word. An outage's last retry tries that out for free.
            self.server_errors += 1
            if self.server_errors == 2:
                self._next_format()
            return False
        return self.dialect != dialect

    def _next_format(self) -> None:
        formats = self._provider.formats
        following = formats[min(formats.index(self.dialect.format) + 1, len(formats) - 1)]
        self.dialect = self.dialect._replace(format=following)


class Negotiation:
    def __init__(self, repo: Repository, server: str, provider: Provider, output_tokens: int) -> None:
        self._provider = provider
        self._known = Dialect(
            provider.formats[0], provider.limit_field, output_tokens or provider.output_tokens
        )
        self._cache = Cache(repo, "dialects")
        self._key = (server, repr(self._known))
        self._suspected: Dialect | None = None
        match self._cache.get(*self._key):
            case [float(when), form, field, int(limit)] if time.time() - when < _REMEMBERED_SECONDS:
                if form in provider.formats and field in _OTHER_FIELD:
                    self._known = Dialect(form, field, limit)

    def begin(self) -> Trial:
        return Trial(self._provider, self._known)

    def settle(self, trial: Trial) -> None:
        """Remember what worked."""
        worked = trial.dialect._replace(output_tokens=trial.lasting_limit)
        if trial.server_errors and worked != self._suspected:
            self._suspected = worked  # an outage may just have ended; a second time it is no chance
        elif worked != self._known:
            self._known = worked
            self._cache.put(*self._key, value=[time.time(), *worked])
