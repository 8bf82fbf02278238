"""`init --agent`."""

import re
import shlex

import pytest
import yaml

from dual_brain_gate.install import agents
from dual_brain_gate.install.agents import SKILL_PATHS

SKILL = SKILL_PATHS["claude"]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_skill_is_installed_once_and_the_users_text_is_kept(project, agent):
    path = SKILL_PATHS[agent]
    assert project.gate("init", "--agent", agent).code == 0
    assert yaml.safe_load(project.read(path).split("---")[1]).keys() == {"name", "description"}
    project.write({path: project.read(path) + "\nOur own note.\n"})
    before = project.state()

    assert "up to date" in project.gate("init", "--agent", agent).out
    assert project.state() == before


def test_an_older_skill_is_updated_unless_the_user_edited_it(project):
    begin = agents._BEGIN.format(agents._checksum("The old text."))
    project.write({SKILL: f"Above.\n{begin}\nThe old text.\n{agents._END}\nBelow.\n"})

    project.gate("init", "--agent", "claude")

    assert re.fullmatch(r"(?s)Above\.\n.*Only the user waives.*\nBelow\.\n", project.read(SKILL))
    assert "The old text." not in project.read(SKILL)
    edited = project.read(SKILL).replace("Only the user", "Only the team lead")
    project.write({SKILL: edited})
    assert "which you have edited" in project.gate("init", "--agent", "claude").out
    assert project.read(SKILL) == edited


def test_every_command_that_the_skill_teaches_is_one_that_the_gate_takes(project):
    project.gate("init", "--agent", "claude")
    commands = re.findall(r"(?m)(?:^|`)dual-brain-gate ([^`\n<]+)", project.read(SKILL))

    assert len(commands) >= 8
    for command in commands:
        assert "usage:" not in project.gate(*shlex.split(command)).err, command


def test_a_finished_task_is_its_commits_and_what_is_staged(project):
    project.commit({"a.pl": "a = 1\n"})
    project.git("checkout", "-qb", "task")
    project.commit({"coupons.pl": "coupons = 1\n"})
    project.stage({"receipt.pl": "receipt = 1\n"})

    def read(*options):
        decision = project.gate("triage", "--format", "json", "--done", "--base", "main", *options).out
        return set(re.findall(r"\w+\.pl", decision))

    assert read() == {"coupons.pl", "receipt.pl"}
    assert read("--head", "HEAD") == {"coupons.pl"}


def test_an_agent_in_a_sandbox_without_network_is_told_what_to_do(change, model):
    model.intercept = lambda handler, request: handler.reply(403, {"error": {"message": "Forbidden."}})
    report = change.review(env={"CODEX_SANDBOX_NETWORK_DISABLED": "1"})

    assert report["status"] == "not_reviewed"
    assert "outside the sandbox" in " ".join(report["notes"])
