"""The project's own interpreter runs the snapshot's code, however the project is installed."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.shop import BASE, BUGGY_CART, FIXED_CART, finding

UNITTEST = """\
import unittest
from shop.cart import goods

class CouponTest(unittest.TestCase):
    def test_large_coupon(self):
        {}
"""


def make_venv(folder, *importable):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (site_packages,) = folder.glob("lib/*/site-packages")
    (site_packages / "editable.pth").write_text("".join(f"{path}\n" for path in importable))
    return site_packages


@pytest.mark.parametrize(
    ("body", "proof"),
    [
        ('self.assertEqual(goods([(300, 1)], "WELCOME"), 0)', "fixed"),
        ('with self.subTest(): self.assertEqual(goods([(300, 1)], "WELCOME"), 0)', "fixed"),
        ("self.assertEqual(goods([]), 0)", "refuted"),
        ("goods([]); self.skipTest('later')", "inconclusive"),
        ("goods(items)", "inconclusive"),
    ],
)
def test_unittest_is_used_where_pytest_is_absent(shop, model, body, proof):
    make_venv(shop.root / ".venv")
    model.finds(finding(test=UNITTEST.format(body)))

    report = shop.review("--depth", "quick")

    assert [found["proof"] for name in ("completed", "flagged", "dismissed") for found in report[name]] == [
        proof
    ]
    assert "unittest.TestCase" in model.prompts()[0]


# With the sandbox off the working tree can be read, so that is where each layout could leak.
@pytest.mark.parametrize(
    ("source", "sandbox"),
    [("src/", "off"), ("lib/", "off"), ("", "off"), ("lib/", "auto"), ("lib/", "landlock")],
)
def test_an_editable_install_does_not_leak_the_working_tree(project, model, source, sandbox):
    if sandbox == "landlock" and sys.platform != "linux":
        pytest.skip("Landlock is Linux's")
    files = {name.replace("shop/", f"{source}shop/"): text for name, text in BASE.items()}
    cart = f"{source}shop/cart.py"
    project.commit(files)
    project.stage({cart: BUGGY_CART})
    project.write({cart: FIXED_CART})
    site_packages = make_venv(project.home / "env", project.root / source, sysconfig.get_path("purelib"))
    (site_packages / "pytest").symlink_to(Path(pytest.__file__).parent)
    proposed = finding(path=cart)
    proposed["edits"][0]["path"] = cart
    model.finds(proposed)

    report = project.review("--python", project.home / "env/bin/python", env={"DUAL_BRAIN_SANDBOX": sandbox})

    assert [found["proof"] for found in report["completed"]] == ["fixed"]
    assert "imports as `shop.cart`" in model.prompts("findings")[0]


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
    assert result.code == 0
    assert "--python PATH" in result.text
    assert "1 could not be tried" in result.out.splitlines()[-1]
