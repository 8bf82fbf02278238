"""Opt-in: set REAL_MODEL_URL (an OpenAI-compatible server) and REAL_MODEL_NAME."""

import os

import pytest

from tests.support.shop import FIXED_CART


@pytest.mark.skipif(not os.environ.get("REAL_MODEL_URL"), reason="REAL_MODEL_URL names no real model")
def test_a_real_model_is_asked_and_does_not_block_a_sound_change(shop):
    shop.stage({"shop/cart.py": FIXED_CART})
    name, url = os.environ.get("REAL_MODEL_NAME", "model"), os.environ["REAL_MODEL_URL"]
    shop.configure_user(f"reviewers: {{model: '{name}', base_url: '{url}', max_output_tokens: 500}}")

    report = shop.review("--depth", "quick", "--deadline", "280")

    assert report["usage"]["output_tokens"] > 0, report["failures"]
    # A small model may ramble past the limit, which must be said and not passed off as a review.
    assert report["status"] == ("not_reviewed" if report["failures"] else "passed")
