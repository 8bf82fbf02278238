import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.domain.findings import Edit
from dual_brain_gate.git import diff, trees
from dual_brain_gate.git.edits import edited_files
from dual_brain_gate.git.repository import Repository
from tests.support.shop import (
    BASE,
    BUGGY_CART,
    CART_TEST,
    FAULTY_LINE,
    FIXED_CART,
    PROVING_TEST,
    edit,
    finding,
)


@pytest.fixture
def reviewed(shop, model, no_related_tests):
    model.finds(finding())
    assert shop.review("--depth", "quick")["completed"]
    return shop


def test_it_stages_exactly_its_edits_and_keeps_unstaged_work(reviewed):
    reviewed.write({"shop/cart.py": BUGGY_CART + "DRAFT = 1\n", "notes.txt": "mine\n"})

    assert reviewed.gate("apply", cwd=reviewed.root / "shop").code == 0

    assert reviewed.git("show", ":shop/cart.py") == FIXED_CART.strip()
    assert reviewed.read("shop/cart.py") == FIXED_CART + "DRAFT = 1\n"
    status = reviewed.git("status", "--porcelain").split("\n")
    assert status == ["MM shop/cart.py", "A  tests/test_coupon.py", "?? notes.txt"]
    before = reviewed.state()
    assert "applied already" in reviewed.gate("apply").out
    assert reviewed.state() == before


def unstaged_edit_of_the_line(project):
    project.write({"shop/cart.py": BUGGY_CART.replace(FAULTY_LINE, "return 0")})


def file_where_the_test_goes(project):
    project.write({"tests/test_coupon.py": "# mine\n"})


def symlinked_folder(project):
    (project.root / "tests").rename(project.home / "tests")
    (project.root / "tests").symlink_to(project.home / "tests")


def locked_index(project):
    project.write({".git/index.lock": ""})


@pytest.mark.parametrize(
    "obstacle", [unstaged_edit_of_the_line, file_where_the_test_goes, symlinked_folder, locked_index]
)
def test_it_is_all_or_nothing(reviewed, obstacle):
    obstacle(reviewed)
    before = reviewed.state()

    result = reviewed.gate("apply")

    assert result.code == 2
    assert "Nothing was applied" in result.err
    assert reviewed.state() == before
    assert not (reviewed.home / "tests/test_coupon.py").exists()


def test_it_refuses_a_stored_path_that_leaves_the_working_tree(reviewed):
    (stored,) = reviewed.root.glob(".git/dual-brain/runs/*/report.json")
    report = json.loads(stored.read_text())
    for path in ("../escape.py", ".git/hooks/pre-commit", "/tmp/escape.py", "shop/../../escape.py"):
        report["completed"][0]["test_path"] = path
        stored.write_text(json.dumps(report))

        assert reviewed.gate("apply").code == 2, path
        assert not (reviewed.root / path).exists()


def test_a_test_is_added_to_the_file_that_it_names_and_a_commit_may_leave_it_behind(shop, model):
    model.finds(finding(test_path="tests/test_cart.py"))
    shop.review()
    shop.gate("apply")

    lines = shop.read("tests/test_cart.py").splitlines()
    assert {*CART_TEST.splitlines(), PROVING_TEST.splitlines()[-1]} <= set(lines)
    assert "_2" not in shop.git("status", "--short")
    shop.git("restore", "--staged", "tests/test_cart.py")
    report = shop.review()
    assert (report["status"], report["usage"]["calls"]) == ("passed", 0)


def test_a_test_that_would_break_its_neighbours_gets_a_file_of_its_own(shop, model):
    harmful = f"{PROVING_TEST}\nglobals().update(subtotal=None)\n"
    model.finds(finding(test_path="tests/test_cart.py", test=harmful))
    shop.review()
    shop.gate("apply")
    assert (shop.read("tests/test_cart.py"), shop.read("tests/test_cart_2.py")) == (CART_TEST, harmful)


@pytest.mark.slow
@pytest.mark.with_pytest
def test_a_slow_file_gets_the_test_too(project, model, no_related_tests):
    slow = CART_TEST + "\n\ndef test_slow():\n    __import__('time').sleep(600)\n"
    project.commit(BASE | {"tests/test_cart.py": slow})
    project.stage({"shop/cart.py": BUGGY_CART})
    project.configure("test_timeout: 12")
    model.finds(finding(test_path="tests/test_cart.py"))
    assert project.review()["completed"][0]["test_home"] == "tests/test_cart.py"


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_line_endings_and_modes_are_kept(shop, model, autocrlf):
    shop.git("config", "core.autocrlf", autocrlf)
    (shop.root / "shop/cart.py").chmod(0o755)
    shop.stage({"shop/cart.py": BUGGY_CART.replace("\n", "\r\n").encode()})
    two_lines = "price = subtotal(items) - discount(code)\n    return max(0, price)"
    model.finds(finding(edits=[edit(FAULTY_LINE, two_lines)]))
    assert shop.shell("git", "apply", "--cached", "--check", shop.review()["artifacts"]["patch"]).code == 0

    assert shop.gate("apply").code == 0

    expected = BUGGY_CART.replace(FAULTY_LINE, two_lines).replace("\n", "\r\n")
    assert (shop.root / "shop/cart.py").read_bytes() == expected.encode()
    assert shop.git("diff") == ""
    assert shop.git("ls-files", "-s", "shop/cart.py").startswith("100755")


def test_old_text_that_stands_twice_means_the_place_of_the_finding(shop, model):
    twin = f"\n\ndef refund(items, code):\n    {FAULTY_LINE}\n"
    shop.stage({"shop/cart.py": BUGGY_CART + twin})
    model.finds(finding())
    shop.review()
    assert shop.gate("apply").code == 0
    assert shop.read("shop/cart.py") == FIXED_CART + twin


def test_after_a_worktree_review_nothing_is_staged(shop, model):
    shop.git("reset", "-q")
    model.finds(finding())
    shop.review("--worktree")
    assert shop.gate("apply").code == 0
    assert (shop.read("shop/cart.py"), shop.git("diff", "--cached")) == (FIXED_CART, "")
    assert shop.review("--worktree")["usage"]["calls"] == 0


def test_it_says_what_to_do_when_there_is_nothing_to_apply(shop):
    assert "no report yet" in shop.gate("apply").err
    shop.review()
    assert "no COMPLETED finding" in shop.gate("apply").err
    assert "shows the ids" in shop.gate("apply", "ffffffff").err


def test_every_patch_applies_and_gives_the_intended_bytes(project):
    repo = Repository(project.root, project.env)
    empty = trees.empty_tree(repo)
    line = st.text(alphabet="ab -+@\\\t\x0c\u00e9\u2028", max_size=4)
    lines = st.lists(line, max_size=5)

    @settings(derandomize=True, deadline=None, database=None, max_examples=40)
    @given(
        lines,
        lines,
        lines,
        lines,
        st.sampled_from(["\n", "\r\n"]),
        st.booleans(),
        st.sampled_from(["a.py", 'x b/"\u00e9.py']),
    )
    def check(head, old, new, tail, newline, ends_in_newline, path):
        old, new = ["OLD", *old], ["NEW", *new]
        before, after = (
            (newline.join(["top", *head, *middle, *tail]) + newline * ends_in_newline).encode()
            for middle in (old, new)
        )
        tree = trees.edited_tree(repo, empty, {path: before})
        files = edited_files(repo, tree, [Edit(path, "\n".join(old), "\n".join(new))])
        patch = diff.patch_between(repo, tree, trees.edited_tree(repo, tree, files))
        project.write({path: before})
        subprocess.run(
            ["git", "apply", "--whitespace=nowarn"],
            input=patch,
            cwd=project.root,
            env=project.env,
            check=True,
        )
        assert (project.root / path).read_bytes() == after

    check()


def test_a_rejected_finding_is_left_out(reviewed):
    (found,) = reviewed.gate("report", "--format", "json").json["completed"]
    reviewed.gate("reject", found["id"], "--why", "credit is paid out")
    assert reviewed.gate("apply").code == 2
    assert reviewed.read("shop/cart.py") == BUGGY_CART


def test_a_fix_that_is_only_in_the_working_tree_gets_staged(reviewed):
    reviewed.write({"shop/cart.py": FIXED_CART, "tests/test_coupon.py": PROVING_TEST})
    assert reviewed.gate("apply").code == 0
    assert reviewed.git("status", "--porcelain").split("\n") == ["M  shop/cart.py", "A  tests/test_coupon.py"]
