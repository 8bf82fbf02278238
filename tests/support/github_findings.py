"""Findings for the Action's tests. Most need no test run, which keeps those tests quick."""

from tests.support.shop import finding

SHIPPING_LINE = "if amount >= FREE_SHIPPING_FROM:"


def unproven(**changes):
    """It blocks under `--fail-on high`."""
    return finding(edits=[], test="", test_path="") | changes


def risk(**changes):
    return unproven(kind="risk", title="Shipping is charged on an empty cart", quote=SHIPPING_LINE) | changes
