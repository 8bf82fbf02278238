"""CI without the Action: `--lift`, and the manual's GitLab job."""

import pytest

from tests.support.github_findings import unproven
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
