"""The project's own tests, with no model named."""

import pytest

from tests.support.project import eventually, is_running
from tests.support.shop import BASE, BUGGY_CART, CART, CART_TEST, finding

BROKEN = {"shop/cart.py": CART.replace("price * count", "price + count")}
COLOURING = (
    "def pytest_assertrepr_compare(left, right):\n    return [f'\\x1b[91m{left}\\x1b[0m == {right}']\n"
)


@pytest.fixture(autouse=True)
def base(project):
    project.commit(BASE)


@pytest.mark.with_pytest
def test_a_regression_blocks_until_it_is_fixed_even_when_the_retry_is_small(project):
    project.commit({"conftest.py": COLOURING})
    project.stage(BROKEN)
    report = project.review("--force")
    (found,) = report["flagged"]
    assert (report["status"], found["path"], found["line"]) == ("blocked", "tests/test_cart.py", 7)
    assert "353 == 600" in found["trial"]["output"]

    assert project.review()["status"] == "blocked"

    project.stage({"shop/cart.py": CART.replace("price * count", "count * price")})
    assert project.review()["status"] == "skipped"


def test_a_test_that_no_longer_imports_is_a_regression(project):
    project.stage({"shop/cart.py": CART + "\nLIMIT = int('ten')\n"})
    assert project.review("--force")["status"] == "blocked"


@pytest.mark.with_pytest
def test_a_conftest_that_no_longer_loads_is_a_regression(project):
    project.commit({"tests/conftest.py": "import shop.cart\n"})
    project.stage({"shop/cart.py": CART + "\nLIMIT = int('ten')\n"})
    assert project.review("--force")["status"] == "blocked"


@pytest.mark.with_pytest
def test_tests_are_found_through_the_modules_that_import_the_change(project):
    project.commit(
        {
            "tests/test_cart.py": None,
            "shop/till.py": "from . import cart\n\ndef due(items):\n    return cart.subtotal(items)\n",
            "tests/test_paying.py": "from shop.till import due\ndef test_it(): assert due([(2, 3)]) == 6\n",
            "tests/test_unrelated.py": "def test_other():\n    raise SystemExit\n",
        }
    )
    project.stage(BROKEN)
    report = project.review("--force")
    assert [found["path"] for found in report["flagged"]] == ["tests/test_paying.py"]
    assert "unrelated" not in str(report)


@pytest.mark.with_pytest
def test_an_untouched_test_in_an_edited_file_still_counts(project):
    project.stage(
        BROKEN | {"tests/test_cart.py": CART_TEST + "\n\ndef test_empty():\n    assert subtotal([]) == 0\n"}
    )
    assert project.review("--force")["status"] == "blocked"


@pytest.mark.with_pytest
@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_cart.py": CART_TEST + "\n\ndef test_rounds():\n    assert subtotal([(1.5, 1)]) == 2\n"},
        {"tests/test_tax.py": "from shop.cart import tax\n\ndef test_tax():\n    assert tax(100) == 19\n"},
    ],
)
def test_a_red_test_first_commit_is_only_flagged(project, files):
    project.stage(files)
    report = project.review("--force")
    assert report["status"] == "checked"
    assert report["flagged"]


@pytest.mark.with_pytest
def test_an_edited_table_may_turn_an_untouched_test_red(project):
    test = """
        from shop.cart import subtotal
        CASES = [{}]

        def test_all():
            for items, expected in CASES:
                assert subtotal(items) == expected
    """
    project.commit({"tests/test_cart.py": test.format("([], 0)")})
    project.stage({"tests/test_cart.py": test.format("([], 0), ([(1.5, 1)], 2)")})
    assert project.review("--force")["status"] == "checked"


def test_a_deliberate_change_of_behaviour_passes(project):
    project.stage(BROKEN | {"tests/test_cart.py": CART_TEST.replace("600", "353")})
    report = project.review("--force")
    assert (report["status"], report["flagged"]) == ("checked", [])


@pytest.mark.with_pytest
@pytest.mark.parametrize(
    "body",
    [
        "assert subtotal([]) == 1",
        "path = Path.home() / 'runs'; path.open('a').write('x'); assert len(path.read_text()) % 3 == 2",
    ],
)
def test_a_flaky_or_already_failing_test_never_blocks(project, body):
    project.commit(
        {"tests/test_cart.py": f"from pathlib import Path\n{CART_TEST}\n\ndef test_odd():\n    {body}\n"}
    )
    project.stage({"shop/cart.py": CART + "\nLIMIT = 10\n"})
    report = project.review("--force")
    assert report["status"] == "checked"
    assert "test_odd" in report["notes"][0]


def test_a_dependency_that_is_not_installed_does_not_block(project):
    project.stage({"shop/cart.py": "import not_installed_yet\n" + CART})
    report = project.review("--force")
    assert report["status"] == "checked"
    assert "not_installed_yet" in report["untried"][0]["cause"]


@pytest.mark.with_pytest
def test_a_slow_test_that_names_no_changed_code_is_stopped_without_a_word(project, model):
    slow = "import time\n\ndef test_slow():\n    time.sleep(600)\n\n\n"
    project.commit({"tests/test_cart.py": slow + CART_TEST})
    project.stage(BROKEN)
    report = project.review("--force")
    assert (report["status"], report["untried"], report["notes"]) == ("blocked", [], [])


@pytest.mark.with_pytest
def test_the_left_brain_does_not_wait_for_tests_that_name_no_changed_code(project, model):
    slow = "import subprocess\n\ndef test_slow():\n    subprocess.run(['sleep', '617'])\n\n\n"
    project.commit({"tests/test_cart.py": slow + CART_TEST})
    project.configure("test_budget: 10")
    project.stage({"shop/cart.py": BUGGY_CART})
    overlapped = []

    def findings(request):
        overlapped.append(eventually(lambda: is_running("sleep", "617")))
        return {"findings": []}

    model.scripts["findings"] = [findings]
    report = project.review()
    assert (report["status"], overlapped) == ("passed", [True])
    assert "gave no result" in report["untried"][0]["cause"]


@pytest.mark.with_pytest
def test_where_no_test_names_the_changed_code_those_of_its_callers_are_waited_for(project):
    till = "from shop.cart import subtotal\n\ndef ring_up():\n    return subtotal([(2, 3)])\n"
    test = "from shop.till import ring_up\n\ndef test_till():\n    assert ring_up() == 6\n"
    project.commit({"tests/test_cart.py": None, "shop/till.py": till, "tests/test_till.py": test})
    project.configure("test_budget: 0")
    project.stage(BROKEN)
    assert project.review("--force")["untried"][0]["title"] == "the related tests in tests/test_till.py"


@pytest.mark.slow
@pytest.mark.with_pytest
def test_a_cut_among_the_tests_that_name_changed_code_is_reported(project):
    slow = "\n\ndef test_slow():\n    import time\n    time.sleep(600 + subtotal([]))\n"
    project.commit({"tests/test_cart.py": CART_TEST + slow})
    project.configure("test_budget: 2")
    project.stage(BROKEN)
    assert "test_budget" in project.review("--force")["untried"][0]["remedy"]


CLOCKED = """
    import time, pytest
    from shop.cart import subtotal

    @pytest.mark.parametrize("now", [time.time(), time.time() + 1])
    def test_at(now):
        assert subtotal([(2, 3)]) == 6
"""


@pytest.mark.with_pytest
def test_a_test_whose_id_changes_with_each_run_shows_a_regression(project):
    project.commit({"tests/test_cart.py": CLOCKED})
    project.stage(BROKEN)
    assert project.review("--force")["status"] == "blocked"


@pytest.mark.with_pytest
def test_a_test_whose_id_changes_with_each_run_does_not_spoil_a_right_fix(project, model):
    project.commit({"tests/test_clock.py": CLOCKED})
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding())
    assert project.review()["completed"][0]["proof"] == "fixed"


@pytest.mark.with_pytest
def test_the_projects_pytest_options_do_not_hide_results(project):
    project.commit({"pytest.ini": "[pytest]\naddopts = -x --a-plugin-that-is-absent\n"})
    project.stage(BROKEN)
    assert project.review("--force")["status"] == "blocked"


@pytest.mark.with_pytest
def test_a_changed_data_file_runs_the_tests_of_the_code_that_reads_it(project):
    reader = "import json\ndef rate():\n    return json.load(open('shop/rates.json'))['vat']\n"
    test = "from shop.tax import rate\ndef test_rate():\n    assert rate() == 19\n"
    project.commit({"shop/rates.json": '{"vat": 19}', "shop/tax.py": reader, "tests/test_tax.py": test})
    project.stage({"shop/rates.json": '{"tax": 19}'})
    assert project.review()["status"] == "blocked"


@pytest.mark.parametrize(
    ("need", "remedy"),
    [
        ("subprocess.check_output(['git', 'rev-parse', 'HEAD'])", "test_setup: git init"),
        ("os.environ['SHOP_REGION']", "test_env_pass: [SHOP_REGION]"),
        ("1\nsubtotal = subtotal if os.getenv('SHOP_REGION') else len", "test_env_pass: [SHOP_REGION]"),
        ("open('local.ini')", "test_files: [local.ini]"),
    ],
)
def test_needing_what_only_the_sandbox_lacks_is_no_regression(project, need, remedy):
    project.write({".gitignore": "local.ini\n", "local.ini": ""})
    project.stage({"shop/cart.py": f"import os, subprocess\n{CART}\nSETTING = {need}\n"})
    report = project.review("--force", env={"SHOP_REGION": "north"})
    assert report["status"] == "checked"
    assert remedy in report["untried"][0]["remedy"]


@pytest.mark.with_pytest
def test_a_new_red_row_in_a_table_of_cases_is_flagged(project):
    test = """
        import pytest
        from shop.cart import subtotal
        CASES = [{}]

        @pytest.mark.parametrize("expected", CASES)
        def test_empty(expected):
            assert subtotal([]) == expected
    """
    project.commit({"tests/test_cart.py": test.format("0")})
    project.stage({"tests/test_cart.py": test.format("0, None")})
    report = project.review("--force")
    assert (report["status"], [found["pattern"] for found in report["flagged"]]) == (
        "checked",
        ["failing-new-test"],
    )


@pytest.mark.with_pytest
def test_a_fixture_that_was_broken_before_is_not_laid_on_a_new_test(project):
    fixture = "import os, pytest\n@pytest.fixture\ndef till():\n    return os.gone\n"
    tests = "def test_old(till):\n    assert till\n"
    project.commit({"tests/conftest.py": fixture, "tests/test_till.py": tests})
    tests += "def test_new(till):\n    assert till\ndef test_typo():\n    assert ''.uper()\n"
    project.stage({"tests/test_till.py": tests})

    report = project.review("--force")

    red = [found["title"] for found in report["flagged"] if found["pattern"] == "failing-new-test"]
    assert red == ["test_typo, written or edited in this change, fails"]
    assert "test_till.py::test_new" in str(report["notes"])


@pytest.mark.with_pytest
def test_tests_are_found_by_the_names_that_pytest_is_told(project):
    config = "[pytest]\npython_files =\n    check_*.py\n"
    project.commit({"pytest.ini": config, "tests/test_cart.py": None, "checks/check_cart.py": CART_TEST})
    project.stage(BROKEN)
    assert [found["path"] for found in project.review("--force")["flagged"]] == ["checks/check_cart.py"]


def test_a_change_that_ends_the_test_process_is_a_regression(project):
    project.stage({"shop/cart.py": CART + "\nraise SystemExit(1)\n"})
    assert project.review("--force")["status"] == "blocked"


@pytest.mark.slow
def test_a_change_that_makes_the_tests_hang_is_flagged(project):
    project.configure("test_budget: 12")
    project.stage({"shop/cart.py": f"import time\n{CART}\ntime.sleep(600)\n"})
    (found,) = project.review("--force")["flagged"]
    assert ("hang" in found["title"], found["blocking"]) == (True, False)


@pytest.mark.slow
@pytest.mark.with_pytest
def test_a_rejection_excuses_those_failures_in_that_commit_alone(project):
    project.commit(
        {"tests/test_cart.py": CART_TEST + "\n\ndef test_empty():\n    assert subtotal([]) == 0\n"}
    )
    project.stage(BROKEN)
    project.gate(
        "reject", project.review("--force")["flagged"][0]["id"], "--why", "The next commit mends it."
    )
    assert project.review("--force")["status"] == "checked"

    project.stage({"shop/cart.py": BROKEN["shop/cart.py"].replace("return sum", "return 1 + sum")})
    assert project.review("--force")["status"] == "blocked"

    project.commit({"shop/cart.py": CART + "\nLIMIT = 1\n"})
    project.stage(BROKEN)
    assert project.review("--force")["status"] == "blocked"
