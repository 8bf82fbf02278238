"""Reviewers that are programs. Only stand-ins run: PATH holds them and git, and nothing else."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dual_brain_gate.domain.errors import UsageError
from tests.llm.helpers import source
from tests.support.project import GATE, eventually

PS = shutil.which("ps")
AGENTS = ["cli/claude", "cli/codex", "cli/gemini"]


@pytest.fixture
def agents(change):
    folder = change.home / "bin"
    folder.mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    for name in ("claude", "codex", "gemini", "mine"):
        text = Path(__file__).with_name("stand_in_agent.py").read_text()
        (folder / name).write_text(f"#!{sys.executable} -IS\n{text}")
        (folder / name).chmod(0o755)
    change.env["PATH"] = str(folder)
    change.configure_user("reviewers: [{model: house, command: '~/bin/mine --model \"a b\"'}]\ndepth: quick")
    behave(change, "answer")
    return change


def behave(project, behaviour):
    (project.home / "behaviour").write_text(behaviour)


def calls(project):
    return [json.loads(line) for line in (project.home / "calls").read_text().splitlines()]


def all_ended(project):
    def is_running(pid):
        state = subprocess.run([PS, "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
        return state and not state.startswith("Z")

    return not any(map(is_running, (project.home / "pids").read_text().split()))


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("cli/claude", None),
        ("cli/claude/opus", "opus"),
        ("cli/codex/gpt-5", "gpt-5"),
        ("cli/gemini/gemini-2.5-pro", "gemini-2.5-pro"),
        ("house", "a b"),
    ],
)
def test_a_program_gets_the_prompt_and_nothing_else(agents, reviewers, name, model):
    private = {"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k", "GITHUB_TOKEN": "k", "CLAUDECODE": "1"}
    private["AWS_SECRET_ACCESS_KEY"] = "k"
    private["GIT_INDEX_FILE"] = str(agents.root / ".git/index")

    found = reviewers.ask(name, private)

    (call,) = calls(agents)
    assert (found.findings, reviewers.conversation.reviewer) == ([], name)
    assert (call["model"], call["confined"], set(call["files"]) - {".gemini"}) == (model, True, set())
    assert "\n" not in "".join(call["argv"])
    assert "total_11 = add(" in call["stdin"]
    assert '"findings"' in call["system"] + call["stdin"]
    assert name.startswith("cli/gemini") or "findings" in call["schema"]["properties"]
    assert not set(private) & set(call["env"])
    assert not Path(call["folder"]).is_relative_to(agents.root)
    assert list(agents.tmp.iterdir()) == []
    if name != "house":
        usage = reviewers.conversation.usage
        assert (usage.input_tokens, usage.output_tokens, usage.cached_tokens) == (1000, 50, 997)


def test_an_at_sign_in_the_change_attaches_no_file(agents, reviewers):
    reviewers.ask("cli/claude", text=source(12, "@total"))
    found = reviewers.ask("cli/gemini", text=source(12, "@total"))

    claude, gemini = calls(agents)
    assert claude["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert gemini["stdin"].count("@") == gemini["stdin"].count("\\@") >= 12
    assert [(each.claim, each.quote[:8]) for each in found.confirmed] == [("Sets @total_0", "@total_0")]


def test_a_program_gets_its_own_login_and_the_key_that_is_named_for_it(agents, reviewers):
    agents.configure_user("reviewers: [{model: cli/codex, api_key_env: CODEX_API_KEY}]")

    reviewers.ask(env={"CODEX_HOME": "/login", "CODEX_API_KEY": "k", "CLAUDE_CODE_OAUTH_TOKEN": "t"})

    env = calls(agents)[0]["env"]
    assert (env["CODEX_HOME"], env["CODEX_API_KEY"]) == ("/login", "k")
    assert "CLAUDE_CODE_OAUTH_TOKEN" not in env


def test_a_company_account_is_kept_and_the_rest_of_the_settings_is_not(agents, reviewers):
    bedrock = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"}
    for folder in (".claude", ".codex"):
        (agents.home / folder).mkdir()
    claude = {"env": bedrock, "awsAuthRefresh": "aws sso login", "hooks": {}, "enabledPlugins": {}}
    (agents.home / ".claude/settings.json").write_text(json.dumps(claude))
    (agents.home / ".codex/config.toml").write_text(
        'profile = "work"\nnotify = ["say"]\nmcp_servers.mail.command = "mail"\n'
        'profiles.work = {model_provider = "our.gate", model = "ours"}\n'
        '[model_providers."our.gate"]\nbase_url = "https://gate.invalid"\nenv_key = "GATE_KEY"\n'
        'http_headers = {X-Team = "team-secret"}\n'
    )
    env = {"GATE_KEY": "g", "GEMINI_API_KEY": "k", "GOOGLE_GENAI_USE_VERTEXAI": "true"}

    for name in AGENTS:
        reviewers.ask(name, env)

    claude, codex, gemini = calls(agents)
    assert claude["settings"] == {"awsAuthRefresh": "aws sso login", "disableAllHooks": True}
    assert bedrock.items() <= claude["env"].items()
    assert set(codex["settings"]) == {"model", "model_provider", "model_providers", "features", "web_search"}
    provider = codex["settings"]["model_providers"][codex["settings"]["model_provider"]]
    assert (provider["base_url"], codex["env"][provider["env_key"]]) == ("https://gate.invalid", "g")
    assert codex["env"][provider["env_http_headers"]["X-Team"]] == "team-secret"
    assert "team-secret" not in str(codex["argv"])
    assert set(env) & set(gemini["env"]) == {"GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"}

    agents.write({".claude/settings.local.json": '{"env": {"ANTHROPIC_BASE_URL": "https://other.invalid"}}'})
    assert "sets ANTHROPIC_BASE_URL" in reviewers.failure("cli/claude")
    assert len(calls(agents)) == 3


@pytest.mark.parametrize("name", [*AGENTS, "house"])
def test_a_programs_error_is_not_a_pass(agents, reviewers, name):
    behave(agents, "fail")

    message = reviewers.failure(name)

    assert f"{name} gave no reply" in message
    assert "Not logged in" in message


def test_a_missing_program_falls_back_and_one_in_the_repository_is_not_run(agents):
    (agents.home / "bin/claude").rename(agents.root / "claude")
    agents.configure("reviewers: [cli/claude, cli/codex]")

    report = agents.review(env={"PATH": f".::{agents.env['PATH']}"})

    assert (report["status"], report["reviewer"]) == ("passed", "cli/codex")
    assert "needs the program claude" in report["notes"][0]


def test_a_repository_cannot_name_a_command(agents):
    agents.configure_user("")
    agents.configure("reviewers: [{model: house, command: mine}]")

    assert agents.review()["status"] == "checked"
    assert not (agents.home / "calls").exists()


@pytest.mark.parametrize(
    ("command", "words"), [("./review", "absolute path"), ('mine "a', "Check its quotes")]
)
def test_a_command_that_cannot_work_is_a_usage_error(agents, reviewers, command, words):
    agents.configure_user(f"reviewers: [{{model: house, command: '{command}'}}]")

    with pytest.raises(UsageError, match=words):
        reviewers.panel()


def test_a_reviewer_cannot_start_the_gate(agents):
    behave(agents, f"run {GATE} run")

    agents.review()

    code, complaint = calls(agents)[0]["nested"]
    assert code == 2
    assert "reviewer" in complaint


def test_a_long_prompt_is_split_when_the_program_says_so(agents):
    agents.stage({"sums.pl": source(200), "more.pl": source(200, "more")})
    behave(agents, "overflow")

    assert agents.review()["status"] == "passed"
    assert len(calls(agents)) == 2


def test_a_program_that_prints_without_end_is_stopped(agents, reviewers):
    behave(agents, "flood")

    assert "printed without end" in reviewers.failure()


def test_a_hung_program_is_ended_with_its_children(agents, reviewers):
    behave(agents, "hang")

    assert "did not answer in time" in reviewers.failure(deadline=2)
    assert eventually(lambda: all_ended(agents))
    assert list(agents.tmp.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_gate_leaves_no_program_and_no_prompt(agents, number):
    behave(agents, "hang")

    def default_signals():  # a background job inherits an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([GATE, "run"], cwd=agents.root, env=agents.env, preexec_fn=default_signals) as gate:
        assert eventually((agents.home / "pids").exists)
        gate.send_signal(number)

    assert gate.returncode == 128 + number
    assert eventually(lambda: all_ended(agents))
    assert list(agents.tmp.iterdir()) == []
