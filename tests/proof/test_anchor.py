"""A quote as models write it still leads to its line."""

from types import SimpleNamespace

import pytest

from dual_brain_gate.domain.change import Change
from dual_brain_gate.proof.anchor import find_quote
from tests.support.shop import BUGGY_CART, FAULTY_LINE

pytestmark = pytest.mark.pure

WORKSPACE = SimpleNamespace(text_of=lambda path: BUGGY_CART, change=Change("staged", "", "", ()))


@pytest.mark.parametrize(
    "quote",
    [
        f"`{FAULTY_LINE}`",
        f"```python\n{FAULTY_LINE}\n```",
        f"32+     {FAULTY_LINE}",
        f"{FAULTY_LINE}  # may be negative",
        f"{FAULTY_LINE}  // <- here",
        "return subtotal(...) - discount(...)",
        "return subtotal(items) - …",
        "return [REDACTED](items) - discount(code)",
        "return subtotal( items )-discount( code )",
    ],
)
def test_a_loose_quote_is_found(quote):
    assert find_quote(WORKSPACE, "cart.py", quote)[:2] == (32, 32)


def test_a_quote_may_leave_out_lines():
    assert find_quote(WORKSPACE, "cart.py", f"def goods(items, code=None):\n    ...\n    {FAULTY_LINE}")[
        :2
    ] == (27, 32)


@pytest.mark.parametrize(
    "quote", ["", "...", "# a remark", "return price - coupon", "a ... b", "(x) ... " * 200]
)
def test_an_invented_quote_is_not(quote):
    assert find_quote(WORKSPACE, "cart.py", quote) is None
