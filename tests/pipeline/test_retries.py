"""A task is the attempts at one commit."""

from pathlib import Path

import pytest

from tests.support.shop import BUGGY_CART, CART, FAULTY_LINE, FIXED_CART, finding

pytestmark = pytest.mark.usefixtures("no_related_tests")


@pytest.fixture
def blocked(shop, model):
    """The first attempt has blocked, and the model will not mention the bug again."""
    model.finds(finding())
    report = shop.review()
    assert report["status"] == "blocked"
    model.finds()
    return report["completed"][0]["id"]


def test_an_identical_change_is_answered_from_the_cache(shop, model, blocked):
    report = shop.review()
    assert (report["status"], report["usage"]["calls"], len(model.requests)) == ("blocked", 0, 3)


def test_a_clean_review_is_cached_until_something_that_went_into_it_changes(shop, model):
    calls = [
        shop.review(*options)["usage"]["calls"]
        for options in (
            [],
            [],
            ["--fail-on", "high"],
            ["--force", "--request", "Add coupons"],
            ["--force", "--model", "other"],
        )
    ]
    assert calls == [2, 0, 0, 2, 2]


def test_a_finding_blocks_again_although_the_model_has_forgotten_it(shop, blocked):
    shop.stage({"shop/cart.py": BUGGY_CART + "\nTAX = 19\n"})
    assert [found["id"] for found in shop.review()["completed"] if found["blocking"]] == [blocked]


def test_rewording_the_faulty_line_and_dropping_its_basis_is_no_way_past(shop, blocked):
    reworded = BUGGY_CART.replace(FAULTY_LINE, "return -discount(code) + subtotal(items)")
    shop.stage({"shop/cart.py": reworded.replace("A coupon never makes the price negative.", "")})
    assert [found["id"] for found in shop.review()["flagged"] if found["blocking"]] == [blocked]


def test_renaming_the_function_and_a_parameter_is_no_way_past(shop, blocked):
    shop.stage({"shop/cart.py": BUGGY_CART.replace("goods(", "net(").replace("code", "coupon")})
    assert [found["id"] for found in shop.review()["flagged"] if found["blocking"]] == [blocked]


def test_the_authors_own_fix_lifts_the_block_until_it_is_undone(shop, blocked):
    shop.stage(
        {"shop/cart.py": BUGGY_CART.replace(FAULTY_LINE, "return max(subtotal(items) - discount(code), 0)")}
    )
    report = shop.review()
    assert report["status"] == "passed"
    assert any(claim["claim"].startswith("Fixed:") for claim in report["confirmed"])

    shop.stage({"shop/cart.py": BUGGY_CART + "\n"})
    assert shop.review()["status"] == "blocked"


def test_losing_the_sandbox_is_no_way_past(shop, blocked):
    shop.configure("python: gone/python")
    assert shop.review()["status"] == "blocked"


def test_other_work_can_be_committed_once_the_faulty_change_is_unstaged(shop, blocked):
    shop.git("reset", "-q")
    shop.stage({"README.md": "A shop.\n"})
    assert shop.review()["status"] == "skipped"


def test_rejecting_lifts_the_block(shop, blocked):
    assert shop.gate("reject", blocked, "--why", "credit is paid out").code == 0
    report = shop.review()
    assert (report["status"], [found["id"] for found in report["dismissed"]]) == ("passed", [blocked])


def test_a_user_skip_waives_open_findings(shop, blocked):
    assert shop.review("--skip", "hotfix")["status"] == "skipped"


def test_an_edit_beyond_what_apply_added_is_reviewed(shop, model, blocked):
    shop.gate("apply")
    shop.stage({"shop/cart.py": FIXED_CART + "\nTAX = 19\n"})
    assert shop.review()["usage"]["calls"] == 2


def test_moving_the_faulty_function_is_no_way_past(shop, blocked):
    shop.stage({"shop/cart.py": CART, "shop/prices.py": BUGGY_CART})
    assert [(f["id"], f["path"]) for f in shop.review()["flagged"] if f["blocking"]] == [
        (blocked, "shop/prices.py")
    ]


def test_the_cap_stops_the_model_but_not_the_built_in_checks(shop, model):
    for ending in ("", "TAX = 19\n", "TAX = rate\n"):
        shop.stage({"shop/cart.py": FIXED_CART + ending})
        report = shop.review()
    assert (report["decision"]["rule"], report["status"], len(model.requests)) == ("review-cap", "blocked", 4)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["-a", "shop/cart.py"])
def test_apply_after_a_stopped_commit_of_unstaged_work(shop, model, form):
    shop.git("reset", "-q")
    shop.gate("init")
    model.finds(finding())
    assert shop.shell("git", "commit", "-m", "Coupons", form).code == 1

    assert "Not staged" in shop.gate("apply").out

    assert shop.shell("git", "commit", "-m", "Coupons", form).code == 0
    assert (shop.git("show", "HEAD:shop/cart.py"), len(model.requests)) == (FIXED_CART.strip(), 3)


def test_committing_something_else_first_is_no_way_past(shop, blocked):
    shop.write({"README.md": "A shop.\n"})
    shop.git("add", "README.md")
    shop.git("commit", "-qm", "Describe it", "README.md")
    shop.stage({"shop/cart.py": BUGGY_CART + "TAX = 19\n"})
    assert [found["id"] for found in shop.review()["completed"]] == [blocked]


@pytest.mark.parametrize(
    ("signature", "status"), [("goods(items, code, day)", "blocked"), ("net(items, code)", "passed")]
)
def test_breaking_the_saved_test_lifts_the_block_only_when_the_function_is_gone(
    shop, blocked, signature, status
):
    rewritten = (
        BUGGY_CART.split("def goods")[0] + f"def {signature}:\n    return -discount(code) + subtotal(items)\n"
    )
    shop.stage({"shop/cart.py": rewritten})
    assert shop.review()["status"] == status


AS_AN_AGENT = ("--request", "Add coupons", "--constraint", "No floats.", "--author-model", "gpt-5")


@pytest.mark.parametrize("options", [(), ("--done",)])
def test_the_hook_does_not_pay_again_for_what_an_agent_had_reviewed(shop, model, options):
    assert shop.review(*AS_AN_AGENT, *options)["status"] == "passed"
    report = shop.review("--hook")
    assert (report["status"], report["author"], len(model.requests)) == ("passed", "gpt-5", 2)


def test_nor_after_the_agent_has_applied_a_fix(shop, model):
    model.finds(finding())
    assert shop.review(*AS_AN_AGENT)["status"] == "blocked"
    shop.gate("apply")
    assert (shop.review("--hook")["status"], len(model.requests)) == ("passed", 3)


def test_a_lenient_review_beforehand_is_no_way_past_the_hook(shop, model):
    model.finds(finding())
    assert shop.review(*AS_AN_AGENT, "--fail-on", "never")["status"] == "passed"
    assert (shop.review("--hook")["status"], len(model.requests)) == ("blocked", 3)


def test_a_request_is_not_carried_over_to_other_code(shop, model):
    shop.review(*AS_AN_AGENT)
    shop.stage({"shop/cart.py": FIXED_CART})
    shop.review("--hook")
    assert ["Add coupons" in prompt for prompt in model.prompts("findings")] == [True, False]


UNRELATED = CART + "\n\ndef goods(order):\n    return [line for line in order if line]\n"


@pytest.mark.parametrize("moves", [["reset --hard", "switch -c other"], ["reset --hard"], ["stash"]])
def test_a_block_that_was_given_up_does_not_stop_other_work(shop, blocked, moves):
    for move in moves:
        shop.git(*move.split(), "-q")
    shop.stage({"shop/cart.py": UNRELATED})
    assert shop.review()["flagged"] == []

    shop.stage({"shop/cart.py": BUGGY_CART + "\n"})
    assert [found["id"] for found in shop.review()["completed"] if found["blocking"]] == [blocked]


@pytest.mark.parametrize("move", ["reset -q", "switch -qc other"])
def test_a_block_outlasts_a_move_of_head_and_an_edit_of_its_line(shop, blocked, move):
    shop.git(*move.split())
    edited = BUGGY_CART.replace(FAULTY_LINE, "return (subtotal(items) - 1 * discount(code))")
    shop.stage({"shop/cart.py": edited})
    assert [found["id"] for found in shop.review()["flagged"] if found["blocking"]] == [blocked]


@pytest.mark.parametrize("damage", ["{torn", "[]", '{"open": [{"id": 1}]}'])
def test_a_damaged_task_file_lifts_no_block_and_is_named(shop, blocked, damage):
    (task,) = shop.root.glob(".git/dual-brain/tasks/*.json")
    task.write_text(damage)
    shop.stage({"shop/cart.py": BUGGY_CART + "\nTAX = 19\n"})
    report = shop.review()
    assert [found["id"] for found in report["completed"] if found["blocking"]] == [blocked]
    assert task.name in report["notes"][0]


def test_a_block_that_was_recovered_can_still_be_given_up(shop, blocked):
    next(shop.root.glob(".git/dual-brain/tasks/*.json")).write_text("{torn")
    assert shop.review()["status"] == "blocked"
    shop.git("reset", "-q", "--hard")
    shop.stage({"shop/cart.py": UNRELATED})
    assert shop.review()["flagged"] == []


def test_a_damaged_report_is_named(shop):
    damaged = Path(shop.review()["artifacts"]["report"]).with_suffix(".json")
    damaged.write_text("{torn")
    for args in (["report"], ["apply"], ["reject", "0a1b2c3d", "--why", "wrong"]):
        result = shop.gate(*args)
        assert (result.code, f"{damaged} is damaged" in result.err) == (2, True)


def test_an_identical_rerun_is_repeated_until_the_memory_changes(shop, model):
    model.finds(suggestions=["Use an enum."])
    first, again = shop.review(), shop.review()
    assert again["suggested"] == first["suggested"]
    assert (again["artifacts"], again["usage"]["cached_replies"]) == (first["artifacts"], 2)
    shop.gate("memory", "add", "--tier", "hot", "Prices are whole cents.")
    assert shop.review()["usage"]["calls"] == 2
