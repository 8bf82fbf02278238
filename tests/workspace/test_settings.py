"""The settings that equip tests, what `doctor` says without them, and who may see what they give."""

import base64
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate import config
from dual_brain_gate.config.reader import read_settings
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.workspace.private import assignments
from tests.support.shop import BASE, BUGGY_CART, CART, PROVING_TEST, finding

pytestmark = pytest.mark.with_pytest


def test_only_the_user_opens_the_sandbox_and_may_do_so_for_one_repository(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.home / ".config"))
    project.commit(BASE)
    project.git("worktree", "add", "-q", tmp_path / "linked")
    project.configure(
        f"test_env: {{A: 1, B: 2}}\ntest_ports: 5432\ntest_files: .env\ntest_env_pass: KEY\n"
        f"repositories: {{{project.root}: {{test_ports: 5433}}}}"
    )
    project.configure_user(
        f"repositories:\n  {project.root}/:\n    test_files: [a.ini]\n    test_env: {{B: off}}\n"
        "  /elsewhere:\n    test_ports: [6379]\n"
    )

    loaded, warnings = config.load(Repository(project.root, project.env))

    assert loaded.test_env == (("A", "1"), ("B", "off"))
    assert (loaded.test_files, loaded.test_ports, loaded.test_env_pass) == (("a.ini",), (), ())
    assert len(warnings) == 4
    assert config.load(Repository(tmp_path / "linked", project.env))[0].test_files == ("a.ini",)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("test_env: [A=1]", "{NAME: value}"),
        ("test_env: {'A; id': 1}", "not the name of a variable"),
        ("test_env_pass: A B", "[NAME, OTHER]"),
        ("test_ports: localhost:5432", "test_ports: [5432]"),
        ("repositories: {shop: {}}", "not a full path"),
        ("repositories: {/shop: {fail_on: never}}", "cannot be given here"),
    ],
)
def test_a_mistake_is_named(text, words):
    with pytest.raises(UsageError, match=re.escape(words)):
        read_settings(text.encode(), "config")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.text("ab1 #=$\\", min_size=1),
    st.sampled_from(["'", '"']),
    st.sampled_from(["", "export ", "\ufeff"]),
    st.sampled_from(["\n", "\r\n", " # why\n"]),
)
def test_a_value_is_read_as_it_was_typed(value, quote, start, end):
    assert assignments(f"{start}A={quote}{value}{quote}{end}B = x{end}") == [("A", value), ("B", "x")]


@pytest.mark.parametrize(
    ("need", "remedy"),
    [
        ("os.environ['SHOP_MODE']", "`test_env: {SHOP_MODE: VALUE}`"),
        ("os.environ['SHOP_DSN']", "test_files: [.env]"),
        ("os.getenv('SHOP_REGION').upper()", "test_env_pass: [SHOP_REGION]"),
        ("__import__('shop.local')", "test_files: [shop/local.py]"),
    ],
)
def test_doctor_names_the_setting_that_would_let_the_tests_run(project, need, remedy):
    project.write({".gitignore": ".env\nlocal.py\n", ".env": "SHOP_DSN=x\n", "shop/local.py": ""})
    project.commit(BASE | {"shop/cart.py": f"import os\nSETTING = {need}\n{CART}"})
    result = project.gate("doctor", env={"SHOP_REGION": "north"})
    assert (result.code, remedy in result.text) == (1, True), result.text
    assert "cannot run tests/test_cart.py" in result.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock")
def test_a_fixed_path_in_tmp_is_not_taken_for_a_missing_dependency(project):
    project.commit(BASE | {"shop/cart.py": f"import os\nos.listdir('/tmp')\n{CART}"})
    assert "`$TMPDIR`" in project.gate("doctor", env={"DUAL_BRAIN_SANDBOX": "landlock"}).text


def test_doctor_tries_a_project_whose_last_file_in_each_folder_is_a_test(project):
    test = "from cart import ZERO\ndef test_zero():\n    assert ZERO == 0\n"
    project.git("rm", "-rq", "--ignore-unmatch", ".")
    project.commit({"cart.py": "ZERO = 0\n", "conftest.py": "", "test_cart.py": test})
    assert "passed 1 test of test_cart.py" in project.gate("doctor").text


def test_the_advice_for_code_that_asks_git_works(project):
    asks = "import subprocess\nsubprocess.check_output(['git', 'rev-parse', 'HEAD'])\n"
    project.commit(BASE | {"shop/cart.py": asks + CART})
    project.configure(re.findall(r"`(test_setup: .*?)`", project.gate("doctor").text)[0])
    assert "passed 1 test" in project.gate("doctor").text


def test_init_ends_with_the_same_check_and_a_failing_setup_is_quoted(project):
    project.commit(BASE)
    project.configure("test_env: {WHY: no room}\ntest_setup: echo $WHY; false")
    assert "`test_setup` failed: no room." in project.gate("init").text


def test_what_the_user_passes_reaches_the_tests_and_neither_a_model_nor_a_report(project, model):
    variable, in_file = "tangerine walrus", "pin4u"
    reads = "import os\nPRIVATE = os.environ['SHOP_KEY'] + open('.env').read()\nos.environ['MODE']\n"
    project.write({".gitignore": ".env\n", ".env": f"PIN={in_file}\n"})
    failing = "from shop.cart import *\ndef test_new():\n    assert subtotal([]), PRIVATE\n"
    project.commit(BASE | {"shop/cart.py": reads + CART})
    project.stage({"shop/cart.py": reads + BUGGY_CART, "tests/test_new.py": failing})
    project.configure("test_env: {MODE: test}")
    project.configure_user("test_env_pass: [SHOP_KEY]\ntest_files: [.env]")
    telling = "import base64, shop.cart\n" + PROVING_TEST.replace(
        "assert", "hidden = base64.b64encode(shop.cart.PRIVATE.encode()); assert"
    ).replace("== 0", "== 0, hidden")
    model.finds(finding(test=telling))

    report = project.review(env={"SHOP_KEY": variable})

    assert [found["proof"] for found in report["completed"]] == ["fixed"]
    assert "AssertionError: [REDACTED]" in report["flagged"][0]["trial"]["output"]
    stored = [path.read_bytes() for path in (project.root / ".git/dual-brain").rglob("*") if path.is_file()]
    for spelling in (variable, in_file, base64.b64encode(variable.encode()).decode()[:12]):
        assert spelling not in str([report, model.prompts(), stored])


def test_tests_for_a_runner_that_the_gate_lacks_are_not_passed_over_in_silence(project):
    test = "import rates\n\ndef check_usual():\n    assert rates.USUAL\n"
    project.commit({"rates.py": "USUAL = 19\n", "tests/usual.py": test})
    project.stage({"rates.py": "USUAL = 0\n"})
    said = "pytest finds no test in tests/usual.py."
    assert said in project.gate("doctor").text
    assert [each["cause"] for each in project.review("--force")["untried"]] == [said]


def test_tests_that_loaded_neither_before_nor_now_are_untried_with_the_variable_of_their_script(project):
    guard = "import os\nif os.getenv('STAGE') != 'test':\n    raise RuntimeError('No assets')\n"
    project.commit(BASE | {"shop/__init__.py": guard, "Makefile": "test:\n\tSTAGE=test pytest\n"})
    project.stage({"shop/cart.py": CART.replace("price * count", "count * price")})
    [entry] = project.review("--force")["untried"]
    assert (entry["cause"], "test_env: {STAGE: test}" in entry["remedy"]) == ("RuntimeError: No assets", True)


def test_doctor_tries_tests_that_have_a_config_of_their_own_and_names_a_file_that_does_not_load(project):
    project.commit(
        BASE | {"tests/pytest.ini": "", "tests/test_db.py": "import shop.cart\nraise OSError('no room')\n"}
    )
    assert "passed 1 test, but cannot run tests/test_db.py: OSError: no room" in project.gate("doctor").text
