"""`doctor` finds each broken part, and says how to mend it."""

import sys
import venv

import pytest

from tests.llm.helpers import always, error
from tests.support import toolchains


def examine(project, check, *args, **options):
    """The exit code, and the last result of one check as a line."""
    result = project.gate("doctor", "--format", "json", *args, **options)
    last = [each for each in result.json["checks"] if each["check"] == check][-1]
    return result.code, f"{last['status']}: {last['found']} {last['mend']}"


def test_a_working_setup_is_checked_without_a_call_or_a_change(change, model):
    assert change.gate("init").code == 0
    before = change.state()

    result = change.gate("doctor", env={"DUAL_BRAIN_API_KEY": "own-key-here"})

    assert result.code == 0
    assert [line.split()[:2] for line in result.out.splitlines()[:-1]] == [
        ["ok", check] for check in ("config", "hook", "reviewer", "interpreter", "sandbox")
    ]
    assert "all is well" in result.out
    assert "own-key-here" not in result.text
    assert model.requests == []
    assert change.state() == before
    assert list(change.tmp.iterdir()) == []


def test_a_fresh_repository_is_told_what_to_add(project):
    result = project.gate("doctor")

    assert result.code == 0
    assert "Run `dual-brain-gate init`." in result.text
    assert "DUAL_BRAIN_MODEL=PROVIDER/NAME" in result.text
    assert "0 broken, 2 warnings" in result.text


def test_a_broken_config(project):
    project.configure("fail_on: high\ntreshold: 3")

    code, line = examine(project, "config")

    assert code == 1
    assert "config.yaml:2" in line
    assert "Did you mean `threshold`?" in line


def test_a_setting_that_a_repository_may_not_make(project):
    project.configure("sandbox: off")

    assert examine(project, "config")[1].startswith("warning: Ignored `sandbox: off`")


def test_a_framework_hook_that_was_never_installed(project):
    project.write({".pre-commit-config.yaml": "repos:\n- repo: local\n  hooks:\n  - id: dual-brain-gate\n"})

    assert "Run `pre-commit install`." in examine(project, "hook")[1]


def test_a_broken_reviewer_and_the_call_that_shows_it(project, model):
    model.intercept = always(401, error("No"))

    code, line = examine(project, "reviewer", "--call")

    assert (code, len(model.requests)) == (1, 1)
    assert "Set DUAL_BRAIN_API_KEY" in line


def test_a_program_that_would_review_its_own_agent(project):
    project.write({project.home / "bin/claude": "#!/bin/sh\nexit 1\n"})
    (project.home / "bin/claude").chmod(0o755)
    project.env["PATH"] = f"{project.home / 'bin'}:{project.env['PATH']}"

    assert (
        "Still to do: claude writes here"
        in project.gate("init", "--model", "cli/claude", "--agent", "claude").text
    )
    code, line = examine(project, "reviewer")

    assert code == 1
    assert "cli/claude/NAME" in line


def test_a_missing_interpreter(project):
    project.configure("python: no/such/python")

    code, line = examine(project, "interpreter")

    assert code == 1
    assert "`python:` in the config" in line


@pytest.mark.with_pytest
def test_an_interpreter_without_the_projects_test_runner(project):
    project.commit({"tests/test_a.py": "import pytest\n"})
    venv.create(project.root / ".venv", symlinks=True)

    assert "lacks pytest" in examine(project, "interpreter")[1]


@pytest.mark.with_pytest
def test_each_python_project_is_checked_with_its_own_environment(project):
    project.commit({"api/pyproject.toml": "", "api/app.py": "", "api/tests/test_a.py": "import pytest\n"})
    venv.create(project.root / "api/.venv", symlinks=True)

    line = examine(project, "interpreter")[1]

    assert "api/.venv" in line
    assert "lacks pytest" in line


def test_another_languages_runner_is_checked_in_place_of_python(project):
    toolchains.use_node(project)
    project.commit({"web/package.json": '{"scripts": {"test": "jest"}}', "web/src/a.js": ""})
    project.commit({"tests/fixtures/go.mod": "", "tests/fixtures/a.go": ""})

    code, line = examine(project, "runner")
    assert code == 0
    assert line.startswith("warning: jest is not installed")
    assert "npm install" in line

    toolchains.use_node(project, "jest", folder="web")
    checks = project.gate("doctor", "--format", "json").json["checks"]
    assert [each["found"] for each in checks if each["check"] in ("interpreter", "runner")] == [
        "Found jest for web."
    ]


def test_without_a_sandbox_fail_on_high_is_offered(project):
    absent = {"DUAL_BRAIN_SANDBOX": "bubblewrap" if sys.platform == "darwin" else "seatbelt"}

    code, line = examine(project, "sandbox", env=absent)
    assert code == 1
    assert "--fail-on high" in line

    project.configure("fail_on: high")
    assert examine(project, "sandbox", env=absent)[0] == 0


def test_a_sandbox_that_is_off_is_a_warning(project):
    assert examine(project, "sandbox", env={"DUAL_BRAIN_SANDBOX": "off"})[1].startswith("warning")
