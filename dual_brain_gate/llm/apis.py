"""A request and its reply in each API: OpenAI's chat and Responses, Anthropic's Messages, and Ollama's own.

No temperature is set, since reasoning models refuse one.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.llm.providers import OPENROUTER, ApiName, Endpoint, Format
from dual_brain_gate.llm.response import Response, count, dig, text_in

Body = dict[str, object]
Ending = Literal["whole", "cut_off", "no_context", "refused", "failed"]

_CACHED = {"cache_control": {"type": "ephemeral"}}
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "cut_off"),
    **dict.fromkeys(("content_filter", "refusal"), "refused"),
    **dict.fromkeys(("error", "abort", "pause_turn"), "failed"),
    "model_context_window_exceeded": "no_context",
}


class Dialect(NamedTuple):
    """What a server turned out to accept."""

    api: ApiName
    format: Format
    limit_field: str  # in the chat API
    output_tokens: int
    streams: bool = False


class Call(NamedTuple):
    endpoint: Endpoint
    dialect: Dialect
    prompt: Prompt
    context_tokens: int
    earlier_ends: Sequence[int] = ()  # where the user messages ended that this one continues


class Completion(NamedTuple):
    reply: Reply
    ending: Ending
    refusal: str = ""


class Api(NamedTuple):
    path: str
    write: Callable[[Call], Body]
    read: Callable[[Any], Completion | None]  # None for what is no reply
    join: Callable[[Sequence[Any]], Any] = lambda events: None  # a stream, as the body that it stands for

    def completion(self, response: Response) -> Completion | None:
        if response.status >= 300 or response.error:
            return None
        return self.read(self.join(response.events) if response.events else response.body)


def key_headers(endpoint: Endpoint, api: ApiName) -> dict[str, str]:
    if api == "messages":
        return {"x-api-key": endpoint.key, "anthropic-version": "2023-06-01"}
    return {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}


def _write_chat(call: Call) -> Body:
    endpoint, dialect, prompt = call.endpoint, call.dialect, call.prompt
    needs_marks = endpoint.provider is OPENROUTER and endpoint.model.startswith("anthropic/")
    messages = _messages(*_marked_for_cache(call)) if needs_marks else _messages(prompt.system, prompt.user)
    body: Body = {"messages": messages, dialect.limit_field: dialect.output_tokens}
    if dialect.format != "none":
        body["response_format"] = {
            "json_schema": {"type": "json_schema", "json_schema": _named_schema(prompt)},
            "object_with_schema": {"type": "json_object", "schema": prompt.schema},
            "json_object": {"type": "json_object"},
        }[dialect.format]
    if dialect.streams:
        body["stream_options"] = {"include_usage": True}
    return body


def _read_chat(body: Any) -> Completion | None:
    message, finish = dig(body, "choices", 0, "message"), dig(body, "choices", 0, "finish_reason")
    if not isinstance(message, dict) and not finish:
        return None
    usage = dig(body, "usage")
    read, written = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    cached = count(usage, "prompt_tokens_details", "cached_tokens") or count(body, "timings", "cache_n")
    cached = cached or count(usage, "cache_read_input_tokens")
    # Some servers leave cached tokens out of the first count, and Gemini leaves reasoning out of the second.
    set_aside = cached + count(usage, "cache_creation_input_tokens")
    read += set_aside if set_aside > read else 0
    written = max(written, count(usage, "total_tokens") - read if read else 0)
    reply = Reply(text_in(dig(message, "content")), read, written, cached_tokens=cached)
    return _completion(reply, finish, text_in(dig(message, "refusal")))


def _join_chat(events: Sequence[Any]) -> Any:
    choices = [dig(event, "choices", 0) for event in events]
    if not (finish := _last(choices, "finish_reason")):
        return None
    deltas = [dig(choice, "delta") or dig(choice, "message") for choice in choices]
    message = {key: "".join(text_in(dig(each, key)) for each in deltas) for key in ("content", "refusal")}
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": _last(events, "usage")}


def _write_responses(call: Call) -> Body:
    dialect, prompt = call.dialect, call.prompt
    body: Body = {"input": _messages(prompt.system, prompt.user), "max_output_tokens": dialect.output_tokens}
    if dialect.format == "json_schema":
        body["text"] = {"format": {"type": "json_schema", **_named_schema(prompt)}}
    elif dialect.format != "none":
        body["text"] = {"format": {"type": "json_object"}}
    return body | {"store": False}  # this API keeps each exchange unless it is told not to


def _read_responses(body: Any) -> Completion | None:
    status, usage = dig(body, "status"), dig(body, "usage")
    if not isinstance(output := dig(body, "output"), list):
        return None
    answers = (
        item for item in output if dig(item, "type") == "message" and item.get("phase") != "commentary"
    )
    parts = [part for item in answers for part in _listed(item.get("content"))]
    cached = count(usage, "input_tokens_details", "cached_tokens")
    reply = Reply(text_in(parts), count(usage, "input_tokens"), count(usage, "output_tokens"), None, cached)
    reason = str(dig(body, "incomplete_details", "reason"))
    finish = "stop" if status in ("completed", None) else reason if reason in _ENDINGS else "error"
    return _completion(reply, finish, text_in(_last(parts, "refusal")))


def _join_responses(events: Sequence[Any]) -> Any:
    final = _last(_of_type(events, "response.completed", "response.incomplete"), "response")
    # Some gateways leave the output out of the last event.
    items = [dig(event, "item") for event in _of_type(events, "response.output_item.done")]
    return final | {"output": final.get("output") or items} if isinstance(final, dict) else None


def _write_messages(call: Call) -> Body:
    system, user = _marked_for_cache(call)
    messages = [{"role": "user", "content": user}]
    body: Body = {"system": system, "messages": messages, "max_tokens": call.dialect.output_tokens}
    if call.dialect.format == "json_schema":
        body["output_config"] = {"format": {"type": "json_schema", "schema": call.prompt.schema}}
    return body


def _read_messages(body: Any) -> Completion | None:
    if not (finish := dig(body, "stop_reason")):
        return None
    return _completion(anthropic_reply(text_in(dig(body, "content")), dig(body, "usage")), finish)


def _join_messages(events: Sequence[Any]) -> Any:
    usage: dict[str, int] = {}
    for given in (_last(events, "message", "usage"), _last(events, "usage")):
        usage |= {name: count(given, name) for name in _listed(given) if count(given, name)}
    text = "".join(text_in(dig(event, "delta", "text")) for event in events)
    return {"content": text, "stop_reason": _last(events, "delta", "stop_reason"), "usage": usage}


def anthropic_reply(text: str, usage: Any) -> Reply:
    """Anthropic counts what its cache read and wrote apart from the other input."""
    cached = count(usage, "cache_read_input_tokens")
    read = count(usage, "input_tokens") + count(usage, "cache_creation_input_tokens") + cached
    return Reply(text, read, count(usage, "output_tokens"), cached_tokens=cached)


def _marked_for_cache(call: Call) -> tuple[list[Body], list[Body]]:
    """Anthropic caches only up to a mark, and finds an earlier prompt only where a block ends.

    A marked text costs a quarter more, so the user message is marked only if a later call may continue it.
    """
    prompt, ends = call.prompt, [*call.earlier_ends, len(call.prompt.user)]
    texts = (prompt.user[start:end] for start, end in zip([0, *ends], ends, strict=False))
    blocks: list[Body] = [{"type": "text", "text": text} for text in texts]
    if prompt.may_continue or call.earlier_ends:
        blocks[-1] |= _CACHED
    return [{"type": "text", "text": prompt.system, **_CACHED}], blocks


def _write_ollama(call: Call) -> Body:
    dialect, prompt = call.dialect, call.prompt
    body: Body = {
        "messages": _messages(prompt.system, prompt.user),
        "options": {"num_ctx": call.context_tokens, "num_predict": dialect.output_tokens},
        **dict.fromkeys(("stream", "truncate", "shift"), False),
    }
    if dialect.format != "none":
        body["format"] = prompt.schema if dialect.format == "json_schema" else "json"
    return body


def _read_ollama(body: Any) -> Completion | None:
    text = text_in(dig(body, "message", "content"))
    reply = Reply(text, count(body, "prompt_eval_count"), count(body, "eval_count"))
    return _completion(reply, dig(body, "done_reason")) if dig(body, "done") else None


def _completion(reply: Reply, finish: Any, refusal: str = "") -> Completion:
    reason = str(finish).lower().partition(":")[0]  # Gemini adds a category
    ending = "refused" if refusal else _ENDINGS.get(reason, "whole")
    return Completion(reply, ending, refusal or str(finish))


def _messages(system: object, user: object) -> list[Body]:
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def _named_schema(prompt: Prompt) -> Body:
    return {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | dict) else []


def _of_type(events: Iterable[Any], *types: str) -> list[Any]:
    return [event for event in events if dig(event, "type") in types]


def _last(items: Sequence[Any], *path: str) -> Any:
    return next(filter(None, (dig(item, *path) for item in reversed(items))), None)


APIS: dict[ApiName, Api] = {
    "chat": Api("/chat/completions", _write_chat, _read_chat, _join_chat),
    "responses": Api("/responses", _write_responses, _read_responses, _join_responses),
    "messages": Api("/messages", _write_messages, _read_messages, _join_messages),
    "ollama": Api("/api/chat", _write_ollama, _read_ollama),
}
