"""The gate as users get it: through the pre-commit framework or a wheel."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.install.conftest import TOKEN
from tests.support.project import BIN, Project
from tests.support.shop import BASE, BUGGY_CART, FIXED_CART, finding

CHECKOUT = Path(__file__).parents[3]
PACKAGED = ("dual_brain_gate", "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml")
# pip builds and installs the gate itself; its dependencies are borrowed, so that no test needs a network.
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_COMPILE": "0"}
BORROWED = {"PYTHONPATH": sysconfig.get_path("purelib")}


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """This checkout's files as a repository of their own."""
    copy = Project(tmp_path_factory.mktemp("upstream"))
    for name in PACKAGED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, copy.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, copy.root)
    copy.git("add", "--all")
    copy.git("commit", "-qm", "Release")
    return copy


def test_the_demo_runs_from_a_wheel(upstream, project):
    assert (
        upstream.shell(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", project.home).code
        == 0
    )
    (target,) = project.home.glob("*.whl")
    environment = project.home / "env"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    installed = project.shell(
        environment / "bin/python",
        "-m",
        "pip",
        "install",
        target,
        env=OFFLINE | BORROWED | {"PIP_IGNORE_INSTALLED": "1"},
    )
    assert installed.code == 0, installed.err

    result = project.shell(environment / "bin/dual-brain-gate", "demo", cwd=project.home, env=BORROWED)

    assert result.code == 0, result.err
    assert "shop/receipt.py" in result.out
    assert "cart.subtotal(items)" in result.out
    assert list(environment.glob("lib/*/site-packages/dual_brain_gate/finders/brains/prompts/left.md"))


def test_the_demo_has_a_verified_patch_that_lets_the_change_through(project):
    result = project.gate("demo", "--format", "json")
    assert (result.code, result.json["status"], result.json["usage"]["calls"]) == (0, "blocked", 0)
    assert [found["proof"] for found in result.json["completed"]] == ["fixed"]
    (folder,) = project.tmp.glob("dual-brain-demo-*")
    assert project.gate("init", cwd=folder).code == 0
    assert project.gate("apply", cwd=folder).code == 0
    assert project.review(cwd=folder)["status"] == "checked"


def test_the_demo_asks_the_model_that_is_named(project, model):
    assert project.gate("demo").code == 0
    assert "A coupon never pays for shipping" in model.prompts("findings")[0]


@pytest.mark.slow
def test_the_three_hooks_under_the_framework(upstream, project, model):
    def use(hook_id):
        revision = upstream.git("rev-parse", "HEAD")
        text = f"repos:\n- repo: {upstream.root}\n  rev: {revision}\n  hooks: [id: {hook_id}]\n"
        project.commit({".pre-commit-config.yaml": text})

    # The project's Python has pytest, and the hook's own environment does not come first.
    project.env |= OFFLINE | BORROWED | {"PIP_IGNORE_INSTALLED": "1"}
    project.commit(BASE)
    use("dual-brain-gate")
    stages = ("-t", "pre-commit", "-t", "commit-msg", "-t", "pre-push")
    assert project.shell(BIN / "pre-commit", "install", *stages).code == 0
    project.stage({"shop/cart.py": BUGGY_CART})
    project.write({"shop/cart.py": BUGGY_CART + "DRAFT = 1\n"})
    model.finds(finding())

    project.env["PATH"] = project.env["PATH"].replace(f"{BIN}:", "")
    stopped = project.shell("git", "commit", "-m", "Add coupons")
    assert (stopped.code, " .git/dual-brain-gate apply" in stopped.text.replace("`", " ")) == (1, True), (
        stopped.text
    )
    calls = len(model.requests)
    assert project.shell(".git/dual-brain-gate", "apply").code == 0
    assert project.shell("git", "commit", "-m", "Add coupons").code == 0
    assert (project.read("shop/cart.py"), len(model.requests)) == (FIXED_CART + "DRAFT = 1\n", calls)

    use("dual-brain-gate-commit-msg")
    project.stage({"README.md": "A shop\n"})
    assert "dual-brain-gate: skipped" in project.shell("git", "commit", "-m", "Add a README").text

    use("dual-brain-gate-pre-push")
    project.git("init", "-q", "--bare", project.home / "remote")
    project.git("remote", "add", "origin", project.home / "remote")
    project.git("push", "--no-verify", "origin", "main")
    project.commit(TOKEN)
    pushed = project.shell("git", "push", "origin", "main")
    assert (pushed.code, "notes.txt" in pushed.text) == (1, True)
