"""CI without the Action: `--lift`, and the manual's GitLab job."""

import re
import sys

import pytest
import yaml

from tests.support.github_findings import unproven
from tests.support.github_tools import ROOT
from tests.support.shop import BUGGY_CART

STRICT = ("--fail-on", "high")


@pytest.fixture
def staged(project, model):
    """Two defects on one line."""
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(unproven(), unproven(title="Codes are never checked for expiry", pattern="expiry"))
    return project


def test_a_lift_holds_for_one_finding_and_one_run_and_is_on_the_record(staged):
    first, second = (found["id"] for found in staged.review(*STRICT)["flagged"])

    report = staged.review(*STRICT, "--lift", second, "--lift", "0a1b2c3d")
    both = staged.gate("run", *STRICT, env={"DUAL_BRAIN_LIFT": f"{first.upper()}, `{second}`"})

    assert second == f"{first}-2"
    assert {found["id"]: found["blocking"] for found in report["flagged"]} == {first: True, second: False}
    lifted, unknown = report["notes"][-2:]
    assert f"{second} was lifted" in lifted
    assert "expiry" in lifted
    assert "Nothing was lifted for 0a1b2c3d" in unknown
    assert (both.code, both.text.count("was lifted by")) == (0, 2)
    assert staged.gate("run", *STRICT, env={"CI": "false"}).text.count(" reject ") == 2


def test_the_manuals_gitlab_job_blocks_in_a_shallow_clone_until_the_finding_is_lifted(project, model):
    example = re.search(r"(?s)```yaml\n# \.gitlab-ci\.yml\n(.*?)```", (ROOT / "docs/action.md").read_text())
    job = yaml.safe_load(example[1])["dual-brain-gate"]
    project.commit({".dual-brain/config.yaml": "fail_on: high\ndepth: quick\n"})
    project.git("checkout", "-q", "-b", "topic")
    project.commit({"shop/cart.py": BUGGY_CART})
    project.commit({"README.md": "A shop.\n"})
    project.git("checkout", "-q", "main")
    project.commit({"later.txt": "The target has moved on.\n"})
    clone = project.tmp / "build"
    project.git("clone", "-q", "--depth=1", "--branch=topic", project.root.as_uri(), clone)
    model.finds(unproven())
    env = {"CI": "true", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_MERGE_REQUEST_TITLE": "-Add `it`"}
    script = "\n".join(job["script"]).replace("/tmp/gate", sys.prefix)  # which `before_script` would fill

    def run_job(**more):
        return project.shell("sh", "-ec", script, env=env | more, cwd=clone)

    blocked = run_job()
    (folder,) = job["artifacts"]["paths"]
    page = (clone / folder / "report.md").read_text()
    lifted = run_job(DUAL_BRAIN_LIFT=re.search(r"DUAL_BRAIN_LIFT=([0-9a-f]{8})", blocked.out)[1])

    assert (blocked.code, lifted.code) == (1, 0), blocked.err + lifted.err
    assert "-Add `it`" in model.prompts()[0]
    assert "`--lift " in page
    assert " reject " not in blocked.out + page
    assert "was lifted by" in (clone / folder / "report.md").read_text()
