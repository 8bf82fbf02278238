"""What could not be tried is said, is never blamed on the reviewer, and can be finished later."""

import re
import shlex

import pytest

from tests.support.shop import BASE, BUGGY_CART, CART, finding


@pytest.mark.with_pytest
@pytest.mark.parametrize("conftest", ["import not_installed", "open('vendor/data.json')"])
def test_when_the_projects_own_tests_cannot_run_the_change_is_not_reviewed(project, model, conftest):
    project.commit(BASE | {"tests/conftest.py": conftest})
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding())
    report = project.review()

    assert (report["status"], report["usage"]["calls"]) == ("not_reviewed", 2)
    untried = report["untried"][0]
    assert (untried["id"], untried["obstacle"]) == (report["flagged"][0]["id"], "runner")
    assert re.search("not_installed|data.json", untried["cause"])
    assert project.gate("report").text.count("do not run in the sandbox") == 2


SKIPS_ALL = "import pytest\n@pytest.fixture(autouse=True)\ndef db():\n    pytest.skip('no database')\n"
READS_A_VARIABLE = "import os\nos.environ['SHOP_URL']\n"


@pytest.mark.with_pytest
@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"tests/conftest.py": SKIPS_ALL}, "not_reviewed"),
        ({"shop/__init__.py": READS_A_VARIABLE, "tests/test_a.py": "def test_a(): pass\n"}, "not_reviewed"),
        ({"pytest.ini": "[pytest]\naddopts = -m unit\n"}, "blocked"),
    ],
)
def test_what_keeps_the_projects_tests_from_running_is_no_pass(project, model, files, status):
    project.commit(BASE | files)
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding())
    assert project.review()["status"] == status


def test_the_last_lines_advice_works_after_the_commit(shop, model):
    shop.configure("python: gone/python")
    model.finds(finding())
    last_line = shop.gate("run", "--hook", "--request", "Add coupons").out.splitlines()[-1]
    assert "NOT REVIEWED" in last_line
    assert "gone/python" in last_line
    shop.git("commit", "-qm", "Coupons")
    shop.commit({"README.md": "A shop.\n"})

    shop.configure("")
    result = shop.gate(*shlex.split(re.findall(r"`dual-brain-gate (.*?)`", last_line)[-1]))
    assert result.code == 1
    assert (len(model.prompts("questions")), "Add coupons" in model.prompts("rulings")[0]) == (1, True)
    assert shop.gate("apply").code == 0


@pytest.mark.with_pytest
def test_a_repair_that_the_deadline_cuts_short_is_no_pass(shop, model):
    shop.configure("test_budget: 0")
    broken = finding(test="from shop import cart\ndef test_it():\n    assert cart.goods([]) == unknown\n")
    model.scripts["findings"] = [{"findings": [broken]}, lambda request: model.stopping.wait(60) and {}]
    report = shop.review("--deadline", "5")
    assert (report["status"], report["untried"][0]["obstacle"]) == ("not_reviewed", "deadline")
    assert report["again"].endswith("--deadline 600")


def test_what_is_staged_while_the_hook_waits_is_reviewed_too(shop, model):
    def stage_more(request):
        shop.stage({"shop/tax.py": CART.replace("subtotal", "unread")})
        return {"findings": []}

    model.scripts["findings"] = [stage_more, {"findings": []}]
    report = shop.review("--hook")
    assert report["change"]["new_tree"] == shop.git("write-tree")
    assert "def unread" in model.prompts("findings")[-1]
