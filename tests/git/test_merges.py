"""Concluding a merge that had a conflict."""

import pytest

from tests.support.shop import BASE, CART, CART_TEST

OURS = CART.replace("price * count", "count * price")
THEIRS = CART.replace("price * count", "max(0, price) * count")
THEIR_TEST = CART_TEST.replace("(100, 1)", "(100, 1), (-5, 1)")


@pytest.fixture
def conflict(project, request):
    project.git("config", "merge.conflictStyle", getattr(request, "param", "merge"))
    project.commit(BASE)
    project.git("switch", "-qc", "side")
    sample = "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n"
    project.commit({"shop/cart.py": THEIRS, "tests/test_refund.py": THEIR_TEST, "sample.c": sample})
    project.git("switch", "-q", "main")
    project.commit({"shop/cart.py": OURS})
    assert project.shell("git", "merge", "side").code == 1
    return project


@pytest.mark.parametrize("conflict", ["merge", "diff3"], indirect=True)
def test_markers_that_are_left_in_block(conflict):
    conflict.git("add", "--all")

    report = conflict.review()

    assert report["status"] == "blocked"
    assert [file["path"] for file in report["decision"]["files"]] == ["shop/cart.py"]


@pytest.mark.slow
def test_a_resolution_is_held_to_the_tests_of_both_sides(conflict):
    def broken_tests(resolved):
        conflict.stage({"shop/cart.py": resolved})
        return {found["path"] for found in conflict.review("--force")["flagged"] if found["blocking"]}

    assert broken_tests(OURS) == {"tests/test_refund.py"}
    assert broken_tests(THEIRS.replace("* count", "+ count")) == {
        "tests/test_cart.py",
        "tests/test_refund.py",
    }
    assert broken_tests(THEIRS) == set()


@pytest.mark.parametrize("conflict", ["merge", "diff3"], indirect=True)
def test_the_reviewer_sees_both_sides(conflict, model, no_related_tests):
    conflict.stage({"shop/cart.py": CART})
    conflict.review("--force", "--depth", "quick")

    assert all(side in model.prompts()[0] for side in ("count * price", "max(0, price)"))
