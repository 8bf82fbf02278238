"""A prompt that does not fit is split, whether the server says so or not."""

import json

import pytest

from dual_brain_gate.domain.errors import PromptTooLongError
from dual_brain_gate.llm.response import Response
from tests.llm.helpers import always, answer, error, source

FILES = {f"{name}.pl": source(200, name) for name in ("apples", "pears")}
LONG = 16_000  # characters: more than a prompt with one of the files, less than one with both

OVERFLOWS = {
    "OpenAI": (400, error("Your input exceeds the context window.", code="context_length_exceeded")),
    "OpenAI's tokens a minute": (429, error("Request too large for gpt-4o on tokens per min (TPM)")),
    "Anthropic": (400, error("prompt is too long: 210000 tokens > 200000 maximum")),
    "Gemini": (400, [error("The input token count (1200000) exceeds the maximum number of tokens allowed")]),
    "OpenRouter": (200, error("This endpoint's maximum context length is 8192 tokens.", code=400)),
    "Ollama": (400, {"error": "the input length exceeds the context length"}),
    "llama.cpp": (500, error("the request is too big", type="exceed_context_size_error")),
    "llama-cpp-python": (400, error("Requested tokens (9000) exceed context window of 8192")),
    "vLLM": (400, {"message": "The decoder prompt (length 9000) is longer than the maximum model length"}),
    "a proxy": (413, "Payload too big"),
}


def size(request):
    return len(request["messages"][1]["content"])


@pytest.mark.parametrize("server_name", OVERFLOWS)
def test_each_wording_of_an_overflow_is_known(server_name):
    status, body = OVERFLOWS[server_name]
    assert Response.parse(status, {}, json.dumps(body)).fault == "overflow"


@pytest.mark.parametrize(
    "too_long",
    [
        always(*OVERFLOWS["OpenAI"]),
        answer(usage={"prompt_tokens": 3000, "completion_tokens": 10}),
        answer(usage={"prompt_tokens": 5119, "completion_tokens": 10}),
        answer('{"findings": [', "length", usage={"prompt_tokens": 8100, "completion_tokens": 92}),
    ],
    ids=["said", "silently cut", "silently cut to the context", "no room to reply"],
)
def test_each_sign_of_a_prompt_that_does_not_fit(reviewers, model, too_long):
    model.intercept = too_long

    with pytest.raises(PromptTooLongError):
        reviewers.ask(text=source(500))
    assert len(model.requests) == 1


def test_a_prompt_that_does_not_fit_is_reviewed_in_parts(project, model):
    too_long = always(*OVERFLOWS["OpenAI"])
    project.stage(FILES)
    model.intercept = lambda handler, request: size(request) > LONG and too_long(handler, request)

    report = project.review("--depth", "quick")

    assert (report["status"], report["unreviewed"]) == ("passed", [])
    read = "".join(request["messages"][1]["content"] for request in model.requests if size(request) <= LONG)
    assert len(model.requests) == 3
    assert all(line in read for text in FILES.values() for line in text.splitlines())


def test_a_context_that_nothing_fits_is_not_a_pass(change, model):
    model.intercept = always(*OVERFLOWS["Anthropic"])

    result = change.gate("run")

    assert result.code == 3
    assert "The prompt is too long for scripted" in result.text
    assert "`context_tokens`" in result.text


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {"prompt_tokens": 0, "completion_tokens": 0},
        {"prompt_tokens": 100, "completion_tokens": 100},
        {"prompt_tokens": 1000, "completion_tokens": "many"},
        {"prompt_tokens": 1200, "prompt_tokens_details": {"cached_tokens": 5000}},
        {"prompt_tokens": 1200, "cache_read_input_tokens": 5000},
    ],
    ids=str,
)
def test_odd_usage_is_not_taken_for_a_cut(reviewers, model, usage):
    model.intercept = answer(usage=usage)

    assert reviewers.ask(text="".join(FILES.values())).findings == []
    assert len(model.requests) == 1


def test_a_validation_error_that_repeats_the_prompt_is_not_misread(reviewers, model):
    def echo(handler, request):
        return handler.reply(422, {"detail": [{"msg": "Field required", "input": request["messages"][::-1]}]})

    model.intercept = echo

    assert "answered with an error (HTTP 422" in reviewers.failure(text=source(12, "context_length"))
