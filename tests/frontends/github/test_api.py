"""Rate limits, pacing, and replies that are not as GitHub documents them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.frontends.github import api
from dual_brain_gate.frontends.github.api import Api, ApiError, Comment
from dual_brain_gate.frontends.github.target import Pull
from tests.support.github_findings import risk, unproven
from tests.support.github_server import REPOSITORY, TOKEN, RefusalError

FIELDS = st.sampled_from([*Comment.model_fields, *Pull.model_fields, "login", "sha", "repo", "name"])
ATOMS = st.sampled_from([None, True, 1, 1.5, "", "a", "7", [], [None], {}])
OBJECTS = st.dictionaries(FIELDS, ATOMS, max_size=2)
ANY_JSON = ATOMS | OBJECTS | st.lists(OBJECTS, max_size=2)


@pytest.fixture
def client(github):
    return Api(github.url, REPOSITORY, TOKEN)


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(api.time, "sleep", slept.append)
    return slept


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.dictionaries(FIELDS, ANY_JSON, max_size=4))
def test_any_object_decodes_to_fields_of_their_types(data):
    comment, pull = Comment.model_validate(data), Pull.model_validate(data)

    texts = (comment.user.login, comment.body, comment.html_url, pull.head.sha, pull.base.repo.full_name)
    assert {type(text) for text in (*texts, *(label.name for label in pull.labels))} == {str}
    assert {type(number) for number in (comment.id, comment.line, pull.number)} == {int}


@pytest.mark.parametrize(
    ("refusal", "pause"),
    [
        (RefusalError(422, "Validation Failed", errors=[{"code": "abuse", "field": "base"}]), 60),
        (RefusalError(422, "Unprocessable Entity", errors=["was submitted too quickly"]), 60),
        (RefusalError(403, "You have exceeded a secondary rate limit"), 60),
        (RefusalError(403, "Forbidden", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}), 1),
        (RefusalError(429, "Slow down", {"Retry-After": "7"}), 7),
    ],
)
def test_each_kind_of_rate_limit_is_waited_out_and_then_named(client, github, pauses, refusal, pause):
    def refuse(method, path, body):
        raise refusal

    github.intercept = refuse

    with pytest.raises(ApiError, match="once the rate limit has lifted") as raised:
        client.write("POST", "issues/7/comments", body="b")

    assert (raised.value.status, pauses, len(github.writes)) == (429, [pause, pause], 3)


def test_many_writes_are_a_second_apart(client, pauses):
    for _ in range(6):
        client.write("POST", "issues/7/comments", body="b")

    assert pauses == [1, 1, 1]


def without(*names):
    def strip(path, answer):
        if isinstance(answer, list):
            return [strip(path, each) for each in answer]
        return {name: value for name, value in answer.items() if name not in names}

    return strip


@pytest.mark.parametrize(
    "distort",
    [
        without("html_url", "created_at", "labels", "line", "title", "permission"),
        without("id", "user", "filename", "number"),
        without("head", "body"),
        lambda path, answer: [None, 1] if isinstance(answer, list) else answer,
        lambda path, answer: "odd",
    ],
)
def test_no_odd_reply_costs_the_summary_or_the_exit_code(pull, github, model, distort):
    github.pull["body"], github.issues = "Fixes #1", {1: {"title": "Coupons"}}
    github.say("reader", "/dual-brain reject 0a1b2c3d it is fine")
    github.distort = distort
    model.finds(unproven(), risk())

    run = pull.gate("--fail-on", "high")

    assert (run.code, run.outputs["status"]) == (1, "blocked"), run.err
    assert unproven()["detail"] in run.summary
