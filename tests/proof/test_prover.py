"""What a reviewer's test does and does not prove."""

import pytest

from tests.support.shop import BASE, BUGGY_CART, CART, FAULTY_LINE, FIXED_LINE, edit, finding

pytestmark = pytest.mark.usefixtures("no_related_tests")

IMPORTS = "import inspect, os, unittest\nfrom shop import cart\n\n"
CALL = 'cart.goods([(300, 1)], "WELCOME")'


def with_test(body, **changes):
    return finding(
        test=f"{IMPORTS}class It(unittest.TestCase):\n  def test_it(self):\n    {body}\n", **changes
    )


def only_finding(report):
    sections = ("completed", "flagged", "suggested", "dismissed")
    (entry,) = ((section, found) for section in sections for found in report[section])
    return entry


BAD_FINDINGS = {
    "invented quote": (finding(quote="return price - coupon", test=""), "dismissed", "not_run"),
    "invented file": (finding(path="shop/coupons.py", edits=[], test=""), "dismissed", "not_run"),
    "invented quote and broken test": (
        with_test("assert unknown", quote="invented()"),
        "dismissed",
        "inconclusive",
    ),
    "edit that changes nothing": (finding(edits=[edit(FAULTY_LINE, FAULTY_LINE)]), "flagged", "reproduced"),
    "edit of absent text": (finding(edits=[edit("return cost", FIXED_LINE)]), "flagged", "reproduced"),
    "edit that does not parse": (finding(edits=[edit(FAULTY_LINE, "return (")]), "flagged", "reproduced"),
    "test that passes anyway": (with_test(f"assert {CALL} < 300"), "dismissed", "refuted"),
    "NameError in the test": (with_test(f"assert {CALL} == expected"), "flagged", "inconclusive"),
    "wrong arguments in the test": (with_test("assert cart.goods() == 0"), "flagged", "inconclusive"),
    "wrong key in the test": (with_test(f"assert {{1: 0}}[{CALL}] == 0"), "flagged", "inconclusive"),
    "test that does not import": (finding(test="import shop.coupons\n"), "flagged", "inconclusive"),
    "test that skips": (with_test(f"{CALL}; import pytest; pytest.skip()"), "flagged", "inconclusive"),
    "test that exits early": (with_test(f"{CALL}; os._exit(0)"), "flagged", "inconclusive"),
    "test that ends the session": (
        with_test(f"{CALL}; import pytest; pytest.exit('', 0)"),
        "flagged",
        "inconclusive",
    ),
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


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[pytest.mark.with_pytest] * ("pytest" in str(row)))
        for case, row in BAD_FINDINGS.items()
    ],
)
def test_a_bad_finding_neither_blocks_nor_is_completed(shop, model, case):
    proposed, section, proof = BAD_FINDINGS[case]
    model.finds(proposed)
    shop.configure(f"test_budget: {20 if case == 'patch that breaks another test' else 0}")

    report = shop.review("--depth", "quick")

    assert report["status"] == "passed"
    assert report["artifacts"]["patch"] is None
    found_in, found = only_finding(report)
    assert (found_in, found["proof"], found["blocking"]) == (section, proof, False)


def test_a_test_that_trips_over_the_wrong_value_counts_if_the_fix_mends_it(shop, model):
    model.finds(with_test(f"assert {{0: 'free'}}[{CALL}] == 'free'"))
    assert shop.review()["completed"][0]["blocking"]


@pytest.mark.with_pytest
def test_a_shared_fixture_calls_the_project_for_each_of_its_tests(shop, model):
    fixture = f"import pytest\n@pytest.fixture(scope='module')\ndef price():\n    return {CALL}\n\n"
    tests = "def test_low(price):\n    assert price < 300\n\ndef test_floor(price):\n    assert price == 0\n"
    model.finds(finding(test=IMPORTS + fixture + tests))
    assert shop.review()["completed"][0]["blocking"]


def test_so_does_the_set_up_of_a_unittest_class(shop, model):
    set_up = f"  @classmethod\n  def setUpClass(cls):\n    cls.price = {CALL}\n"
    model.finds(with_test(f"assert self.price == 0\n{set_up}"))
    assert shop.review()["completed"][0]["blocking"]


def test_a_finding_with_a_test_is_tried_whatever_its_kind_or_fence(shop, model):
    model.finds(finding(kind="Vulnerability", test=f"```python\n{finding()['test']}```"))
    assert [(each["kind"], each["proof"]) for each in shop.review()["completed"]] == [("security", "fixed")]


def test_a_finding_of_a_made_up_kind_does_not_cost_the_others(shop, model):
    model.finds(finding(kind="Bug"), finding(kind="performance", test="", quote="SHIPPING = 490"))
    report = shop.review()
    assert (report["status"], [found["kind"] for found in report["flagged"]]) == ("blocked", ["risk"])


def test_a_flaky_test_is_inconclusive(shop, model):
    marker = "os.path.expanduser('~/ran')"
    model.finds(with_test(f"{CALL}; ran = os.path.exists({marker}); open({marker}, 'w'); assert ran"))
    assert "flaky" in only_finding(shop.review())[1]["trial"]["note"]


def test_an_endless_test_is_stopped(shop, model):
    shop.configure("test_timeout: 1")
    model.finds(with_test(f"while True: {CALL}"))
    report = shop.review()
    assert (report["status"], only_finding(report)[1]["proof"]) == ("passed", "inconclusive")


def test_a_proof_cut_short_by_the_deadline_is_not_a_pass(shop, model):
    model.finds(with_test(f"while True: {CALL}"))
    result = shop.gate("run", "--deadline", "4")
    assert result.code == 3
    assert "deadline of 4 s" in result.text


CRASHING = CART.replace("return sum(price * count for price, count in items)", "return items[0][0] * 2 + 100")
EMPTY_CART = {"quote": "return items[0][0]", "basis": "", "edits": []}


def test_a_crash_on_an_input_that_worked_blocks_without_a_fix(project, model):
    project.commit(BASE)
    project.stage({"shop/cart.py": CRASHING})
    model.finds(with_test("assert cart.subtotal([]) == 0", **EMPTY_CART))

    section, found = only_finding(project.review("--force"))

    assert (section, found["proof"], found["blocking"]) == ("flagged", "reproduced", True)


OWN_TEST = f"from shop import cart\n\n\ndef test_welcome():\n    assert {CALL} == -200\n"


@pytest.mark.with_pytest
def test_a_patch_may_correct_a_new_test_that_expects_the_fault(shop, model):
    shop.configure("test_budget: 20")
    shop.stage({"tests/test_welcome.py": OWN_TEST})
    corrected = finding(edits=[edit(FAULTY_LINE, FIXED_LINE), edit("-200", "0", "tests/test_welcome.py")])
    model.scripts["findings"] = [{"findings": [finding()]}, {"findings": [corrected]}]
    (found,) = shop.review()["completed"]
    assert "tests/test_welcome.py::test_welcome, which this change adds" in model.prompts("findings")[1]
    assert (found["blocking"], "corrects a new test in tests/test_welcome.py" in found["trial"]["note"]) == (
        True,
        True,
    )


def test_a_test_from_before_the_change_stays_untouchable_even_where_the_change_edits_it(project, model):
    project.commit(BASE)
    changed_test = BASE["tests/test_cart.py"].replace("600", "601")
    project.stage(
        {"shop/cart.py": CART.replace("items)\n", "items) + 1\n"), "tests/test_cart.py": changed_test}
    )
    edits = [edit(" + 1", ""), edit("601", "600", "tests/test_cart.py")]
    model.finds(with_test("assert cart.subtotal([(1, 1)]) == 1", quote="in items) + 1", edits=edits))
    section, found = only_finding(project.review("--force", "--depth", "quick"))
    assert (section, found["proof"], found["blocking"]) == ("flagged", "reproduced", True)
    assert "only a test that this change adds" in found["trial"]["note"]


def test_a_made_up_password_is_run_and_applied_as_written_but_never_shown(shop, model):
    password = "Zq8vLm2xW9kP4nRt"
    test = with_test(f'password = "{password}"\n    assert len(password) == 16 and {CALL} == 0')
    model.finds(test)
    report = shop.review("--out", shop.home / "out")
    assert report["completed"][0]["proof"] == "fixed"
    published = [path.read_text() for path in (shop.home / "out").rglob("*") if path.is_file()]
    assert password not in str([report, published, model.prompts()])

    shop.gate("apply")
    assert shop.read("tests/test_coupon.py") == test["test"]
    assert shop.review()["status"] == "passed"


def test_two_defects_on_one_line_are_two_findings_and_a_rejection_hides_only_its_own(shop, model):
    other = finding(title="Rounding loses a cent", pattern="rounding", test="", edits=[])
    model.finds(finding(test=""), other)
    first, second = (found["id"] for found in shop.review()["flagged"])
    assert second == f"{first}-2"

    shop.gate("reject", first, "--why", "credit is paid out")
    model.finds(other)
    assert [found["id"] for found in shop.review("--force", "--request", "Again")["flagged"]] == [second]


def test_a_wrong_quote_is_placed_by_the_edits_or_the_test(shop, model):
    model.finds(
        finding(quote="return price - coupon"),
        with_test(f"assert {CALL} >= 0", quote="?", edits=[], title="Below zero"),
    )
    report = shop.review("--depth", "quick")
    assert [(found["line"], found["blocking"]) for found in report["completed"]] == [(32, True)]
    assert [found["definition"] for found in report["flagged"]] == ["goods"]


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

    assert (report["completed"][0]["proof"], report["usage"]["calls"]) == ("fixed", 4)
    assert "name 'expected' is not defined" in model.prompts("findings")[-1]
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


@pytest.mark.slow
@pytest.mark.parametrize("path", ["./shop/cart.py:31", "cart.py", "`b/shop/cart.py`"])
def test_a_loosely_written_path_still_leads_to_its_file(shop, model, path):
    model.finds(finding(path=path, edits=[finding()["edits"][0] | {"path": path}]))
    assert [(found["path"], found["proof"]) for found in shop.review()["completed"]] == [
        ("shop/cart.py", "fixed")
    ]


def test_a_fix_is_proven_with_the_set_up_of_the_file_that_its_test_joins(project, model):
    home = (
        "import os, sys\nsys.path.insert(0, os.path.dirname(__file__) + '/../shop')\nimport cart\n\n"
        "def setUpModule():\n    cart.COUPONS['X'] = 900\n"
    )
    project.commit(BASE | {"tests/test_cart.py": home})
    project.stage({"shop/cart.py": BUGGY_CART})
    test = with_test("assert cart.goods([(300, 1)], 'X') == 0")["test"]
    alone = home.partition("def ")[0] + test.replace("from shop import cart", "")
    model.finds(finding(test=alone, test_path="tests/test_cart.py"))
    assert [found["proof"] for found in project.review()["completed"]] == ["fixed"]


@pytest.mark.with_pytest
def test_a_test_may_use_the_fixtures_of_the_file_that_it_joins(project, model):
    home = (
        "import pytest\nfrom shop import cart\n\nPRICE = 300\n\n\n@pytest.fixture\ndef items():\n"
        "    return [(PRICE, 1)]\n\n\ndef test_subtotal(items):\n    assert cart.subtotal(items) == 300\n"
    )
    test = 'def test_floor(items):\n    assert cart.goods(items, "WELCOME") == 0\n'
    project.commit(BASE | {"tests/test_cart.py": home})
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding(test=test, test_path="tests/test_cart.py"))

    report = project.review()

    assert [(found["proof"], found["blocking"]) for found in report["completed"]] == [("fixed", True)]
    assert project.gate("apply").code == 0
    assert project.git("show", ":tests/test_cart.py").strip() == f"{home}\n\n{test}".strip()
    assert project.review()["status"] == "passed"
