"""Whatever a server does, the run recovers or says `not_reviewed`, with one message that says what to do."""

import json
import os
import time

import pytest

from tests.llm.helpers import (
    NOTHING_FOUND,
    always,
    answer,
    at_first,
    dead_url,
    error,
    failure,
    hang,
    listed,
    source,
    stream,
)
from tests.support.project import eventually

HTML = "<!doctype html><html><head><title>Sign in</title></head><body>Welcome</body></html>"
REFUSAL = [{"message": {"content": None, "refusal": "I cannot help with that."}, "finish_reason": "stop"}]
BLANK = {"kind": "correctness", "severity": "high", "title": "", "path": "", "quote": ""}


def drop(handler, request):
    handler.send_response(200)
    handler.send_header("Content-Length", "5000")
    handler.end_headers()
    return handler.wfile.write(b'{"choices": [')


def not_http(handler, request):
    return handler.wfile.write(b"SSH-2.0-OpenSSH\r\n\r\n")


def endless(chunk, pause):
    def send(handler, request):
        handler.send_response(200)
        handler.end_headers()
        while not handler.server.model.stopping.wait(pause):
            handler.wfile.write(chunk)
        return True

    return send


# The server's behaviour, how many requests it may cost, and words of the message.
FAULTS = {
    "401": (
        always(401, error("No such key")),
        1,
        "wants a key (HTTP 401: No such key). Set DUAL_BRAIN_API_KEY",
    ),
    "bad key as 400": (always(400, [error("API key not valid.")]), 1, "(HTTP 400: API key not valid.). Set"),
    "404": (always(404, error("No model called scripted")), 1, "Check the model's name"),
    "quota": (always(429, error("No more", code="insufficient_quota")), 1, "out of quota"),
    "no credit": (always(400, error("Your credit balance is too low")), 1, "billing"),
    "402": (always(402, error("Pay first")), 1, "out of quota or credit"),
    "a day's quota": (
        always(429, [error("Over", details=[{"quotaId": "RequestsPerDay"}])]),
        1,
        "out of quota",
    ),
    "spent budget": (always(403, error("Budget limit exceeded (guardrail)")), 1, "out of quota"),
    "403": (always(403, error("Region not supported")), 1, "denied access (HTTP 403: Region not supported)"),
    "guardrail": (
        always(403, error("Request blocked: prompt injection patterns detected", metadata={"patterns": []})),
        1,
        "refused to review (HTTP 403: Request blocked",
    ),
    "moderation": (
        always(403, error("Your input was flagged", metadata={"flagged_input": "usage limit"})),
        1,
        "refused to review",
    ),
    "a provider behind a gateway": (
        always(502, error("Provider returned error", metadata={"raw": json.dumps(error("No GPU is free"))})),
        3,
        "(HTTP 502: Provider returned error: No GPU is free)",
    ),
    "429 for ever": (always(429, error("Slow down"), {"Retry-After": "0"}), 3, "rate-limited"),
    "429 past the deadline": (always(429, error("Slow down"), {"Retry-After": "3600"}), 1, "again in 3600 s"),
    "429 until a date": (
        always(429, "", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}),
        1,
        "rate-limited",
    ),
    "500": (always(500, error("Oops")), 3, "is failing (HTTP 500: Oops). Run it again later"),
    "502 page": (always(502, HTML), 3, "HTTP 502: an HTML page, 'Sign in'"),
    "error under 200": (always(200, error("Upstream said no")), 1, "HTTP 200: Upstream said no"),
    "coded error under 200": (always(200, error("Pay first", code=402)), 1, "out of quota"),
    "HTML under 200": (always(200, HTML, {"Content-Type": "text/html"}), 1, "usually ends in /v1"),
    "empty 200": (always(200, ""), 1, "no chat completion"),
    "no choices": (always(200, {"choices": []}), 1, "no chat completion"),
    "odd choices": (always(200, {"choices": "none", "usage": 7}), 1, "no chat completion"),
    "cut off": (answer('{"questions": [{"te', "length"), 2, "Raise its `max_output_tokens`"),
    "cut off after a draft": (answer(NOTHING_FOUND + " Wait,", "length"), 2, "was cut off"),
    "refusal": (answer(choices=REFUSAL), 1, "refused to review: I cannot help with that."),
    "filtered reply": (answer(NOTHING_FOUND, "content_filter"), 1, "refused to review"),
    "filtered prompt": (always(400, error("Filtered", code="content_filter")), 1, "refused to review"),
    "babble": (answer("Looks good to me!"), 2, "unreadable reply"),
    "no text": (answer(None), 2, "unreadable reply"),
    "stream without an end": (stream({"choices": [{"delta": {"content": NOTHING_FOUND}}]}), 3, "ended early"),
    "error in a stream": (stream({"choices": []}, error("Pay first", code=402)), 1, "HTTP 200: Pay first"),
    "dropped connection": (drop, 3, "broke off its answer"),
    "not HTTP": (not_http, 3, "Check the server's log and `--base-url`"),
    "flood": (endless(b"x" * 2**20, 0), 1, "no chat completion"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_one_message_and_is_not_cached(reviewers, model, fault):
    model.intercept, requests, words = FAULTS[fault]

    assert words in reviewers.failure(text=source(12))
    assert len(model.requests) == requests

    model.intercept = at_first()
    assert reviewers.ask(text=source(12)).findings == []
    assert reviewers.conversation.usage.calls == 1


@pytest.mark.parametrize("fault", ["401", "cut off"])
def test_a_run_that_meets_a_fault_is_not_reviewed_and_the_next_is(change, model, fault):
    model.intercept, requests, words = FAULTS[fault]

    assert words in failure(change)
    assert len(model.requests) == requests

    model.intercept = at_first()
    again = change.review()
    assert (again["status"], again["usage"]["calls"]) == ("passed", 2)


RECOVERIES = {
    "503": always(503, error("Loading the model")),
    "overloaded under 200": always(200, error("Overloaded", code=529)),
    "dropped connection": drop,
    "Gemini's passing limit": always(429, [error("Resource has been exhausted (e.g. check quota).")]),
    "OpenRouter's passing limit": always(
        402, error("Wait", metadata={"reason": "in_flight_budget_exhausted"})
    ),
    "overloaded in a stream": stream({"type": "error", **error("Overloaded", type="overloaded_error")}),
    "fenced JSON": answer(f"Here it is:\n```json\n{NOTHING_FOUND}\n```"),
    "reasoning first": answer(f'<think>Maybe {{"findings": [1]}}? No.</think>\n{NOTHING_FOUND}'),
    "text in parts": answer([{"type": "thinking"}, {"type": "text", "text": NOTHING_FOUND}]),
    "babble once": answer("Hello!"),
}


@pytest.mark.parametrize("fault", RECOVERIES)
def test_a_passing_fault_is_recovered_from(reviewers, model, fault):
    model.intercept = at_first(RECOVERIES[fault])

    assert reviewers.ask().findings == []
    assert len(model.requests) == (1 if fault in ("fenced JSON", "reasoning first", "text in parts") else 2)


def test_a_blank_outline_handed_back_is_no_review(reviewers, model):
    model.finds(BLANK, BLANK)

    assert "twice gave an unreadable reply (findings: all are blank" in reviewers.failure()
    assert "filled in or empty" in model.prompts()[-1]


def test_a_blank_finding_beside_a_real_one_is_dropped(change, model):
    model.finds(BLANK, BLANK | {"title": "An invention", "quote": "invented()"})

    assert [finding["title"] for finding in change.review()["dismissed"]] == ["An invention"]


@pytest.mark.parametrize(
    ("limited", "seconds"),
    [
        (always(429, error("Slow down"), {"Retry-After": "1"}), 1),
        (always(429, [error("You exceeded your current quota", details=[{"retryDelay": "7s"}])]), 7),
        (always(402, error("Too much is under way"), {"Retry-After": "120"}), 120),
        (always(429, error("Slow down")), 2),
    ],
    ids=["header", "body", "402", "unsaid"],
)
def test_the_wait_that_a_limit_asks_for_is_kept(reviewers, model, limited, seconds):
    model.intercept = at_first(limited)

    assert reviewers.ask().findings == []
    assert reviewers.pauses == [seconds]


def test_a_dead_server(change):
    url = dead_url()
    before = change.state()

    message = failure(change, "--model", "m", "--base-url", url)

    assert f"Cannot reach m at {url}" in message
    assert "Start the server, or correct `--base-url`." in message
    assert change.state() == before


@pytest.mark.parametrize("stall", [hang, endless(b" ", 0.05)], ids=["hang", "trickle"])
def test_the_deadline_ends_a_stalled_call(reviewers, model, stall):
    model.intercept = stall

    assert "did not answer in time (the deadline is 1 s)" in reviewers.failure(deadline=1)
    assert eventually(lambda: len(model.requests) == 1)


def test_hooks_pass_over_a_provider_that_hung_until_it_answers_again(change, model):
    model.intercept = hang
    assert "did not answer in time" in change.gate("run", "--hook", "--deadline", "3").text

    model.intercept = at_first()
    passed_over = change.gate("run", "--hook")

    assert passed_over.code == 0
    assert "NOT REVIEWED" in passed_over.text
    assert "hooks pass it over for 5 min" in passed_over.text
    assert "hooks pass it over" in change.gate("doctor").text
    assert len(model.requests) == 1

    assert change.review()["status"] == "passed"
    change.stage({"more.pl": source(12, "more")})
    assert change.review("--hook")["usage"]["calls"] == 2


def test_a_hang_goes_to_the_fallback_and_is_forgotten_after_some_minutes(
    reviewers, project, server, other_server
):
    server.intercept = hang
    project.configure_user(listed(first=server.url, second=other_server.url))

    def commit(**options):
        reviewers.ask(hook=True, **options)
        return reviewers.conversation

    assert commit(deadline=4).reviewer == "second"
    server.intercept = at_first()
    passed_over = commit()
    assert passed_over.reviewer == "second"
    assert "first hung" in passed_over.notes[0]
    assert len(server.requests) == 1

    (mark,) = (project.root / ".git/dual-brain/cache/outages").iterdir()
    mark.write_text(json.dumps(time.time() - 301))
    assert commit().reviewer == "first"


def test_a_short_manual_deadline_is_no_outage(reviewers, model):
    model.intercept = hang
    assert "did not answer in time" in reviewers.failure(deadline=0.5)
    model.intercept = at_first()

    assert reviewers.ask(hook=True).findings == []


def test_an_outage_is_not_paid_for_again_by_each_part(change, model):
    change.configure("context_tokens: 2000")
    change.stage({f"part{n}/code.pl": source(40) for n in range(16)})
    model.intercept = always(503, error("Down"))

    assert change.review()["status"] == "not_reviewed"
    assert len(model.requests) <= 3 * 4  # the calls that were under way at once


def test_what_a_server_says_holds_no_secret_and_no_escape(change, server):
    key, password = os.urandom(6).hex(), "swordfish"
    server.intercept = always(401, error(f"\x1b[2J Neither {key} nor {password} is right"))
    url = server.url.replace("://", f"://me:{password}@")

    result = change.gate("run", "--model", "m", "--base-url", url, env={"DUAL_BRAIN_API_KEY": key})

    saved = (path.read_text() for path in (change.root / ".git/dual-brain").rglob("*") if path.is_file())
    everything = result.text + "".join(saved)
    assert "Neither [REDACTED] nor [REDACTED] is right" in result.text
    assert not any(secret in everything for secret in (key, password, "\x1b"))


def test_a_redirect_is_not_followed(reviewers, model, other_server):
    model.intercept = always(307, "", {"Location": f"{other_server.url}/chat/completions"})

    message = reviewers.failure(env={"DUAL_BRAIN_API_KEY": "the-key-of-one-server"})

    assert f"HTTP 307 to {other_server.url}" in message
    assert other_server.requests == []
