"""`init --agent`: the entries in an agent's own settings."""

import json
import re

import pytest

from dual_brain_gate.domain.agents import AGENTS

THEIRS = {
    "name": "Zoë",
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], "PreToolUse": []},
}
CLAUDE = AGENTS["claude"].hooks_file


def init(project, agent="claude"):
    return project.gate("init", "--agent", agent, "--installer", "none")


@pytest.mark.parametrize("agent", AGENTS)
def test_the_hooks_go_in_and_uninstall_leaves_nothing(project, agent):
    name, on_prompt, on_stop = AGENTS[agent]
    assert init(project, agent).code == 0
    settings = json.loads(text := project.read(name))

    assert list(settings["hooks"]) == [on_prompt, on_stop]
    assert settings.get("version") == (1 if agent == "cursor" else None)
    assert re.findall(r'"timeout": (\d+)', text)[1] == ("660000" if agent == "gemini" else "660")
    assert str(project.root) not in text
    project.gate("uninstall")
    assert {path.name for path in project.root.iterdir()} == {".git", ".dual-brain"}


def test_the_command_runs_where_git_has_no_hook_and_is_harmless_without_the_gate(project):
    project.git("config", "core.hooksPath", project.home / "shared")
    project.write({"deep/file": ""})
    project.gate("init", "--agent", "claude")
    command = json.loads(project.read(CLAUDE))["hooks"]["Stop"][0]["hooks"][0]["command"]
    env = {"PATH": "/usr/bin:/bin"}

    fired = project.shell("sh", "-c", command, cwd=project.root / "deep", env=env)
    assert "no hook event" in fired.json["systemMessage"]
    (project.root / ".git/dual-brain-gate").unlink()
    assert project.shell("sh", "-c", command, env=env)[:2] == (0, "")


@pytest.mark.parametrize("is_edited_since", [False, True])
def test_every_other_setting_stays(project, is_edited_since):
    saved = json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig")
    project.write({CLAUDE: saved})
    init(project)
    path = project.root / CLAUDE
    assert '\r\n\t"name": "Zoë"'.encode() in path.read_bytes()
    settings = json.loads(path.read_bytes())
    assert settings["hooks"]["Stop"][:-1] == THEIRS["hooks"]["Stop"]
    if is_edited_since:
        path.write_text(json.dumps(settings | {"model": "opus"}))
        assert "already" in init(project).out

    project.gate("uninstall")

    if is_edited_since:
        assert json.loads(path.read_bytes()) == THEIRS | {"model": "opus"}
    else:
        assert path.read_bytes() == saved


@pytest.mark.parametrize("text", ["// ours\n{}\n", "[]", '{"hooks": {"Stop": "say done"}}'])
def test_a_file_that_cannot_be_read_is_left_alone_with_what_to_add(project, text):
    project.write({CLAUDE: text})
    result = init(project)

    assert (result.code, project.read(CLAUDE)) == (2, text)
    assert "agent-hook claude" in result.err
