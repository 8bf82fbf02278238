"""The project's own interpreter runs the snapshot's code, however the project is installed."""

import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.project import project_python
from tests.support.shop import BASE, BUGGY_CART, FIXED_CART, finding
from tests.support.toolchains import require

UNITTEST = """\
import unittest
from shop.cart import goods

class CouponTest(unittest.TestCase):
"""
FAILING = 'self.assertEqual(goods([(300, 1)], "WELCOME"), 0)'


def make_venv(folder, *importable, python=sys.executable):
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (site_packages,) = folder.glob("lib/*/site-packages")
    (site_packages / "editable.pth").write_text("".join(f"{path}\n" for path in importable))
    return site_packages


def test_unittest_is_used_where_pytest_is_absent(shop, model):
    make_venv(shop.root / ".venv")
    model.finds(finding(test=UNITTEST + f"    def test_it(self): {FAILING}\n"))

    assert [found["proof"] for found in shop.review("--depth", "quick")["completed"]] == ["fixed"]
    assert "unittest.TestCase" in model.prompts()[0]


def test_unittest_tells_each_kind_of_result(shop):
    make_venv(shop.root / ".venv")
    outcomes = {
        f"with self.subTest(): {FAILING}": "assertion",
        "self.assertEqual(goods([]), 0)": "passed",
        "goods([]); self.skipTest('later')": "skipped",
        "goods(items)": "broken",
    }
    test = UNITTEST + "".join(f"    def test_{n}(self):\n        {body}\n" for n, body in enumerate(outcomes))

    with shop.tests_of("shop/cart.py") as tests:
        results = tests.run("tests/test_coupon.py", test).results
        fixed = tests.run("tests/test_coupon.py", test, {"shop/cart.py": FIXED_CART}).results

    assert [result.outcome for result in results] == list(outcomes.values())
    assert [(result.outcome, result.ran_project) for result in fixed[:2]] == [("passed", True)] * 2


# With the sandbox off the working tree can be read, so that is where each layout could leak.
@pytest.mark.parametrize(
    ("source", "sandbox"),
    [("src/", "off"), ("lib/", "off"), ("", "off"), ("lib/", "auto"), ("lib/", "landlock")],
)
def test_an_editable_install_does_not_leak_the_working_tree(project, source, sandbox):
    if sandbox == "landlock" and sys.platform != "linux":
        pytest.skip("Landlock is Linux's")
    files = {name.replace("shop/", f"{source}shop/"): text for name, text in BASE.items()}
    cart = f"{source}shop/cart.py"
    project.commit(files)
    project.stage({cart: BUGGY_CART})
    project.write({cart: FIXED_CART})
    packages = next(project_python().parent.glob("lib/*/site-packages"))
    site_packages = make_venv(project.home / "env", project.root / source, packages)
    (site_packages / "pytest").symlink_to(packages / "pytest")

    with project.tests_of(cart, python=str(project.home / "env/bin/python"), sandbox=sandbox) as tests:
        [staged] = tests.run("tests/test_coupon.py", finding()["test"]).results
        [fixed] = tests.run("tests/test_coupon.py", finding()["test"], {cart: FIXED_CART}).results
        assert "imports as `shop.cart`" in tests.runner.advice(cart)

    assert (staged.outcome, staged.ran_project, fixed.outcome) == ("assertion", True, "passed")


def test_a_version_file_that_git_ignores_reaches_the_snapshot(project, model):
    project.commit(BASE | {".gitignore": "_version.py\n", "shop/__init__.py": "from . import _version\n"})
    project.write({"shop/_version.py": "version = '1'\n"})
    project.stage({"shop/cart.py": BUGGY_CART})
    model.finds(finding())
    assert project.review()["completed"]


def test_an_interpreter_that_the_change_brings_is_never_started(shop, model):
    marker = shop.home / "started"
    shop.write({".venv/bin/python": f"#!/bin/sh\ntouch {marker}\n"})
    (shop.root / ".venv/bin/python").chmod(0o755)
    shop.git("add", ".venv")
    model.finds(finding())

    assert shop.review()["completed"]
    assert not marker.exists()


def test_a_missing_interpreter_is_reported_with_its_remedy(shop, model):
    shop.configure("python: envs/gone/bin/python")
    model.finds(finding())
    result = shop.gate("run")
    assert result.code == 3
    assert "--python PATH" in result.text
    assert "1 could not be tried" in result.out.splitlines()[-1]


@pytest.mark.skipif(not Path("/usr/lib/python3/dist-packages").is_dir(), reason="needs Debian's Python")
def test_a_venv_of_debians_python_has_its_packages(shop):
    (make_venv(shop.root / ".venv", python="/usr/bin/python3") / "weblib.py").write_text("get = 1\n")
    shop.stage({"shop/web.py": "from weblib import fetch\n"})

    [found] = shop.review("--force")["flagged"]

    assert (found["title"], found["blocking"]) == ("The installed `weblib` has no `fetch`", True)


NEWER = """
type Pair[T] = tuple[T, T]

def label[T](row: dict[str, T], sep=f"{"\\t"}") -> str:
    return f"{row["name"]}"
"""


@pytest.fixture
def newer(project):
    make_venv(project.root / ".venv", python=require("python/bin/python3"))
    project.commit({"rows.py": NEWER})
    return project


@pytest.mark.parametrize(
    ("edit", "pattern", "definition"),
    [(("return f", "return (f"), "syntax-error", ""), (("(row:", "(line:"), "undefined-name", "label")],
)
def test_syntax_that_only_the_projects_python_knows_turns_off_no_block(newer, edit, pattern, definition):
    newer.stage({"rows.py": NEWER.replace(*edit)})

    [found] = newer.review()["flagged"]

    assert (found["pattern"], found["definition"], found["blocking"]) == (pattern, definition, True)


def test_triage_reads_syntax_that_only_the_projects_python_knows(newer):
    newer.stage({"rows.py": NEWER.replace("tuple[T, T]", "tuple[\n    T,\n    T,\n]")})
    assert newer.gate("triage", "--format", "json").json["decision"]["rule"] == "formatting"


def test_the_projects_python_vets_a_fix(newer, model):
    newer.stage({"rows.py": NEWER + "\ndef half(n):\n    return n // 3\n"})
    test = (
        "import unittest, rows\nclass T(unittest.TestCase):\n    def test(self): assert rows.half(6) == 3\n"
    )
    edits = [{"path": "rows.py", "old": "n // 3", "new": "(n // 2"}]
    model.finds(finding(path="rows.py", quote="return n // 3", test=test, edits=edits))

    [found] = newer.review("--force", "--depth", "quick")["flagged"]

    assert "rows.py does not parse: line 7" in found["trial"]["note"]


def test_a_module_that_stops_importing_blocks_though_its_test_is_edited(project):
    test = "import rates\n\ndef test_usual():\n    assert rates.USUAL\n"
    project.commit({"rates.py": "USUAL = 19\n", "test_rates.py": test})
    project.stage(
        {"rates.py": "USUAL = int('19%')\n", "test_rates.py": test + "    assert rates.USUAL > 1\n"}
    )

    [found] = project.review("--force")["flagged"]

    assert (found["pattern"], found["blocking"]) == ("regression", True)


RATES = '''\
"""
>>> USUAL
19
"""
USUAL = 19

def test_connection(host): ...

def gross(net):
    """
    >>> gross(100)
    119
    """
    return net + net * 19 // 100
'''
FAULTY = RATES.replace("net + net", "net - net")
OPTION = {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}


def test_a_doctest_that_the_change_breaks_blocks_and_one_that_it_edits_does_not(project):
    project.commit(OPTION | {"rates.py": RATES})
    project.stage({"rates.py": FAULTY.replace(">>> USUAL\n19", ">>> USUAL\n20")})

    report = project.review("--force")

    found = {each["pattern"]: each for each in report["flagged"]}
    assert [(each["title"], each["line"]) for each in found.values() if each["blocking"]] == [
        ("rates.gross passed before this change and now fails", 9)
    ]
    assert (set(found), report["notes"][1:]) == ({"regression", "failing-new-test"}, [])


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_doctests_run_in_modules_and_pages(project, runner):
    if runner == "unittest":
        venv.create(project.root / ".venv", symlinks=True)
    page = ">>> from rates import gross\n>>> gross(200)\n238\n"
    command = "test:\n\tpytest --doctest-modules --doctest-glob='*.md'\n"
    project.stage({"Makefile": command, "rates.py": FAULTY, "guide.md": page})

    with project.tests_of("rates.py") as tests:
        results = [each for file in tests.runner.related(["rates.py"]) for each in tests.run(file).results]

    assert [(each.path, each.definition, each.outcome) for each in results] == [
        ("rates.py", "", "passed"),
        ("rates.py", "gross", "assertion"),
        ("guide.md", "", "assertion"),
    ]


@pytest.mark.parametrize(
    ("config", "related"),
    [
        ("# pytest --doctest-modules", []),
        ("commands = python -m unittest discover -s checks -p '*_checks.py'", ["checks/tax_checks.py"]),
        ("python_files = *_checks.py", ["checks/tax_checks.py"]),
    ],
)
def test_the_project_says_which_files_hold_tests(project, config, related):
    project.stage({"tox.ini": config, "rates.py": RATES, "checks/tax_checks.py": "import rates\n"})
    with project.tests_of("rates.py") as tests:
        assert tests.runner.related(["rates.py"]) == related
