"""The gate's main promise, through a real `git commit`."""

import pytest

from tests.support.shop import FAULTY_LINE, FIXED_CART, FIXED_LINE, PROVING_TEST, finding

pytestmark = pytest.mark.with_pytest


def test_a_proven_bug_stops_the_commit_and_apply_lets_the_next_one_through(shop, model):
    shop.write({".git/hooks/pre-commit": "#!/bin/sh\nexec dual-brain-gate run --hook\n"})
    (shop.root / ".git/hooks/pre-commit").chmod(0o755)
    model.finds(finding())
    before = shop.git("rev-parse", "HEAD")

    stopped = shop.shell("git", "commit", "-m", "Add coupons")

    assert stopped.code == 1
    assert shop.git("rev-parse", "HEAD") == before
    assert stopped.err.startswith("error[")
    for expected in ("COMPLETED", FAULTY_LINE, "-200 == 0", FIXED_LINE):
        assert expected in stopped.err
    assert len(model.requests) == 3

    assert shop.gate("apply").code == 0
    passed = shop.shell("git", "commit", "-m", "Add coupons")

    assert passed.code == 0
    assert len(model.requests) == 3
    assert shop.git("show", "HEAD:shop/cart.py") == FIXED_CART.strip()
    assert shop.git("show", "HEAD:tests/test_coupon.py") == PROVING_TEST.strip()
    assert shop.git("status", "--porcelain") == ""
    assert list(shop.tmp.iterdir()) == []
