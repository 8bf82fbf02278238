"""A bug fix: do its tests catch the bug, and does the same construct stand elsewhere?"""

import pytest

from tests.support.shop import BASE, BUGGY_CART, FIXED_CART, PROVING_TEST

FIX = ("--force", "--request", "Fix the negative price")
WEAK_TEST = PROVING_TEST.replace("(300, 1)", "(500, 1)")


@pytest.fixture
def fix(project):
    def review(test, options=FIX, cart=FIXED_CART):
        project.commit(BASE | {"shop/cart.py": BUGGY_CART})
        project.stage({"shop/cart.py": cart, "tests/test_coupon.py": test})
        report = project.review(*options)
        return [each for each in report["confirmed"] if "without the fix" in each["claim"]], report

    return review


@pytest.mark.with_pytest
def test_a_test_that_fails_without_the_fix_is_confirmed(fix):
    (confirmed,), report = fix(PROVING_TEST)

    assert "test_coupon_larger_than_the_cart" in confirmed["evidence"]
    assert "-200 == 0" in confirmed["evidence"]
    assert report["flagged"] == []


def test_a_test_that_passes_either_way_is_flagged(fix):
    confirmed, report = fix(WEAK_TEST)

    (finding,) = report["flagged"]
    assert (finding["path"], finding["line"], finding["blocking"]) == ("tests/test_coupon.py", 7, False)
    assert "also pass without the fix" in finding["title"]
    assert confirmed == []


def test_a_test_that_merely_does_not_load_without_the_fix_shows_nothing(fix):
    test = WEAK_TEST.replace("import goods", "import FLOOR, goods")

    confirmed, report = fix(test, cart=FIXED_CART + "FLOOR = 0\n")

    assert (confirmed, report["flagged"]) == ([], [])
    assert any("does not run without the fix" in note for note in report["notes"])


def test_other_changes_may_add_tests_for_old_behaviour(fix):
    confirmed, report = fix(WEAK_TEST, ["--force"])

    assert (confirmed, report["flagged"]) == ([], [])


SAME_BUG = {
    "a.py": (
        "def f(items, n):\n    return len(items) <= n\n",
        "def f(items, n):\n    return len(items) < n\n",
        [
            "def g(rows, o):",
            "    if len(rows.all) <= o.limit: pass",
            "    len(rows) < o",
            "    # len(a) <= b",
        ],
    ),
    "b.py": (
        "def f(a):\n    return total(a) - rebate(a)\n",
        "def f(a):\n    return max(0, total(a) - rebate(a))\n",
        ["x = max(0, total(y) - rebate(y))", "x = total(y) - rebate(y)", "x = total(y) - rebate(z)"],
    ),
    "c.py": (
        "def f():\n    return http.get('/a').body\n",
        "def f():\n    return http.get('/a', timeout=5).body\n",
        ["client.get('/b', timeout=5)", "client.get('/b')"],
    ),
    "d.js": (
        "function f(s) {\n  return parseInt(s)\n}\n",
        "function f(s) {\n  return parseInt(s, 10)\n}\n",
        ["let a = parseInt(b, 10)", "let c = 1 + parseInt(d.e)", "let f = 'parseInt(g)'"],
    ),
    "e.go": (
        "package p\n\nfunc f(s []int, i int) bool {\n\treturn i <= len(s)\n}\n",
        "package p\n\nfunc f(s []int, i int) bool {\n\treturn i < len(s)\n}\n",
        ["package p", "var a = b <= len(c)", "var d = e < len(f)"],
    ),
}


@pytest.mark.parametrize("path", SAME_BUG)
def test_the_same_construct_elsewhere_is_handed_to_the_left_brain(check, model, path):
    before, after, other = SAME_BUG[path]

    check({path: before, f"other_{path}": "\n".join(other) + "\n"}, {path: after}, *FIX)

    (lead,) = (line for line in model.prompts("findings")[0].split("\n") if "may have the same bug" in line)
    assert lead.startswith(f"- other_{path}:2")
    assert lead.endswith(other[1].strip())
