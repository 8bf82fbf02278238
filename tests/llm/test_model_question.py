"""`init` asks who reviews, and takes only what the user picks."""

import io
import os
import pty
import shutil
import subprocess

import pytest

from dual_brain_gate.frontends.cli.init import _ask_for_model
from tests.llm.helpers import error, headers, origin
from tests.support.project import GATE

MODELS = [{"id": "old", "created": 1}, {"id": "text-embedding", "created": 3}, {"id": "new", "created": 2}]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def machine(project, server):
    """It has a key for a stand-in, and a program called claude that is never run."""
    project.write({project.home / "bin/claude": "#!/bin/sh\nexit 1\n"})
    (project.home / "bin/claude").chmod(0o755)
    (project.home / "bin/git").symlink_to(shutil.which("git"))
    project.env |= {
        "PATH": str(project.home / "bin"),
        "OPENAI_API_KEY": "a-key",
        "OPENAI_BASE_URL": server.url,
    }
    server.listing = 200, {"data": MODELS}
    return project


@pytest.fixture
def typing(machine, reviewers, monkeypatch):
    def answer(keys, agent=None, env=None, keyboard=Terminal):
        caller = reviewers.session(env=env).caller
        with monkeypatch.context() as patch:
            patch.setattr("sys.stdin", keyboard(keys))
            patch.setattr("sys.stdout", screen := Terminal())
            return _ask_for_model(caller, agent), screen.getvalue()

    return answer


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        ("1\n1\n", "openai/new"),
        ("openai\nold\n", "openai/old"),
        ("1\nOL\n1\n", "openai/old"),
        ("1\nunlisted\ny\n", "openai/unlisted"),
        ("1\n9\n\n2\n", "openai/old"),
        ("1\n\n2\n", "cli/claude"),
        ("7\nnonsense\nollama/m\n", "ollama/m"),
        ("\n", None),
        ("1\n", None),
    ],
)
def test_what_is_typed_is_what_is_taken(typing, keys, chosen):
    assert typing(keys)[0] == chosen


def test_no_provider_is_contacted_until_it_is_picked(typing, server):
    screen = typing("\n")[1]

    assert "OPENAI_API_KEY is set" in screen
    assert "cli/claude   is installed" in screen
    assert "a-key" not in screen
    assert "anthropic" not in screen
    assert server.listings == []


def test_the_writing_agent_needs_a_model(typing):
    assert typing("2\nother\n", agent="claude")[0] == "cli/claude/other"
    assert typing("2\n\n\n", agent="claude")[0] is None


@pytest.mark.parametrize(
    ("provider", "variable", "listing", "path", "header"),
    [
        ("anthropic", "ANTHROPIC_BASE_URL", {"data": [{"id": "m"}]}, "/v1/models", "x-api-key"),
        (
            "gemini",
            "GOOGLE_GEMINI_BASE_URL",
            {"data": [{"id": "models/m"}]},
            "/v1beta/openai/models",
            "authorization",
        ),
        ("ollama", "OLLAMA_HOST", {"models": [{"name": "m"}]}, "/api/tags", "authorization"),
    ],
)
def test_each_provider_lists_its_own_models(typing, other_server, provider, variable, listing, path, header):
    other_server.listing = 200, listing
    env = {variable: origin(other_server), f"{provider.upper()}_API_KEY": "its-key"}

    assert typing(f"{provider}\n1\n", env=env)[0] == f"{provider}/m"

    (request,) = other_server.listings
    assert request["path"] == path
    assert headers(request)[header].endswith("its-key")


def test_a_list_that_fails_leaves_the_name_to_be_typed(typing, server):
    server.listing = 401, error("No such key")

    chosen, screen = typing("1\nm\n")

    assert chosen == "openai/m"
    assert "No such key" in screen


def test_nothing_is_asked_without_a_terminal_or_once_it_is_settled(typing, machine):
    assert typing("2\n", keyboard=io.StringIO) == (None, "")
    assert typing("2\n", env={"DUAL_BRAIN_MODEL": "cli/codex"}) == (None, "")
    machine.configure("reviewers: [cli/codex]")
    assert typing("2\n") == (None, "")


def test_init_on_a_terminal_writes_the_answer(machine, server):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"1\n1\n")

    done = subprocess.run(
        [GATE, "init", "--installer", "none"],
        cwd=machine.root,
        env=machine.env,
        stdin=terminal,
        stdout=terminal,
        timeout=120,
    )

    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0
    assert 'reviewers: ["openai/new"]' in machine.read(".dual-brain/config.yaml")
    assert server.requests == []
