"""The reply format and the token limit are found once, and an outage teaches nothing."""

import pytest

from tests.llm.helpers import always, at_first, error, failure, form, source


def next_run(project, model):
    model.requests.clear()
    project.stage({"more.rb": source(12, "more")})
    assert project.review()["status"] == "passed"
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
def test_a_refused_format_is_stepped_down_from_once(change, model, accepted, refusal):
    model.intercept = only(accepted, refusal)

    assert change.review()["status"] == "passed"
    assert list(map(form, model.requests)) == [*ORDER[: ORDER.index(accepted) + 1], accepted]
    assert list(map(form, next_run(change, model))) == [accepted] * 2


def test_a_server_that_crashes_on_a_format_without_a_word(change, model):
    model.intercept = only("json_object+schema", always(500, "Internal Server Error"))

    assert change.review()["status"] == "passed"
    assert list(map(form, next_run(change, model))) == ["json_object+schema"] * 2


@pytest.mark.parametrize("errors", [1, 2, 3])
def test_an_outage_is_not_remembered_as_a_refused_format(change, model, errors):
    model.intercept = at_first(*[always(500, error("Oops"))] * errors)

    assert change.review()["status"] == ("not_reviewed" if errors == 3 else "passed")
    assert list(map(form, next_run(change, model))) == ["json_schema"] * 2


def test_a_request_that_is_bad_in_every_format_teaches_nothing(change, model):
    model.intercept = always(400, error("System messages are not supported"))
    assert "System messages are not supported" in failure(change)

    model.intercept = at_first()
    assert list(map(form, next_run(change, model))) == ["json_schema"] * 2


def test_the_other_name_for_the_token_limit(change, model):
    refusal = always(400, error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."))
    model.intercept = lambda handler, request: "max_tokens" in request and refusal(handler, request)

    assert change.review()["status"] == "passed"
    assert [request["max_completion_tokens"] for request in next_run(change, model)] == [8192] * 2


def test_a_model_with_a_lower_limit(change, model):
    refusal = always(400, error("max_tokens is too large: 8192. This model supports at most 4096"))
    model.intercept = lambda handler, request: request["max_tokens"] > 4096 and refusal(handler, request)

    assert change.review()["status"] == "passed"
    assert [(r["max_tokens"], form(r)) for r in next_run(change, model)] == [(4096, "json_schema")] * 2
