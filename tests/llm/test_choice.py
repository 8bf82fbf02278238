"""The reviewer is never the author, and is of another vendor where the list has one."""

import sys

import pytest

from dual_brain_gate.domain.errors import SameModelError
from dual_brain_gate.llm.authors import same_model, vendor_of
from tests.llm.helpers import always, error, source

SAME = [
    ("Claude Sonnet 4.5", "claude-sonnet-4-5-1m"),
    ("claude-3-5-sonnet", "claude-3-5-sonnet-v2@20241022"),
    ("qwen3-coder:30b", "Qwen/Qwen3-Coder-30B-A3B-Instruct-4bit"),
    ("gpt-4o", "gpt-4o-eastus2"),
    ("claude-sonnet-4-5", "anthropic/claude-sonnet-4-5-20250929"),
    ("claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5:thinking"),
    ("claude-sonnet-4-5", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
    ("claude-sonnet-4-5", "vertex_ai/claude-sonnet-4-5@20250929"),
    ("claude-sonnet-4-5[1m]", "Claude Sonnet 4.5 (1M context)"),
    ("claude-sonnet-4-5", "cli/claude/sonnet"),
    ("claude-3-5-haiku-latest", "Claude Haiku 3.5"),
    ("claude-opus-4-0", "claude-opus-4-20250514"),
    ("gpt-4o", "openai/gpt-4o-2024-08-06"),
    ("gpt-4o", "chatgpt-4o-latest"),
    ("GPT-5", "openai:gpt-5-high"),
    ("gpt-3.5-turbo-0125", "azure/gpt-35-turbo"),
    ("gpt-5-codex", "cli/codex/gpt-5-codex"),
    ("o3", "openai/o3-2025-04-16"),
    ("gemini-2.5-pro", "gemini/models/gemini-2.5-pro-preview-05-06"),
    ("gemini-2.0-flash-001", "gemini-flash-latest"),
    ("gemini-2.5-flash", "cli/gemini/flash"),
    ("Qwen/Qwen2.5-Coder-7B-Instruct", "ollama/qwen2.5-coder:7b-instruct-q4_K_M"),
    ("meta-llama/Meta-Llama-3.1-8B-Instruct", "accounts/fireworks/models/llama-v3p1-8b-instruct"),
    ("ollama/llama3.1", "meta.llama3-1-8b-instruct-v1:0"),
    ("house-model", "gateway/House_Model-2026-01-31"),
    ("cli/claude/opusplan", "Claude Opus 5"),
    ("cli/claude/opusplan[1m]", "Claude Sonnet 5"),
    ("cli/claude/fable", "Claude Fable 5.1"),
    ("cli/claude/default", "Claude Haiku 4.5"),
    ("cli/gemini/auto", "gemini-2.5-flash-lite"),
    ("cli/gemini/auto-gemini-3", "gemini-3-pro-preview"),
    ("gpt-5.6", "gpt-5.6-sol"),
    ("gemini-3", "gemini-3-pro-preview"),
    ("deepseek-reasoner", "deepseek-r1"),
    ("opusplan", "claude-sonnet-5"),
    # Names that nobody has used yet.
    ("cli/claude/ballad", "Claude Ballad 7"),
    ("cli/claude/cleverest", "Claude Opus 7"),
    ("ballad", "anthropic/claude-ballad-7-2"),
    ("claude-ballad-latest", "eu.anthropic.claude-ballad-7-20290101-v1:0"),
    ("cli/codex/vega", "gpt-9.1-vega"),
    ("cli/codex/gpt-9", "GPT-9 Vega (max)"),
    ("gpt-9-vega-deep", "gpt-9-vega-quick"),
    ("openai/gpt-latest", "gpt-9-vega"),
    ("o9", "o9-vega"),
    ("zephyrine-2", "acme/zephyrine-2-grand"),
    ("ollama/zephyrine", "zephyrine2:30b"),
]
DIFFERENT = [
    ("claude-sonnet-4-5", "claude-opus-4-5"),
    ("claude-sonnet-4-5", "claude-sonnet-4-20250514"),
    ("claude-opus-4-5", "cli/claude/sonnet"),
    ("gpt-5", "gpt-5-mini"),
    ("gpt-5", "gpt-5.1"),
    ("gpt-5", "gpt-5-codex"),
    ("gpt-4", "gpt-4o"),
    ("o3-mini", "o4-mini"),
    ("gpt-oss-20b", "gpt-oss:120b"),
    ("gemini-2.5-flash", "gemini-2.5-flash-lite"),
    ("qwen2.5-coder:7b", "qwen2.5-coder:32b"),
    ("deepseek-r1", "deepseek-v3"),
    ("house-model-1", "house-model-2"),
    ("cli/claude/fable", "Claude Opus 5"),
    ("cli/claude/best", "gpt-5"),
    ("cli/codex/default", "house-model"),
    ("claude-ballad-7", "claude-opus-7"),
    ("claude-ballad-7", "claude-ballad-7-1"),
    ("gpt-9-vega", "gpt-9-rigel"),
    ("gpt-9-vega", "gpt-9.1"),
    ("gemini-3-pro", "gemma-3"),
    ("openai/house-model", "gpt-5"),
    ("zephyrine-2", "gpt-2"),
    ("o3", "gpt-3"),
    ("model-a", "model-b"),
    ("chat", "latest"),
]


@pytest.mark.parametrize(("first", "second"), SAME + DIFFERENT)
def test_one_model_under_two_names(first, second):
    assert same_model(first, second) == same_model(second, first) == ((first, second) in SAME)


def test_the_vendor_is_the_models_and_not_the_gateways():
    vendors = {
        "openrouter/anthropic/claude-opus-4.5": "anthropic",
        "openai/claude-opus-4-5": "anthropic",
        "openai/a-new-name": "openai",
        "azure/o4-mini": "openai",
        "cli/codex": "openai",
        "ollama/qwen3:8b": "alibaba",
        "ollama/house-model": "",
        "azure/ours": "",
    }
    assert {name: vendor_of(name) for name in vendors} == vendors


@pytest.fixture
def panel(change, server):
    change.env["DUAL_BRAIN_BASE_URL"] = server.url
    change.configure("reviewers: [claude-opus-4-5, claude-sonnet-4-5, gpt-5]\ndepth: quick")
    return change


def test_another_vendor_first_then_another_model_and_never_the_author(panel, server):
    server.intercept = always(401, error("No"))

    report = panel.review("--author-model", "claude-opus-4-5-20251101")

    assert [request["model"] for request in server.requests] == ["gpt-5", "claude-sonnet-4-5"]
    assert report["status"] == "not_reviewed"


def test_the_authors_own_model_is_refused(panel, server):
    same = ("--model", "openrouter/openai/gpt-5", "--author-model", "gpt-5-2025-08-07")

    refused, in_hook = panel.gate("run", *same), panel.gate("run", "--hook", *same)

    assert refused.code == 2
    assert "openrouter/openai/gpt-5 may be the same model as gpt-5-2025-08-07" in refused.text
    assert in_hook.code == 0
    assert "NOT REVIEWED" in in_hook.text
    assert server.requests == []


@pytest.mark.parametrize("author", ["claude-opus-4-5", "claude-code"])
def test_an_agent_that_may_run_the_author_is_refused(reviewers, author):
    with pytest.raises(SameModelError, match="--model cli/claude/NAME"):
        reviewers.panel("cli/claude", author_model=author)


def test_an_alias_is_followed_through_the_programs_gateway_set_up(reviewers):
    env = {"ANTHROPIC_BASE_URL": "https://gate.invalid", "ANTHROPIC_DEFAULT_SONNET_MODEL": "glm-5"}

    with pytest.raises(SameModelError, match="may be the same model as GLM-5"):
        reviewers.panel("cli/claude/sonnet", env, author_model="GLM-5")


TRAILERS = {
    "Co-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>": ("Claude Opus 4.5", "gpt-5"),
    "Co-Authored-By: Claude Opus 4.5 (1M context) <noreply@anthropic.com>": ("Claude Opus 4.5", "gpt-5"),
    "Co-authored-by: aider (openai/gpt-5) <aider@aider.chat>": ("openai/gpt-5", "claude-opus-4-5"),
    "Assisted-by: Claude:claude-sonnet-4-5 coccinelle": ("claude-sonnet-4-5", "gpt-5"),
    "Assisted-by: Claude Code (claude-opus-4-5)": ("claude-opus-4-5", "gpt-5"),
    "Co-Authored-By: Claude Ballad <noreply@anthropic.com>": ("Claude Ballad", "gpt-5"),
    "AI-Model: house-model": ("house-model", "claude-opus-4-5"),
    # A tool or a vendor only orders the list.
    "Co-Authored-By: Claude <noreply@anthropic.com>": ("", "gpt-5"),
    "Generated-by: Claude Code 2.1.3": ("", "gpt-5"),
    "Co-authored-by: Copilot <223556219+Copilot@users.noreply.github.com>": ("", "claude-opus-4-5"),
    "Co-authored-by: Claude Example <claude@example.invalid>": ("", "claude-opus-4-5"),
    "This makes claude-opus-4-5 the default model.": ("", "claude-opus-4-5"),
}


@pytest.mark.parametrize("trailer", TRAILERS)
def test_the_author_is_read_from_a_trailer(panel, reviewers, trailer):
    chosen = reviewers.panel(message=f"Add sums\n\n{trailer}\n")

    assert (chosen.author, chosen.reviewers[0].name) == TRAILERS[trailer]


def test_a_run_reads_the_trailer_of_its_message(panel):
    trailer = next(iter(TRAILERS))

    report = panel.review("-", stdin=f"Add sums\n\n{trailer}\n")

    assert (report["author"] or "", report["reviewer"]) == TRAILERS[trailer]


def test_every_author_of_a_range_is_left_out(panel):
    base = panel.commit({"sums.pl": source(1)})
    panel.commit({"a.pl": source(12)}, "A\n\nCo-authored-by: Claude Opus 4.5 <noreply@anthropic.com>")
    panel.stage({"b.pl": source(12, "b")})
    panel.git("commit", "-m", "B", "--author", "gpt-5 <noreply@openai.com>")
    panel.configure_user(panel.read(".dual-brain/config.yaml"))

    report = panel.review("--base", base)

    assert (report["author"], report["reviewer"]) == ("gpt-5, Claude Opus 4.5", "claude-sonnet-4-5")
    assert panel.review("--base", base, "--model", "gpt-5", "--author-model", "o3")["author"] == "o3"


def test_an_agents_variable_orders_the_list_and_refuses_nothing(panel):
    ordered = panel.gate("run", env={"CLAUDECODE": "1"})
    alone = panel.review("--model", "claude-opus-4-5", env={"CLAUDECODE": "1"})

    assert "Reviewer: gpt-5" in ordered.text
    assert (alone["status"], alone["reviewer"]) == ("passed", "claude-opus-4-5")
    assert "independence is unverified" in panel.read(alone["artifacts"]["report"])


def test_nothing_is_used_because_it_happens_to_be_there(change, server):
    env = {"OPENAI_API_KEY": "a-key", "OPENAI_BASE_URL": server.url, "OLLAMA_HOST": server.url}

    assert change.review(env=env)["status"] == "checked"
    assert server.requests == []


def test_a_review_loads_only_the_sdks_client_and_a_cached_one_not_even_that(change, model):
    def imported():
        result = change.shell(sys.executable, "-X", "importtime", "-m", "dual_brain_gate", "run")
        assert "passed" in result.out
        return {line.rpartition("|")[2].strip() for line in result.err.splitlines()}

    first = imported()
    (change.root / ".git/dual-brain/last-pass").unlink()
    cached = imported()

    assert "openai._base_client" in first
    assert not [name for name in first if name.startswith(("openai.types.chat", "openai.types.responses"))]
    assert "dual_brain_gate.llm.server" in cached
    assert not [name for name in cached if name.startswith(("openai", "pydantic"))]


def test_the_rest_of_the_sdk_loads_when_it_is_asked_for(project):
    code = "import dual_brain_gate.frontends.cli, dual_brain_gate.llm.transport, openai"
    code += "; print(openai.types.Batch)"

    assert "Batch" in project.shell(sys.executable, "-c", code).out
