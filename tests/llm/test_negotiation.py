"""The reply format and the token limit are found once, and an outage teaches nothing."""

import pytest

from tests.llm.helpers import always, answer, at_first, error, form


def next_run(reviewers, model):
    """The requests for two prompts."""
    model.requests.clear()
    reviewers.ask()
    reviewers.ask_again()
    return model.requests


def only(accepted, refusal):
    return lambda handler, request: form(request) != accepted and refusal(handler, request)


ORDER = ["json_schema", "json_object+schema", "json_object", "none"]


@pytest.mark.parametrize(
    ("accepted", "refusal"),
    [
        ("json_object+schema", always(500, error("('body', 'response_format', 'type'): should be 'text'"))),
        ("json_object", always(400, error("This response_format is unavailable"))),
        ("none", always(422, error("Bad request"))),
    ],
)
def test_a_refused_format_is_stepped_down_from_once(reviewers, model, accepted, refusal):
    model.intercept = only(accepted, refusal)

    reviewers.ask()
    reviewers.ask_again()
    assert list(map(form, model.requests)) == [*ORDER[: ORDER.index(accepted) + 1], accepted]
    assert list(map(form, next_run(reviewers, model))) == [accepted] * 2


def test_a_server_that_crashes_on_a_format_without_a_word(reviewers, model):
    model.intercept = only("json_object+schema", always(500, "Internal Server Error"))

    reviewers.ask()
    reviewers.ask_again()
    assert list(map(form, next_run(reviewers, model))) == ["json_object+schema"] * 2


@pytest.mark.parametrize("errors", [1, 2, 3])
def test_an_outage_is_not_remembered_as_a_refused_format(reviewers, model, errors):
    model.intercept = at_first(*[always(500, error("Oops"))] * errors)

    if errors == 3:
        assert "is failing" in reviewers.failure()
    else:
        reviewers.ask()
        reviewers.ask_again()
    assert list(map(form, next_run(reviewers, model))) == ["json_schema"] * 2


def test_a_request_that_is_bad_in_every_format_teaches_nothing(reviewers, model):
    model.intercept = always(400, error("System messages are not supported"))
    assert "System messages are not supported" in reviewers.failure()

    model.intercept = at_first()
    assert list(map(form, next_run(reviewers, model))) == ["json_schema"] * 2


def test_the_other_name_for_the_token_limit(reviewers, model):
    refusal = always(400, error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."))
    model.intercept = lambda handler, request: "max_tokens" in request and refusal(handler, request)

    reviewers.ask()
    reviewers.ask_again()
    assert [request["max_completion_tokens"] for request in next_run(reviewers, model)] == [8192] * 2


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("max_tokens is too large: 8192. This model supports at most 4096", 4096),
        ("max_tokens: 8192 > 6000, which is the maximum allowed for house-2024-08-06", 6000),
        ("max_tokens is too large for house-2024-08-06", 4096),
    ],
)
def test_a_model_with_a_lower_limit(reviewers, model, words, limit):
    refusal = always(400, error(words))
    model.intercept = lambda handler, request: request["max_tokens"] > limit and refusal(handler, request)

    reviewers.ask()

    assert [(r["max_tokens"], form(r)) for r in next_run(reviewers, model)] == [(limit, "json_schema")] * 2


def thinks_for(tokens):
    def respond(handler, request):
        spent = min(tokens, request["max_tokens"])
        usage = {"prompt_tokens": 100, "completion_tokens": spent}
        return (answer(usage=usage) if spent == tokens else answer("", "length", usage=usage))(
            handler, request
        )

    return respond


def limits(requests):
    return [request["max_tokens"] for request in requests]


def test_a_cut_off_reply_is_asked_for_again_with_more_room_and_not_paid_for_twice(reviewers, model):
    model.intercept = thinks_for(20_000)

    reviewers.ask()

    usage = reviewers.conversation.usage
    assert (limits(model.requests), usage.calls, usage.output_tokens) == ([8192, 32_000], 2, 28_192)
    assert limits(next_run(reviewers, model)) == [32_000] * 2


def test_a_model_that_rambled_once_keeps_its_limit(reviewers, model):
    model.intercept = at_first(thinks_for(10**6))

    reviewers.ask()

    assert limits(next_run(reviewers, model)) == [8192] * 2


def test_the_users_own_limit_is_never_raised(reviewers, project, model):
    project.configure("reviewers: [{model: scripted, max_output_tokens: 2000}]")
    model.intercept = thinks_for(20_000)

    assert "cut off (the limit is 2,000 tokens)" in reviewers.failure()
    assert limits(model.requests) == [2000, 2000]
    assert "be brief" in model.prompts()[-1]


def test_a_raised_limit_gives_way_to_a_small_context(reviewers, model):
    model.intercept = at_first(thinks_for(10**6), always(400, error("That exceeds the context size")))

    reviewers.ask()

    assert limits(model.requests) == [8192, 32_000, 8192]


@pytest.mark.parametrize(
    ("status", "words", "limit"),
    [
        (
            400,
            "This model's maximum context length is 4096 tokens. You requested 9692 (1500 in the messages).",
            2596,
        ),
        (400, "input length and `max_tokens` exceed context limit: 197000 + 8192 > 200000", 3000),
        (429, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 10192.", 4000),
        (402, "This request requires more credits, or fewer max_tokens.", 4096),
    ],
)
def test_the_limit_shrinks_for_one_prompt_to_what_is_left(reviewers, model, status, words, limit):
    full = always(status, error(words))
    model.intercept = lambda handler, request: request["max_tokens"] > limit and full(handler, request)

    assert limits(next_run(reviewers, model)) == [8192, limit] * 2
