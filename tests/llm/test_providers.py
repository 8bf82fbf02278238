"""What each preset sends, and to whom. Every address is pointed at a stand-in on loopback."""

import pytest

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.settings import ReviewerSpec, Settings
from dual_brain_gate.llm.providers import PROVIDERS, locate
from tests.llm.helpers import NOTHING_FOUND, always, answer, dead_url, error, form, headers, listed, origin

KEYS = {
    f"{name}_API_KEY": f"key-of-{name}"
    for name in ("OPENAI", "ANTHROPIC", "GEMINI", "OPENROUTER", "AZURE_OPENAI")
}
AMBIENT = {
    "OPENAI_ORG_ID": "org-private",
    "OPENAI_PROJECT_ID": "project-private",
    "OPENAI_ADMIN_KEY": "admin-private",
    "OPENAI_CUSTOM_HEADERS": "X-Team: team-private",
}


@pytest.fixture
def no_variables(monkeypatch):
    monkeypatch.setattr("os.environ", {})
    return monkeypatch


@pytest.mark.parametrize(
    ("name", "variable", "given", "path", "key", "fields"),
    [
        ("openai/gpt-5", "OPENAI_BASE_URL", "/v1", "/v1", "OPENAI", {"max_completion_tokens", "store"}),
        ("gemini/gemini-2.5-pro", "GOOGLE_GEMINI_BASE_URL", "/", "/v1beta/openai", "GEMINI", {"max_tokens"}),
        ("azure/ours", "AZURE_OPENAI_ENDPOINT", "/", "/openai/v1", "AZURE_OPENAI", {"max_completion_tokens"}),
        (
            *("openrouter/qwen/qwen3-coder", "OPENROUTER_BASE_URL", "/api/v1", "/api/v1", "OPENROUTER"),
            {"max_tokens", "provider", "plugins"},
        ),
    ],
)
def test_a_preset_sends_its_own_key_and_fields(reviewers, server, name, variable, given, path, key, fields):
    env = KEYS | AMBIENT | {variable: origin(server) + given}

    assert reviewers.ask(name, env).findings == []

    (request,) = server.requests
    assert request["path"] == f"{path}/chat/completions"
    assert request["model"] == name.partition("/")[2]
    assert set(request) - {"path", "headers"} == {"model", "messages", "response_format", *fields}
    assert request["response_format"]["json_schema"]["strict"] is True
    assert request.get("max_tokens", request.get("max_completion_tokens")) >= 25_000
    assert headers(request)["authorization"] == f"Bearer key-of-{key}"
    assert str(request["headers"]).count("key-of") == 1
    assert ("private" in str(request["headers"])) == (key == "OPENAI")


def test_where_each_preset_leads_by_default(no_variables):
    specs = {name: ReviewerSpec(f"{name}/m") for name in PROVIDERS}

    assert {name: locate(spec, Settings((spec,))).address for name, spec in specs.items()} == {
        "openai": "https://api.openai.com/v1",
        "anthropic": "https://api.anthropic.com/v1",
        "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
        "openrouter": "https://openrouter.ai/api/v1",
        "azure": "",
        "ollama": "http://127.0.0.1:11434",
    }


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9000", "http://127.0.0.1:9000"),
        ("gpu.invalid", "http://gpu.invalid:11434"),
        ("https://gpu.invalid/v1/", "https://gpu.invalid"),
    ],
)
def test_ollama_host_as_ollama_reads_it(no_variables, host, address):
    no_variables.setenv("OLLAMA_HOST", host)

    assert locate(ReviewerSpec("ollama/m"), Settings()).address == address


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1/", "key-of-OPENAI"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.invalid/v1", ""),
    ],
)
def test_a_base_url_gets_a_providers_key_only_at_that_providers_address(no_variables, url, key):
    no_variables.setenv("OPENAI_API_KEY", "key-of-OPENAI")
    spec = ReviewerSpec("gpt-5")

    assert locate(spec, Settings((spec,), base_url=url)).key == key


def test_ollama_is_told_the_context_size_and_not_to_cut(reviewers, project, server):
    reply = {"message": {"content": NOTHING_FOUND}, "done": True, "done_reason": "stop"}
    server.intercept = always(200, reply | {"prompt_eval_count": 1500, "eval_count": 9})
    project.configure("context_tokens: 16000")

    found = reviewers.ask("ollama/qwen3:8b", KEYS | {"OLLAMA_HOST": origin(server)[7:]})

    (request,) = server.requests
    assert (found.findings, reviewers.conversation.usage.input_tokens) == ([], 1500)
    assert (request["path"], request["model"]) == ("/api/chat", "qwen3:8b")
    assert (request["stream"], request["truncate"], request["shift"]) == (False, False, False)
    assert request["options"] == {"num_ctx": 16000, "num_predict": 8192}
    assert "findings" in request["format"]["properties"]
    assert "authorization" not in headers(request)


def test_openrouter_without_a_host_for_the_schema(reviewers, server):
    refusal = always(404, error("No endpoints found that can handle the requested parameters."))
    server.intercept = lambda handler, request: form(request) == "json_schema" and refusal(handler, request)

    reviewers.ask("openrouter/a/b", KEYS | {"OPENROUTER_BASE_URL": server.url})
    reviewers.ask_again()

    assert list(map(form, server.requests)) == ["json_schema", "json_object", "json_object"]


@pytest.mark.parametrize("key", ["", "own-key-here"])
def test_a_base_url_gets_the_name_as_typed_and_nothing_of_a_provider(reviewers, server, other_server, key):
    env = KEYS | {"DUAL_BRAIN_API_KEY": f"{key}\n", "OPENAI_BASE_URL": other_server.url}
    env |= AMBIENT | {
        "OPENAI_CUSTOM_HEADERS": "Authorization: Bearer private",
        "http_proxy": other_server.url,
    }
    url = f"{server.url}/chat/completions?api-version=1"

    assert reviewers.ask("openai/gpt-oss-20b", env, base_url=url).findings == []

    request = server.requests[0]
    assert (request["model"], request["path"]) == ("openai/gpt-oss-20b", "/v1/chat/completions?api-version=1")
    assert headers(request).get("authorization") == (f"Bearer {key}" if key else None)
    assert "private" not in str(request["headers"])
    assert other_server.requests == []


def test_the_gates_own_key_goes_to_one_server(reviewers, project, server, other_server):
    project.configure_user(listed(first=server.url, second=other_server.url))
    server.intercept = always(401, error("No"))

    reviewers.ask(env={"DUAL_BRAIN_API_KEY": "own-key-here"})

    assert reviewers.conversation.reviewer == "second"
    assert headers(server.requests[0])["authorization"] == "Bearer own-key-here"
    assert "authorization" not in headers(other_server.requests[0])


def test_the_gates_own_key_serves_a_preset_only_when_no_other_is_named(reviewers, project, server):
    env = {
        "DUAL_BRAIN_API_KEY": "own-key-here",
        "OPENAI_BASE_URL": server.url,
        "ANTHROPIC_BASE_URL": server.url,
    }
    project.configure("reviewers: [openai/gpt-5, anthropic/claude-opus-4-5]")

    assert "openai/gpt-5 has no key." in reviewers.failure(env=env)
    assert server.requests == []

    assert reviewers.ask("openai/gpt-5", env).findings == []
    assert headers(server.requests[0])["authorization"] == "Bearer own-key-here"


def test_a_missing_key_a_missing_address_and_a_dead_server_fall_back(change, server):
    change.configure_user(
        f"""
        reviewers:
          - openai/gpt-5
          - azure/ours
          - {{model: dead, base_url: "{dead_url()}"}}
          - {{model: last, base_url: "{server.url}", api_key_env: TEAM_SECRET}}
        """
    )

    report = change.review(env={"TEAM_SECRET": "team-key", "OPENAI_BASE_URL": server.url})

    assert (report["status"], report["reviewer"], len(report["notes"])) == ("passed", "last", 3)
    assert {headers(request)["authorization"] for request in server.requests} == {"Bearer team-key"}


def test_a_key_that_cannot_be_one(reviewers, model):
    message = reviewers.failure(env={"DUAL_BRAIN_API_KEY": "first\nsecond\u2026"})

    assert "Set DUAL_BRAIN_API_KEY to the key alone" in message
    assert model.requests == []


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--model", "gpt-5"], "Did you mean openai/gpt-5?"),
        (["--model", "antropic/claude-opus-4-5"], "Did you mean anthropic/claude-opus-4-5?"),
        (["--model", "google/gemini-2.5-pro"], "Did you mean gemini/gemini-2.5-pro?"),
        (["--model", "codex"], "Did you mean cli/codex?"),
        (["--model", "openai/"], "Write PROVIDER/NAME"),
        (["--model", "cli/vim"], "cli/claude, cli/codex, cli/gemini"),
        (["--model", "cli/claude/--verbose"], "No program is known"),
        (["--model", "m", "--base-url", "localhost:8080"], "Write it like http://localhost:8080/v1"),
        (["--model", "m", "--base-url", "http://me:swordfish@localhost:port"], "not an http or https URL"),
    ],
)
def test_a_name_that_leads_nowhere_is_a_usage_error(reviewers, args, words):
    with pytest.raises(UsageError) as caught:
        reviewers.panel(args[1], base_url=args[3] if args[2:] else None)

    assert words in str(caught.value)
    assert "swordfish" not in str(caught.value)


def test_a_run_with_such_a_name_exits_2(change):
    result = change.gate("run", "--model", "gpt-5")

    assert result.code == 2
    assert "Did you mean openai/gpt-5?" in result.text


def test_cost_is_given_where_a_price_is_configured(change, model):
    counts = {"prompt_tokens": 2000, "completion_tokens": 100, "total_tokens": 2500}
    model.intercept = answer(usage=counts | {"prompt_tokens_details": {"cached_tokens": 1500}})
    assert change.review("--depth", "quick")["usage"].get("cost") is None

    change.configure(
        "reviewers: [{model: scripted, input_price: 3, output_price: 15, max_output_tokens: 900}]"
    )
    usage = change.review("--request", "Add sums")["usage"]

    assert (usage["input_tokens"], usage["output_tokens"], usage["cached_tokens"]) == (4000, 1000, 3000)
    assert usage["cost"] == pytest.approx(4000 * 3e-6 + 1000 * 15e-6)
    assert model.requests[-1]["max_tokens"] == 900


def test_a_discarded_reply_is_counted_too(reviewers, project, model):
    model.intercept = answer("{", "length", usage={"prompt_tokens": 2000, "completion_tokens": 8192})
    project.configure("reviewers: [{model: scripted, output_price: 1000000}]")

    reviewers.failure()

    usage = reviewers.conversation.usage
    assert (usage.calls, usage.output_tokens, usage.cost) == (2, 2 * 8192, 2 * 8192)
