"""Opt-in: set REAL_MODEL_URL (an OpenAI-compatible server) and REAL_MODEL_NAME."""

import os

import pytest

from tests.support.shop import FIXED_CART


@pytest.mark.skipif(not os.environ.get("REAL_MODEL_URL"), reason="REAL_MODEL_URL names no real model")
def test_a_real_model_is_asked_and_does_not_block_a_sound_change(shop):
    shop.stage({"shop/cart.py": FIXED_CART})
    server = (
        "--base-url",
        os.environ["REAL_MODEL_URL"],
        "--model",
        os.environ.get("REAL_MODEL_NAME", "model"),
    )

    report = shop.review(*server, "--depth", "quick", "--deadline", "280")

    # A small model may fail to finish its reply, which must be said and not passed off as a review.
    assert report["status"] == ("not_reviewed" if report["failures"] else "passed")
    assert report["usage"]["input_tokens"] > 0 or "cut off" in report["failures"][0]
