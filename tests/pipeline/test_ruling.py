"""A proven finding blocks by its ruling. The rulings here are scripted: they test the plumbing."""

import pytest

from tests.support.shop import BASE, BUGGY_CART, FAULTY_LINE, FIXED_CART, edit, finding


@pytest.mark.with_pytest
def test_the_ruling_is_asked_once_in_a_fresh_context_and_its_reason_comes_first(shop, model):
    model.finds(finding(detail="Private reasoning"))
    model.rules("defect", why="A large coupon now pays the customer.")
    result = shop.gate("run", "--request", "Add coupons")

    (prompt,) = model.prompts("rulings")
    for expected in (
        "Add coupons",
        FAULTY_LINE,
        "def discount",
        "def test_coupon_larger",
        "-200 == 0",
        "is new in this",
    ):
        assert expected in prompt
    assert "Private reasoning" not in prompt
    assert "severity" not in prompt
    assert result.out.splitlines()[0].endswith("]: A large coupon now pays the customer.")
    assert "before: this code is new now: it fails" in result.text
    assert shop.review("--request", "Add coupons")["usage"]["calls"] == 0


@pytest.mark.slow
@pytest.mark.with_pytest
def test_each_finding_gets_its_own_verdict_and_is_shown_what_it_did_before(project, model):
    project.commit(BASE | {"shop/cart.py": BUGGY_CART})
    project.stage({"shop/cart.py": BUGGY_CART.replace("amount >= FREE", "amount > FREE")})
    test = "from shop import cart\ndef test_it():\n    assert cart.shipping(5000) == 0\n"
    boundary = finding(
        title="Boundary", quote="if amount > FREE", edits=[edit("amount > F", "amount >= F")], test=test
    )
    model.finds(finding(), boundary)
    model.rules("minor", "intended")
    report = project.review("--force")

    assert report["status"] == "passed"
    assert [(f["ruling"]["verdict"], f["trial"]["before"]) for f in report["completed"]] == [
        ("minor", "failed")
    ]
    assert [(f["ruling"]["verdict"], f["trial"]["before"]) for f in report["suggested"]] == [
        ("intended", "passed")
    ]
    assert project.review("--force", "--fail-on", "minor")["status"] == "blocked"


def test_without_a_ruling_the_finding_is_kept_and_the_next_run_asks_only_for_that(shop, model):
    model.finds(finding())
    model.scripts["rulings"] = [{"rulings": [{"finding": 1, "verdict": "perhaps"}]}]
    report = shop.review()
    (found,) = report["flagged"]
    assert (report["status"], found["proof"], found["ruling"], len(model.prompts("rulings"))) == (
        "not_reviewed",
        "fixed",
        None,
        2,
    )

    model.rules("defect")
    report = shop.review()
    assert (report["status"], report["usage"]["calls"]) == ("blocked", 1)


def test_the_ruling_counts_against_the_limit_of_calls(shop, model):
    shop.configure("max_calls: 2")
    model.finds(finding())
    report = shop.review()
    assert (report["status"], len(report["flagged"]), "max_calls" in report["failures"][0]) == (
        "not_reviewed",
        1,
        True,
    )


def test_an_open_finding_that_now_fails_in_another_way_is_ruled_on_again(shop, model):
    model.finds(finding())
    assert shop.review()["status"] == "blocked"
    refusal = (
        "if discount(code) > subtotal(items):\n        raise ValueError('coupon too large')\n    return max"
    )
    shop.stage({"shop/cart.py": FIXED_CART.replace("return max", refusal)})
    model.finds()
    model.rules("intended")
    report = shop.review()
    assert (report["status"], report["suggested"][0]["ruling"]["verdict"]) == ("passed", "intended")
