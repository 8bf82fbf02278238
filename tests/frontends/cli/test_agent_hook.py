"""`agent-hook`: each agent's events and answers."""

import json

import pytest

from tests.llm.helpers import source
from tests.support.agents import MODELS, SAID, TOKEN, Conversation

BACK = {
    "claude": {"decision": "block", "reason": ...},
    "codex": {"decision": "block", "reason": ...},
    "gemini": {"decision": "deny", "reason": ...},
    "cursor": {"followup_message": ...},
}


@pytest.mark.parametrize("name", MODELS)
def test_the_reviewer_gets_the_users_words_and_the_agent_gets_its_own_format(project, model, name):
    project.configure("depth: quick\n")
    agent = Conversation(project, name)
    assert agent.prompt("What is a sum?") == ({"continue": True} if name == "cursor" else None)
    assert agent.stop() is None
    before = project.state()

    answer = agent.turn("Then add one.", {"sums.pl": source(12) + f'key = "{TOKEN}"'})

    assert {key: ... if "sums.pl:13" in value else value for key, value in answer.items()} == BACK[name]
    assert "q7Lm2X" not in json.dumps(answer)
    (prompt,) = model.prompts()
    assert "What is a sum?\n\nThen add one." in prompt
    assert SAID not in prompt
    assert project.gate("report", "--format", "json").json["author"] == MODELS[name]
    assert project.state().keys() - before.keys() == {project.root / "sums.pl"}


def test_the_author_does_not_review_itself_at_the_stop_or_the_commit(project, model):
    project.env["DUAL_BRAIN_MODEL"] = MODELS["claude"]
    answer = Conversation(project, "claude").turn("Sum.", {"sums.pl": source(12)})

    assert "cannot review it" in answer["systemMessage"]
    project.git("add", "sums.pl")
    assert project.review("--hook")["status"] == "not_reviewed"
    assert not model.requests


def test_what_is_not_the_users_or_not_a_finished_turn_is_left_alone(project, model):
    project.configure("depth: quick\n")
    claude, cursor = Conversation(project, "claude"), Conversation(project, "cursor")
    cursor.prompt("Sum.")
    claude.prompt(f"Sum like @notes\n--- Content from referenced files ---\n{SAID}")
    claude.stop()
    project.write({"sums.pl": source(12)})  # by a background task
    claude.prompt(f"<task-notification>{SAID}</task-notification>")
    claude.prompt(SAID, agent_id="sub-1")

    assert cursor.stop(status="aborted") is None
    assert claude.stop(cursor_version="3.7.21") is None
    project.env["DUAL_BRAIN_REVIEWING"] = "1"
    assert claude.stop() is None
    assert not model.requests
    del project.env["DUAL_BRAIN_REVIEWING"]
    claude.stop()
    assert "Sum like @notes" in model.prompts()[0]
    assert SAID not in model.prompts()[0]


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["claude"], "", "no hook event"),
        (["gemini"], "[" * 100_000, "no hook event"),
        (["codex"], " " * (2**20 + 1), "over 1 MiB"),
        (["codex"], '{"hook_event_name": "Stop", "cwd": "/no/such"}', "not a folder"),
        (["--wrong"], "", "Name one of claude"),
    ],
    ids=range(5),
)
def test_its_own_errors_exit_0_and_reach_the_user_as_json(project, arguments, stdin, cause):
    result = project.gate("agent-hook", *arguments, stdin=stdin)

    assert (result.code, list(result.json)) == (0, ["systemMessage"])
    assert cause in result.json["systemMessage"]
    assert "NOT REVIEWED" in result.json["systemMessage"]
