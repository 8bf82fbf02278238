"""`plan`, with and without a model."""

import sys

import pytest

from tests.memory.helpers import MEMORY, id_in, ids, listed, tiers
from tests.support.shop import BASE

PLAN = (
    "# Refunds\n\nRefund recent orders by calling `shop.cart.subtotal(items)`.\nKeep the amount as a float.\n"
)
CLASS = "from pathlib import Path\n\n\nclass Order:\n    def __init__(self):\n        self.lines = []\n"


@pytest.fixture
def planned(project):
    project.commit(BASE | {"shop/orders.py": CLASS, MEMORY: "## Hot\n- [decision] Prices are whole cents.\n"})
    project.write({"plan.md": PLAN})
    return project


def check(project, text):
    """The names that were confirmed; those that were flagged, and whether they block; and the report."""
    report = project.gate("plan", "-", "--format", "json", "--python", sys.executable, stdin=text).json
    flagged = {finding["quote"]: finding["blocking"] for finding in report["flagged"]}
    return {claim["claim"].split("`")[1] for claim in report["confirmed"]}, flagged, report


def test_python_names_are_checked_against_the_repository_and_its_packages_without_a_model(planned):
    confirmed, flagged, report = check(
        planned,
        "Use `shop.cart.subtotal()`, `Order.lines` and json.dumps(x, indent=2) in `shop/cart.py`.\n"
        "Then call `cart.grand_total()`, `Order.cancel()` and `Path.read_lines()`, e.g. from `shop/tax.py`.\n"
        "Load with `yaml.safe_load(text)`, and charge via `paymentsdk.Charge.create()`.\n"
        "Add a `refund()` method to `Order`, then call `Order.refund()`. Do not use `json.parse()`.\n"
        "Create `shop/credit.py`. It is `credit.issue()` that pays.\n"
        "Each order(s) is kept with `rows.append(order)` at example.org.\n"
        "```python\nfrom yaml import load_fast\nimport shutil as sh\nsh.copy(a, b, overwrite=True)\n```\n",
    )

    assert confirmed == {
        "shop.cart.subtotal",
        "Order.lines",
        "Order",
        "json.dumps",
        "shop/cart.py",
        "yaml.safe_load",
        "shutil",
    }
    assert flagged == {
        **dict.fromkeys(
            ["cart.grand_total", "Order.cancel", "shop/tax.py", "paymentsdk.Charge.create"], False
        ),
        **dict.fromkeys(["Path.read_lines", "yaml.load_fast", "shutil.copy(overwrite=)"], True),
    }
    assert report["status"] == "blocked"
    assert all("Mitigation:" in finding["detail"] for finding in report["flagged"])


def test_a_config_key_or_a_call_that_is_to_go_is_no_invented_api(planned):
    planned.commit({"shop/log.py": "import logging, os\n"})
    plan = "The config key `logging.level` sets it.\n\nReplace the calls to `os.getcwdu()`. Use `os.cwd()`."

    assert check(planned, plan)[1] == {"os.cwd": True}


def test_other_languages_are_searched_and_what_cannot_be_checked_is_said(project):
    project.commit({"cart.js": "export class Cart {\n  total() {}\n}\n", ".gitignore": "node_modules\n"})
    project.write({"node_modules/money/index.js": "exports.format = () => 1;\n"})

    confirmed, flagged, report = check(
        project,
        "Call `Cart.total()`, `Cart.weigh()`, `money.format()`, `money.convert()` and `JSON.parse()`.",
    )

    assert (confirmed, flagged) == (
        {"Cart.total", "money.format"},
        {"Cart.weigh": False, "money.convert": False},
    )
    assert report["status"] == "checked"
    assert "The gate cannot tell whether these exist: JSON.parse." in report["notes"]


def test_a_plan_in_javascript_is_not_held_against_the_python_library(planned):
    _, flagged, report = check(planned, "```js\nconst http = require('http');\nhttp.createServer();\n```\n")

    assert True not in flagged.values()
    assert "http.createServer" in report["notes"][0]


def test_both_brains_make_one_report_and_its_decisions_are_recorded_on_request(planned, model):
    model.asks(
        "What if it is refunded twice?",
        "Is there a subtotal?",
        terms=[
            {"term": "recent", "meaning": "a day, or a month"},
            {"term": "soon", "meaning": "not in the plan"},
        ],
        alternatives=["Issue a coupon."],
        lookups=[{"kind": "file", "query": "shop/cart.py"}],
    )
    conflict = {
        "kind": "risk",
        "title": "Floats again",
        "path": "",
        "quote": "as a float",
        "mitigation": "Use cents.",
    }
    model.scripts["findings"] = [
        lambda request: {
            "findings": [conflict | {"memory_ids": [id_in(request, "whole cents")]}],
            "settled": [2],
            "decisions": ["A refund is never partial."],
        }
    ]
    before = planned.state()

    result = planned.gate("plan", "plan.md")

    assert (result.code, planned.state()) == (0, before)
    for expected in (
        *("`shop.cart.subtotal` exists", "plan.md:4", "Mitigation: Use cents.", '"Prices are whole cents."'),
        *(
            "refunded twice?",
            '"recent" is ambiguous',
            "Alternative: Issue a coupon.",
            "A refund is never partial.",
        ),
    ):
        assert expected in result.text
    assert "Is there a subtotal?" not in result.text
    assert "soon" not in result.text
    assert "sum(price * count" in model.prompts("findings")[0]
    planned.gate("memory", "sync")
    assert [(item["text"], item["refs"]) for item in listed(planned)["items"]] == [
        ("Prices are whole cents.", 1)
    ]
    planned.gate("plan", "plan.md", "--record")
    assert tiers(planned)["A refund is never partial."] == "warm"


def test_a_grave_finding_blocks_under_fail_on_high_until_it_is_rejected(planned, model):
    model.finds(
        {
            "kind": "correctness",
            "severity": "high",
            "title": "No orders",
            "path": "shop/cart.py",
            "quote": "def subtotal",
        }
    )
    command = ("plan", "plan.md", "--fail-on", "high", "--depth", "quick", "--format", "json")

    blocked = planned.gate(*command)
    planned.gate("reject", *ids(blocked.json), "--why", "They come next.")

    assert (blocked.code, planned.gate(*command).code) == (1, 0)
    assert "No orders" in model.prompts()[1]


def test_a_model_that_fails_means_not_reviewed(planned, model):
    model.scripts["questions"] = ["no JSON"]

    result = planned.gate("plan", "plan.md", "--format", "json")

    assert (result.code, result.json["status"]) == (3, "not_reviewed")
    assert [entry["path"] for entry in result.json["unreviewed"]] == ["plan.md"]


def test_a_dry_run_shows_the_plan_without_its_secrets_and_sends_nothing(project, model):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

    result = project.gate("plan", "-", "--dry-run", stdin=f"Deploy with {token} nightly.")

    assert "Deploy with [REDACTED] nightly." in result.out
    assert token not in result.out
    assert model.requests == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("absent.md",), "Cannot read absent.md"),
        (("-",), "The plan is empty"),
        (("plan.md", "--author-model", "scripted"), "cannot review it"),
    ],
)
def test_bad_input(planned, model, arguments, message):
    result = planned.gate("plan", *arguments)

    assert result.code == 2
    assert message in result.err
