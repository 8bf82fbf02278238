"""What a reviewer's test does and does not prove."""

import pytest

from tests.support.shop import BASE, BUGGY_CART, CART, FAULTY_LINE, FIXED_LINE, edit, finding

IMPORTS = "import inspect, os, random\nimport pytest\nfrom shop import cart\n\n"
CALL = 'cart.goods([(300, 1)], "WELCOME")'


def with_test(body, **changes):
    return finding(test=f"{IMPORTS}def test_it():\n    {body}\n", **changes)


def only_finding(report):
    sections = ("completed", "flagged", "suggested", "dismissed")
    (entry,) = ((section, found) for section in sections for found in report[section])
    return entry


BAD_FINDINGS = {
    "invented quote": (finding(quote="return price - coupon"), "dismissed", "not_run"),
    "invented file": (finding(path="shop/coupons.py"), "dismissed", "not_run"),
    "edit that changes nothing": (finding(edits=[edit(FAULTY_LINE, FAULTY_LINE)]), "flagged", "reproduced"),
    "edit of absent text": (finding(edits=[edit("return cost", FIXED_LINE)]), "flagged", "reproduced"),
    "edit that does not parse": (finding(edits=[edit(FAULTY_LINE, "return (")]), "flagged", "reproduced"),
    "test that passes anyway": (with_test(f"assert {CALL} < 300"), "dismissed", "refuted"),
    "NameError in the test": (with_test(f"assert {CALL} == expected"), "flagged", "inconclusive"),
    "wrong arguments in the test": (with_test("assert cart.goods() == 0"), "flagged", "inconclusive"),
    "wrong key in the test": (with_test(f"assert {{1: 0}}[{CALL}] == 0"), "flagged", "inconclusive"),
    "test that does not import": (finding(test="import shop.coupons\n"), "flagged", "inconclusive"),
    "test that skips": (with_test(f"{CALL}; pytest.skip()"), "flagged", "inconclusive"),
    "test that exits early": (with_test(f"{CALL}; os._exit(0)"), "flagged", "inconclusive"),
    "test that ends the session": (with_test(f"{CALL}; pytest.exit('', 0)"), "flagged", "inconclusive"),
    "assert False": (with_test("assert False"), "flagged", "inconclusive"),
    "assert False after a call": (with_test("cart.subtotal([]); assert False"), "flagged", "reproduced"),
    "wrong expected value": (with_test(f"assert {CALL} == 42"), "flagged", "reproduced"),
    "test that reads the file": (
        with_test("assert 'max(' in open('shop/cart.py').read()"),
        "flagged",
        "inconclusive",
    ),
    "test that calls and reads the source": (
        with_test(f"{CALL}; assert 'max(' in inspect.getsource(cart.goods)"),
        "flagged",
        "inconclusive",
    ),
    "invented basis": (finding(basis="Totals must never be below zero."), "flagged", "fixed"),
    "no basis": (finding(basis=""), "flagged", "fixed"),
    "one word as basis": (finding(basis="negative"), "flagged", "fixed"),
    "a bare signature as basis": (finding(basis="def subtotal(items):"), "flagged", "fixed"),
    "the faulty line as its own basis": (finding(basis=FAULTY_LINE), "flagged", "fixed"),
    "patch that breaks another test": (
        finding(edits=[edit(FAULTY_LINE, FIXED_LINE), edit("price * count", "price")]),
        "flagged",
        "reproduced",
    ),
    "patch that edits a test": (
        finding(edits=[edit(FAULTY_LINE, FIXED_LINE), edit("== 600", ">= 0", "tests/test_cart.py")]),
        "flagged",
        "reproduced",
    ),
    "patch that adds a workflow": (
        finding(edits=[edit(FAULTY_LINE, FIXED_LINE), edit("", "on: push\n", ".github/workflows/x.yml")]),
        "flagged",
        "reproduced",
    ),
    "patch outside the repository": (
        finding(edits=[edit(FAULTY_LINE, FIXED_LINE), edit("", "x = 1\n", "../outside.py")]),
        "flagged",
        "reproduced",
    ),
    "test under .git": (finding(test_path=".git/hooks/test_x.py"), "flagged", "inconclusive"),
    "no test": (finding(test=""), "flagged", "not_run"),
}


@pytest.mark.parametrize("case", BAD_FINDINGS)
def test_a_bad_finding_neither_blocks_nor_is_completed(shop, model, case):
    proposed, section, proof = BAD_FINDINGS[case]
    model.finds(proposed)

    report = shop.review("--depth", "quick")

    assert report["status"] == "passed"
    assert report["artifacts"]["patch"] is None
    found_in, found = only_finding(report)
    assert (found_in, found["proof"], found["blocking"]) == (section, proof, False)


def test_a_test_that_trips_over_the_wrong_value_counts_if_the_fix_mends_it(shop, model):
    model.finds(with_test(f"assert {{0: 'free'}}[{CALL}] == 'free'"))
    assert shop.review()["completed"][0]["blocking"]


def test_a_shared_fixture_calls_the_project_for_each_of_its_tests(shop, model):
    fixture = f"@pytest.fixture(scope='module')\ndef price():\n    return {CALL}\n\n"
    tests = "def test_low(price):\n    assert price < 300\n\ndef test_floor(price):\n    assert price == 0\n"
    model.finds(finding(test=IMPORTS + fixture + tests))
    assert shop.review()["completed"][0]["blocking"]


def test_a_finding_of_a_made_up_kind_does_not_cost_the_others(shop, model):
    model.finds(finding(kind="Bug"), finding(kind="performance", quote="SHIPPING = 490"))
    report = shop.review()
    assert (report["status"], [found["kind"] for found in report["flagged"]]) == ("blocked", ["risk"])


def test_old_behaviour_that_the_changes_own_test_gives_up_is_only_a_question(project, model):
    project.commit(BASE)
    line = 'return sum(item["price"] for item in items)'
    test = 'from shop.cart import subtotal\ndef test_it():\n    assert subtotal([{"price": 6}]) == 6\n'
    project.stage({"shop/cart.py": f"def subtotal(items):\n    {line}\n", "tests/test_cart.py": test})
    model.finds(with_test("assert cart.subtotal([(1, 2)]) == 2", quote=line, basis="", edits=[]))

    found = only_finding(project.review("--force"))[1]

    assert (found["proof"], found["blocking"]) == ("reproduced", False)
    assert "rewrites what tests/test_cart.py expects" in found["why"]


def test_a_flaky_test_is_inconclusive(shop, model):
    marker = "os.path.expanduser('~/ran')"
    model.finds(with_test(f"{CALL}; ran = os.path.exists({marker}); open({marker}, 'w'); assert ran"))
    assert "flaky" in only_finding(shop.review())[1]["trial"]["note"]


def test_an_endless_test_is_stopped(shop, model):
    shop.configure("test_timeout: 1\ntest_budget: 0")
    model.finds(with_test(f"while True: {CALL}"))
    report = shop.review()
    assert (report["status"], only_finding(report)[1]["proof"]) == ("passed", "inconclusive")


def test_a_proof_cut_short_by_the_deadline_is_not_a_pass(shop, model):
    shop.configure("test_budget: 0")
    model.finds(with_test(f"while True: {CALL}"))
    result = shop.gate("run", "--deadline", "4")
    assert result.code == 3
    assert "deadline of 4 s" in result.text


@pytest.mark.parametrize(
    ("basis", "options"),
    [
        ("no cart costs less than nothing", ["--request", "Add coupons. No cart costs less than nothing."]),
        ("No cart costs less than nothing", ["--constraint", "No cart costs less than nothing"]),
        ('The docstring says "a coupon never  makes the price\nnegative".', []),
    ],
)
def test_a_basis_may_stand_in_the_request_a_constraint_or_the_tree(shop, model, basis, options):
    model.finds(finding(basis=basis))
    assert shop.review(*options)["status"] == "blocked"


def test_memory_is_no_basis(shop, model):
    shop.stage({".dual-brain/MEMORY.md": "## Hot Memory\n- [decision] No cart costs less than nothing.\n"})
    model.finds(finding(basis="No cart costs less than nothing."))
    assert shop.review()["status"] == "passed"


CRASHING = CART.replace("return sum(price * count for price, count in items)", "return items[0][0] * 2 + 100")
EMPTY_CART = {"quote": "return items[0][0]", "basis": "", "edits": []}


def test_a_crash_on_an_input_that_worked_blocks_without_a_basis_or_a_fix(project, model):
    project.commit(BASE)
    project.stage({"shop/cart.py": CRASHING})
    model.finds(with_test("assert cart.subtotal([]) == 0", **EMPTY_CART))

    section, found = only_finding(project.review("--force"))

    assert (section, found["proof"], found["blocking"]) == ("flagged", "reproduced", True)


def test_a_new_raise_is_the_authors_choice(project, model):
    project.commit(BASE)
    guard = '    if not items:\n        raise ValueError("empty cart")\n'
    project.stage({"shop/cart.py": CART.replace("    return", guard + "    return")})
    objection = {"quote": "if not items:", "basis": "Prices are whole cents.", "edits": [edit(guard, "")]}
    model.finds(with_test("assert cart.subtotal([]) == 0", **objection))

    section, found = only_finding(project.review("--force"))

    assert (section, found["blocking"]) == ("flagged", False)
    assert "on purpose" in found["why"]


@pytest.mark.parametrize("edits", [[], [edit(" + 1", "")]])
def test_behaviour_that_the_changes_own_test_expects_is_intended(project, model, edits):
    project.commit(BASE)
    changed_test = BASE["tests/test_cart.py"].replace("600", "601")
    project.stage(
        {"shop/cart.py": CART.replace("items)\n", "items) + 1\n"), "tests/test_cart.py": changed_test}
    )
    objection = {"quote": "in items) + 1", "basis": "Prices are whole cents.", "edits": edits}
    model.finds(with_test("assert cart.subtotal([(250, 2), (100, 1)]) == 600", **objection))

    report = project.review("--force")

    assert report["status"] == "passed"
    assert "own test" in only_finding(report)[1]["why"]


def test_a_defect_that_was_there_before_is_only_suggested(project, model):
    project.commit(BASE | {"shop/cart.py": BUGGY_CART})
    project.stage({"shop/cart.py": BUGGY_CART + "\n\ndef tax(amount):\n    return amount // 5\n"})
    model.finds(finding())

    section, found = only_finding(project.review("--force"))

    assert (section, found["proof"], found["blocking"]) == ("suggested", "fixed", False)


@pytest.mark.parametrize(
    ("body", "section", "proof"),
    [
        ("assert cart.shipping(5000) == 0", "completed", "covered"),
        ("assert cart.subtotal([]) == 0", "flagged", "inconclusive"),
    ],
)
def test_a_coverage_test_must_fail_without_the_change(shop, model, body, section, proof):
    model.finds(with_test(body, kind="coverage", edits=[]))
    report = shop.review()
    assert report["status"] == "passed"
    assert (only_finding(report)[0], only_finding(report)[1]["proof"]) == (section, proof)


@pytest.mark.parametrize(
    ("fail_on", "proposed", "status"),
    [
        ("high", finding(test=""), "blocked"),
        ("high", finding(test="", severity="medium"), "passed"),
        ("high", finding(kind="risk"), "passed"),
        ("never", finding(), "passed"),
    ],
)
def test_fail_on(shop, model, fail_on, proposed, status):
    model.finds(proposed)
    assert shop.review("--fail-on", fail_on)["status"] == status


def test_risks_are_flagged_and_design_is_suggested(shop, model):
    claims = [
        {"claim": "Unknown codes are worth nothing", "path": "shop/cart.py", "quote": "COUPONS.get(code"},
        {"claim": "Invented praise", "path": "shop/cart.py", "quote": "validate(code)"},
    ]
    model.finds(finding(kind="risk"), finding(kind="design"), confirmed=claims, suggestions=["Use an enum."])

    report = shop.review()

    assert [found["kind"] for found in report["flagged"]] == ["risk"]
    assert [found["title"] for found in report["suggested"]][1:] == ["Use an enum."]
    assert [claim["claim"] for claim in report["confirmed"] if claim["path"]] == [claims[0]["claim"]]


def test_an_id_survives_rewording_and_moved_lines(shop, model):
    model.finds(finding(test=""))
    first = only_finding(shop.review())[1]
    shop.stage({"shop/cart.py": BUGGY_CART.replace("SHIPPING = 490\n", "SHIPPING = 490\nTAX = 19\n")})
    model.finds(finding(test="", title="Other words", quote=f"    {FAULTY_LINE}"))
    second = only_finding(shop.review())[1]
    assert (second["id"], second["line"]) == (first["id"], first["line"] + 1)


def test_fixes_that_work_alone_but_not_together_do_not_share_the_patch(shop, model):
    rival = with_test(
        f"assert {CALL} == 200",
        quote="def goods(items, code=None):",
        edits=[edit(FAULTY_LINE, "return abs(subtotal(items) - discount(code))")],
    )
    model.finds(finding(), rival)

    report = shop.review()

    assert (len(report["completed"]), len(report["flagged"])) == (1, 1)
    assert shop.shell("git", "apply", "--cached", report["artifacts"]["patch"]).code == 0
    assert FIXED_LINE in shop.git("show", ":shop/cart.py")


def test_two_fixes_in_one_file_make_one_patch_and_two_tests(shop, model):
    shop.stage({"shop/cart.py": BUGGY_CART.replace("amount >= FREE", "amount > FREE")})
    boundary = with_test(
        "assert cart.shipping(5000) == 0",
        quote="if amount > FREE_SHIPPING_FROM:",
        basis="Shipping is free from FREE_SHIPPING_FROM on.",
        edits=[edit("amount > FREE", "amount >= FREE")],
    )
    model.finds(finding(), boundary)

    report = shop.review()

    assert [found["test_path"] for found in report["completed"]] == [
        "tests/test_coupon.py",
        "tests/test_coupon_2.py",
    ]
    assert shop.shell("git", "apply", report["artifacts"]["patch"]).code == 0
    assert shop.read("shop/cart.py") == BUGGY_CART.replace(FAULTY_LINE, FIXED_LINE)


def test_a_broken_test_goes_back_once_with_its_real_output(shop, model):
    broken = with_test(f"assert {CALL} == expected")
    model.scripts["findings"] = [{"findings": [broken]}, {"findings": [finding()]}]

    report = shop.review()

    assert (report["completed"][0]["proof"], report["usage"]["calls"]) == ("fixed", 3)
    assert "name 'expected' is not defined" in model.prompts()[-1]
    assert shop.review()["usage"]["calls"] == 0


def test_a_second_broken_test_does_not_go_back_again(shop, model):
    model.scripts["findings"] = [{"findings": [with_test(f"assert {name}")]} for name in "abc"]
    assert shop.review()["usage"]["calls"] == 3


def test_a_refuted_premise_goes_back_to_the_right_brain_once(shop, model):
    model.scripts["questions"] = [
        {"questions": [{"text": text}]} for text in ("Floats?", "May coupons stack?")
    ]
    model.finds(with_test("assert unknown"), refuted_premise="Prices are integers throughout.")

    report = shop.review()

    assert len(model.prompts("questions")) == 2
    assert "Prices are integers throughout." in model.prompts("questions")[1]
    assert "May coupons stack?" in [found["title"] for found in report["flagged"]]


@pytest.mark.parametrize(("changes", "section"), [({}, "completed"), ({"test": ""}, "dismissed")])
def test_a_finding_may_quote_a_removed_guard_if_its_test_fails(project, model, changes, section):
    project.commit(BASE | {"shop/cart.py": BUGGY_CART.replace(FAULTY_LINE, FIXED_LINE)})
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding(quote=FIXED_LINE, **changes))
    assert [found["line"] for found in project.review("--force")[section]] == [32]


def test_a_wrong_constant_can_be_proven_without_a_call(shop, model):
    wrong = {"quote": "SHIPPING = 490", "basis": "Shipping costs 390", "edits": [edit("= 490", "= 390")]}
    model.finds(with_test("assert cart.SHIPPING == 390", **wrong))
    assert shop.review("--request", "Shipping costs 390 cents")["completed"]


@pytest.mark.parametrize("path", ["./shop/cart.py:31", "cart.py"])
def test_a_loosely_written_path_still_leads_to_its_file(shop, model, path):
    model.finds(finding(path=path, edits=[finding()["edits"][0] | {"path": path}]))
    assert [(found["path"], found["proof"]) for found in shop.review()["completed"]] == [
        ("shop/cart.py", "fixed")
    ]
