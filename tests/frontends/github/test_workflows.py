"""action.yml and the workflows in its manual, under the linters; and the stand-in's own strictness."""

import re
import shutil

import pytest
import yaml

from tests.support import github_openapi, github_tools
from tests.support.github_runner import ACTION
from tests.support.github_server import REPOSITORY, RefusalError
from tests.support.github_tools import ROOT

MANUAL = (ROOT / "docs/action.md").read_text()
WORKFLOWS = dict(re.findall(r"(?s)```yaml\n# (\.github/workflows/\S+)\n(.*?)```", MANUAL))


@pytest.fixture
def copied(project):
    """The workflows use the copy of the action beside them, so that actionlint checks their inputs."""
    assert len(WORKFLOWS) == 2
    project.write({path: text.replace("OWNER/dual-brain-gate@REF", "./") for path, text in WORKFLOWS.items()})
    shutil.copy(ROOT / "action.yml", project.root)
    return project


def test_actionlint_passes(copied):
    result = copied.shell(github_tools.require("actionlint") / "bin/actionlint", *WORKFLOWS)

    assert result.code == 0, result.out + result.err


def test_zizmor_passes(copied):
    pinned = f"OWNER/dual-brain-gate@{'1' * 40}"
    copied.write(
        {path: text.replace("OWNER/dual-brain-gate@REF", pinned) for path, text in WORKFLOWS.items()}
    )

    result = copied.shell("zizmor", "--offline", "--strict-collection", "action.yml", *WORKFLOWS)

    assert result.code == 0, result.out + result.err


@pytest.mark.parametrize(("schema", "files"), [("actions", ["action.yml"]), ("workflows", WORKFLOWS)])
def test_check_jsonschema_passes(copied, schema, files):
    result = copied.shell("check-jsonschema", "--builtin-schema", f"vendor.github-{schema}", *files)

    assert result.code == 0, result.out + result.err


def test_the_action_uses_every_input_and_only_contexts_that_exist():
    """None of the linters notices `secrets.X` or a misspelt input in a composite action."""
    used = set(re.findall(r"\b(?:inputs|secrets|vars|needs)\.[\w-]+", yaml.dump(ACTION["runs"], width=999)))

    assert used == {f"inputs.{name}" for name in ACTION["inputs"]}
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_the_workflow_cancels_no_run_that_has_started():
    """A cancelled run on the same commit can be the one that the required check shows."""
    concurrency = yaml.safe_load(WORKFLOWS[".github/workflows/dual-brain-gate.yml"])["concurrency"]

    assert concurrency["cancel-in-progress"] is False
    assert "pull_request.head.sha" in concurrency["group"]


def test_the_manual_names_every_input_and_output():
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize(
    ("method", "path", "query", "body", "problem"),
    [
        ("GET", "pulls/7/remarks", {}, None, "has no GET"),
        ("GET", "pulls/7/files", {"perpage": "1"}, None, "takes no `perpage`"),
        ("POST", "pulls/7/reviews", {}, {"event": "REMARK"}, "is not one of"),
        ("POST", "pulls/7/reviews", {}, {"comments": [{"path": "a", "body": "b", "row": 1}]}, "'row'"),
        ("PATCH", "issues/comments/1", {}, {}, "'body' is a required"),
    ],
)
def test_the_stand_in_notices_what_the_openapi_description_forbids(method, path, query, body, problem):
    assert problem in " ".join(github_openapi.problems(method, f"/repos/a/b/{path}", query, body))


@pytest.mark.parametrize(
    "fault", [{"line": 1}, {"start_line": 1}, {"start_line": 30}, {"path": "a.py"}, {"body": "x" * 65_537}]
)
def test_the_stand_in_refuses_lines_outside_the_diff_and_long_bodies(pull, github, fault):
    comment = {"commit_id": github.pull["head"]["sha"], "path": "shop/cart.py", "line": 30, "body": "b"}
    path = f"/repos/{REPOSITORY}/pulls/7/comments"
    github.answer("POST", path, {}, comment)

    with pytest.raises(RefusalError):
        github.answer("POST", path, {}, comment | fault)

    assert github.violations.pop()
