"""What is carried over of a program's set-up, and when the program is not asked at all."""

import os

import pytest

from dual_brain_gate.llm import NotAskedError
from dual_brain_gate.llm.agents import claude_account, codex_account, gemini_account

pytestmark = pytest.mark.pure


@pytest.fixture
def set_up(tmp_path, monkeypatch):
    def with_only(env, files):
        monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), **env})
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / "repo"

    return with_only


@pytest.mark.parametrize(
    ("account", "names"),
    [
        (claude_account, "CLAUDE_CODE_USE_BEDROCK AWS_REGION AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_MODEL"),
        (claude_account, "CLAUDE_CODE_USE_VERTEX CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS"),
        (claude_account, "CLAUDE_CODE_USE_FOUNDRY ANTHROPIC_FOUNDRY_RESOURCE AZURE_CLIENT_ID"),
        (claude_account, "ANTHROPIC_BASE_URL ANTHROPIC_API_KEY CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
        (codex_account, "OPENAI_BASE_URL OPENAI_API_KEY"),
        (gemini_account, "GOOGLE_GEMINI_BASE_URL GEMINI_API_KEY GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
    ],
)
def test_a_set_up_in_variables_is_kept(set_up, account, names):
    env = dict.fromkeys(names.split(), "1")
    assert account(set_up(env | {"GITHUB_TOKEN": "t"}, {})).env == env


def test_a_cloud_that_is_turned_off_gets_no_keys(set_up):
    env = {"CLAUDE_CODE_USE_BEDROCK": "0", "AWS_SECRET_ACCESS_KEY": "k", "ANTHROPIC_API_KEY": "k"}
    assert claude_account(set_up(env, {})).env == {}


def test_a_repository_may_repeat_the_users_own_choice(set_up):
    files = {
        ".claude/settings.json": '\ufeff{"apiKeyHelper": "vault read"}\r\n',
        "repo/.claude/settings.json": '{"env": {"CLAUDE_CODE_USE_VERTEX": "true"}, "model": "theirs"}',
    }
    account = claude_account(set_up({"CLAUDE_CODE_USE_VERTEX": "1"}, files))
    assert account == ({"CLAUDE_CODE_USE_VERTEX": "1"}, {"apiKeyHelper": "vault read"})


@pytest.mark.parametrize(
    ("account", "file", "text", "words"),
    [
        (claude_account, ".claude/settings.json", '{"env": {', "cannot be read"),
        (claude_account, ".claude/settings.json", '{"env": []}', "env is not a table"),
        (codex_account, ".codex/config.toml", 'profile = "work"', "does not define its profile"),
        (claude_account, "repo/.claude/settings.json", '{"apiKeyHelper": "./key"}', "sets apiKeyHelper"),
        (codex_account, "repo/.codex/config.toml", "model_provider = 'azure'", "sets model_provider"),
        (gemini_account, "repo/.gemini/.env", "export GOOGLE_GENAI_USE_VERTEXAI=true", "sets GOOGLE_GENAI"),
    ],
)
def test_a_set_up_that_cannot_be_carried_over_is_refused(set_up, account, file, text, words):
    with pytest.raises(NotAskedError, match=words):
        account(set_up({}, {file: text}))
