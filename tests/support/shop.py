"""A small project, a 30-line change to it with one bug, and what a good reviewer would say."""

CART = '''\
"""Prices are whole cents."""


def subtotal(items):
    return sum(price * count for price, count in items)
'''

CART_TEST = """\
import unittest

from shop.cart import subtotal


class CartTest(unittest.TestCase):
    def test_subtotal(self):
        assert subtotal([(250, 2), (100, 1)]) == 600
"""

BASE = {"shop/__init__.py": "", "shop/cart.py": CART, "tests/test_cart.py": CART_TEST}

BUGGY_CART = (
    CART
    + '''

COUPONS = {"WELCOME": 500, "LOYAL": 1000}
FREE_SHIPPING_FROM = 5000
SHIPPING = 490


def discount(code):
    """What a coupon is worth; nothing for an unknown one."""
    if code is None:
        return 0
    return COUPONS.get(code.strip().upper(), 0)


def shipping(amount):
    """Shipping is free from FREE_SHIPPING_FROM on."""
    if amount >= FREE_SHIPPING_FROM:
        return 0
    return SHIPPING


def goods(items, code=None):
    """The price of the goods after the coupon.

    A coupon never makes the price negative.
    """
    return subtotal(items) - discount(code)


def total(items, code=None):
    amount = goods(items, code)
    return amount + shipping(amount)
'''
)

FAULTY_LINE = "return subtotal(items) - discount(code)"
FIXED_LINE = "return max(0, subtotal(items) - discount(code))"
FIXED_CART = BUGGY_CART.replace(FAULTY_LINE, FIXED_LINE)

PROVING_TEST = """\
import unittest

from shop.cart import goods


class CouponTest(unittest.TestCase):
    def test_coupon_larger_than_the_cart(self):
        assert goods([(300, 1)], "WELCOME") == 0
"""


def edit(old, new, path="shop/cart.py"):
    return {"path": path, "old": old, "new": new}


def finding(**changes):
    return {
        "kind": "correctness",
        "severity": "high",
        "pattern": "missing-lower-bound",
        "title": "A coupon worth more than the cart makes the price negative",
        "detail": "With goods for 300 and WELCOME, goods() returns -200.",
        "path": "shop/cart.py",
        "quote": FAULTY_LINE,
        "basis": "A coupon never makes the price negative.",
        "edits": [edit(FAULTY_LINE, FIXED_LINE)],
        "test_path": "tests/test_coupon.py",
        "test": PROVING_TEST,
    } | changes
