"""The APIs beside plain chat, on stand-ins that answer in the shapes of the services' own SDKs."""

import json

import pytest

from dual_brain_gate.domain.errors import PromptTooLongError
from dual_brain_gate.finders.brains.brief import build_prompt, continued
from dual_brain_gate.finders.brains.replies import Findings, Questions
from tests.llm.helpers import (
    NOTHING_FOUND,
    always,
    answer,
    error,
    headers,
    origin,
    routes,
    source,
    stream,
)
from tests.support.model import completion

FOUND = json.dumps({"findings": [], "suggestions": ["Fix the café"]}, ensure_ascii=False)
HALVES = FOUND[:9], FOUND[9:]


def paths(server):
    return [request["path"].removeprefix("/v1/") for request in server.requests]


def tokens(reviewers):
    usage = reviewers.conversation.usage
    return usage.input_tokens, usage.output_tokens, usage.cached_tokens


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def response(*output, status="completed", **fields):
    usage = {"input_tokens": 900, "input_tokens_details": {"cached_tokens": 800}, "output_tokens": 50}
    return {"status": status, "error": None, "output": list(output), "usage": usage, **fields}


def message(stop_reason="end_turn"):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": FOUND}]
    usage = {"input_tokens": 10, "cache_creation_input_tokens": 90, "cache_read_input_tokens": 800}
    return {"content": content, "stop_reason": stop_reason, "usage": usage | {"output_tokens": 50}}


@pytest.fixture
def openai(project, server):
    project.env |= {"DUAL_BRAIN_MODEL": "openai/m", "OPENAI_API_KEY": "a-key", "OPENAI_BASE_URL": server.url}
    return server


@pytest.fixture
def anthropic(project, server):
    project.env |= {"DUAL_BRAIN_MODEL": "anthropic/m", "ANTHROPIC_API_KEY": "key-of-ANTHROPIC"}
    project.env |= {"ANTHROPIC_BASE_URL": origin(server), "OPENAI_API_KEY": "key-of-OPENAI"}
    project.env["OPENAI_ORG_ID"] = "org-private"
    return server


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (404, "This model is only supported in v1/responses and not in v1/chat/completions."),
        (404, "This is not a chat model and thus not supported in the v1/chat/completions endpoint."),
        (400, "The chatCompletion operation does not work with the specified model, m."),
    ],
)
def test_a_model_that_has_only_the_responses_api(reviewers, openai, status, words):
    output = {"type": "reasoning", "summary": []}, said("Let me see.", phase="commentary"), said(FOUND)
    openai.intercept = routes(
        completions=always(status, error(words)), responses=always(200, response(*output))
    )

    assert reviewers.ask().suggestions == ["Fix the café"]
    assert tokens(reviewers) == (900, 50, 800)
    reviewers.ask()

    assert paths(openai) == ["chat/completions", "responses", "responses"]
    request = openai.requests[-1]
    assert set(request) - {"path", "headers"} == {"model", "input", "max_output_tokens", "text", "store"}
    assert request["store"] is False
    assert set(request["text"]["format"]) == {"type", "name", "schema", "strict"}
    assert headers(request)["authorization"] == "Bearer a-key"


def incomplete(reason):
    return always(200, response(said(FOUND), status="incomplete", incomplete_details={"reason": reason}))


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        (incomplete("max_output_tokens"), "cut off (the limit is 32,000"),
        (incomplete("content_filter"), "refused to review"),
        (incomplete("reasoning_deadline_exceeded"), "failed partway"),
        (always(200, response(said("", content=[{"type": "refusal", "refusal": "No."}]))), "to review: No."),
        (stream({"type": "response.failed", "response": error("Broke", code="server_error")}), "200: Broke"),
        (stream({"type": "error", "message": "Broke"}), "200: Broke"),
        (stream({"type": "response.output_item.done", "item": said(FOUND)}), "ended early"),
    ],
)
def test_a_response_that_is_not_whole_is_no_answer(reviewers, model, behaviour, words):
    model.intercept = routes(responses=behaviour)

    assert words in reviewers.failure()


CHUNKS = (
    *({"choices": [{"delta": {"reasoning_content": "{", "content": half}}]} for half in HALVES),
    {"choices": [{"delta": {}, "finish_reason": "stop"}]},
    {"choices": [], "usage": {"prompt_tokens": 900, "completion_tokens": 50}},
    "[DONE]",
)


@pytest.mark.parametrize(
    "words",
    [
        "Stream must be set to true",
        "This model only support stream mode, please enable the stream parameter",
        "Requests with max_tokens > 4096 must have stream=true",
    ],
)
def test_a_server_that_demands_a_stream(reviewers, model, words):
    def respond(handler, request):
        return (stream(*CHUNKS) if request.get("stream") else always(400, {"detail": words}))(
            handler, request
        )

    model.intercept = respond

    assert reviewers.ask().suggestions == reviewers.ask().suggestions == ["Fix the café"]
    assert tokens(reviewers) == (900, 50, 0)
    assert [request.get("stream") for request in model.requests] == [None, True, True]


@pytest.mark.parametrize(
    "behaviour",
    [
        stream(*CHUNKS),
        stream(*CHUNKS, content_type="application/json"),
        always(200, json.dumps(completion(FOUND, {"messages": []})) + "data: [DONE]\n\n"),
        routes(
            responses=stream(
                {"type": "response.created", "response": response(status="in_progress")},
                {"type": "response.output_item.done", "item": said(FOUND)},
                {"type": "response.completed", "response": response()},
            )
        ),
    ],
    ids=["chat", "mislabelled", "JSON with a stream's end", "responses"],
)
def test_a_server_that_streams_unasked(reviewers, model, behaviour):
    model.intercept = behaviour

    assert reviewers.ask().suggestions == ["Fix the café"]


MESSAGE_EVENTS = (
    {"type": "message_start", "message": {"usage": message()["usage"] | {"output_tokens": 1}}},
    *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": half}} for half in HALVES),
    {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 50}},
    {"type": "message_stop"},
)


@pytest.mark.parametrize(
    "behaviour", [always(200, message()), stream(*MESSAGE_EVENTS)], ids=["whole", "stream"]
)
def test_anthropic_is_asked_through_its_own_api(reviewers, anthropic, behaviour):
    anthropic.intercept = behaviour

    assert reviewers.ask().suggestions == ["Fix the café"]

    (request,) = anthropic.requests
    assert tokens(reviewers) == (900, 50, 800)
    assert set(request) - {"path", "headers"} == {
        "model",
        "system",
        "messages",
        "max_tokens",
        "output_config",
    }
    assert (request["path"], request["model"], request["max_tokens"]) == ("/v1/messages", "m", 32_000)
    assert request["output_config"] == {
        "format": {"type": "json_schema", "schema": reviewers.prompt().schema}
    }
    assert headers(request)["x-api-key"] == "key-of-ANTHROPIC"
    assert headers(request)["anthropic-version"] == "2023-06-01"
    assert str(request["headers"]).count("key-of") == 1
    assert "private" not in str(request["headers"])


def test_each_round_begins_with_the_blocks_that_the_last_marked_for_the_cache(reviewers, anthropic):
    anthropic.intercept = always(200, message() | {"content": [{"type": "text", "text": NOTHING_FOUND}]})
    first, conversation = reviewers.prompt(), reviewers.new_run()
    rounds = first, continued(first, "Looked up."), continued(first, "Looked up.", "And more.")

    conversation.ask(build_prompt("right", [source(12)], Questions), Questions)
    for prompt in rounds:
        conversation.ask(prompt, Findings)

    sent = [request["messages"][0]["content"] for request in anthropic.requests]
    marks = [["cache_control" in block for block in blocks] for blocks in sent]
    assert marks == [[False], [True], [False, True], [False, False, True]]
    assert [block["text"] for block in sent[-1]] == [first.user, "\n\nLooked up.", "\n\nAnd more."]
    assert all(
        request["system"][0]["cache_control"] == {"type": "ephemeral"} for request in anthropic.requests
    )


@pytest.mark.parametrize(("name", "is_marked"), [("anthropic/m", True), ("vendor/m", False)])
def test_openrouter_gets_the_marks_for_anthropics_models(reviewers, server, name, is_marked):
    server.intercept = answer()

    reviewers.ask(f"openrouter/{name}", {"OPENROUTER_API_KEY": "a-key", "OPENROUTER_BASE_URL": server.url})

    assert ("cache_control" in str(server.requests[0]["messages"])) == is_marked


@pytest.mark.parametrize(
    ("behaviour", "words", "requests"),
    [
        (always(200, message("max_tokens")), "cut off (the limit is 64,000", 2),
        (always(200, message("refusal")), "refused to review", 1),
        (always(404, error("model: m", type="not_found_error")), "may have retired the model", 1),
        (always(529, error("Overloaded", type="overloaded_error")), "is failing", 3),
        (stream(*MESSAGE_EVENTS[:-2]), "ended early", 3),
    ],
)
def test_what_anthropic_may_answer_instead(reviewers, anthropic, behaviour, words, requests):
    anthropic.intercept = behaviour

    assert words in reviewers.failure()
    assert paths(anthropic) == ["messages"] * requests


def test_a_message_that_fills_the_context_asks_for_a_smaller_prompt(reviewers, anthropic):
    anthropic.intercept = always(200, message("model_context_window_exceeded"))

    with pytest.raises(PromptTooLongError):
        reviewers.ask()


def test_an_anthropic_model_that_takes_no_schema(reviewers, anthropic):
    refusal, reply = always(400, error("'m' does not support output format.")), always(200, message())
    anthropic.intercept = lambda handler, request: (refusal if "output_config" in request else reply)(
        handler, request
    )

    assert reviewers.ask().findings == []
    assert len(anthropic.requests) == 2


def test_a_gateway_for_anthropic_that_has_only_the_chat_api(reviewers, anthropic):
    anthropic.intercept = routes(completions=answer())

    assert reviewers.ask().findings == []
    assert paths(anthropic) == ["messages", "chat/completions"]
    assert headers(anthropic.requests[-1])["authorization"] == "Bearer key-of-ANTHROPIC"
