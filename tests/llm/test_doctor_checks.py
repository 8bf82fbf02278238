"""What `doctor` says of each reviewer."""

import pytest

from dual_brain_gate.install import readiness
from dual_brain_gate.install.agents import SKILL_PATHS
from tests.llm.helpers import always, answer, dead_url, error, origin, routes


def examine(reviewers, *args, call=False, **options):
    """The last result, as a line."""
    session = reviewers.session(*args, **options)
    *_, last = readiness.check_reviewers(session.caller, session.request, call)
    return f"{last.status}: {last.found} {last.mend}"


@pytest.mark.parametrize(
    ("name", "author", "words"),
    [
        ("openai/gpt-5", None, "Set OPENAI_API_KEY."),
        ("azure/ours", None, "Set AZURE_OPENAI_ENDPOINT."),
        ("gpt-5", None, "Did you mean openai/gpt-5?"),
        ("openai/gpt-5", "gpt-5", "Name another reviewer."),
        ("house", None, "needs the program no-such-reviewer"),
    ],
)
def test_a_reviewer_that_cannot_work(reviewers, project, name, author, words):
    project.configure_user("reviewers: [{model: house, command: no-such-reviewer}]")

    line = examine(reviewers, name, author_model=author)

    assert line.startswith("broken")
    assert words in line


def test_a_local_server_that_is_not_running(reviewers):
    line = examine(reviewers, "ollama/m", {"OLLAMA_HOST": dead_url()})

    assert line.startswith("broken")
    assert "Start the server, or correct OLLAMA_HOST." in line


@pytest.mark.parametrize(
    ("shown", "status", "words"),
    [
        (always(200, {"details": {}}), "ok", "Not called"),
        (always(404, {"error": "model 'm:8b' not found"}), "broken", "Run `ollama pull m:8b`."),
        (always(200, "<html>"), "broken", "Check OLLAMA_HOST."),
    ],
)
def test_ollama_is_asked_whether_it_has_the_model(reviewers, server, shown, status, words):
    server.intercept = routes(show=shown)

    line = examine(reviewers, "ollama/m:8b", {"OLLAMA_HOST": origin(server)})

    assert line.startswith(status)
    assert words in line
    assert [(request["path"], request["model"]) for request in server.requests] == [("/api/show", "m:8b")]


@pytest.mark.parametrize(
    ("listing", "status", "words"),
    [
        ((200, {"data": [{"id": "scripted"}]}), "ok", "Not called"),
        ((200, {"data": [{"id": "other"}]}), "warning", "lists only other."),
        ((401, error("No")), "broken", "wants a key"),
        ((404, "Not found"), "ok", "Not called"),
    ],
)
def test_a_server_of_your_own_is_asked_for_its_models(reviewers, model, listing, status, words):
    model.listing = listing

    line = examine(reviewers)

    assert line.startswith(status)
    assert words in line
    assert model.requests == []


@pytest.mark.parametrize(
    ("behaviour", "status", "words"),
    [(answer(), "ok", "It answered in"), (answer("Hello!"), "broken", "its reply is unreadable")],
)
def test_call_asks_once(reviewers, model, behaviour, status, words):
    model.intercept = behaviour

    line = examine(reviewers, call=True)

    assert (line.partition(":")[0], len(model.requests)) == (status, 1)
    assert words in line


@pytest.mark.parametrize(
    ("agent", "config", "status"),
    [
        ("claude", "reviewers: [cli/claude]", "broken"),
        ("claude", "reviewers: [cli/claude/opusplan]", "broken"),
        ("codex", "reviewers: [cli/codex]", "broken"),
        ("claude", "reviewers: [cli/claude/opus]", "warning"),
        ("codex", "reviewers: [openai/gpt-9]", "warning"),
        ("claude", "reviewers: [cli/claude/opus]\nauthor_model: sonnet", None),
        ("claude", "reviewers: [cli/claude/opus, cli/claude/sonnet]", None),
        ("claude", "reviewers: [cli/claude, cli/codex]", None),
        ("codex", "reviewers: [cli/claude]", None),
    ],
)
def test_reviewers_that_the_agent_of_this_repository_may_run_itself(
    reviewers, project, agent, config, status
):
    project.write({SKILL_PATHS[agent]: "A skill."})
    project.configure(config)

    line = examine(reviewers)

    assert (line.partition(":")[0] if f"{agent} writes here" in line else None) == status
