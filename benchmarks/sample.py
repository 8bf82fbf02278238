"""The small project that the cost benchmarks review, and two changes to it."""

PATH = "shop/cart.py"

BEFORE = '''\
"""A shopping cart. Prices are whole cents."""

from collections.abc import Sequence

Line = tuple[int, int]


def subtotal(lines: Sequence[Line]) -> int:
    # Each line is a price and a quantitiy.
    return sum(price * count for price, count in lines)


def item_count(lines: Sequence[Line]) -> int:
    return sum(count for _, count in lines)


def is_empty(lines: Sequence[Line]) -> bool:
    return item_count(lines) == 0


def as_text(cents: int) -> str:
    whole, part = divmod(cents, 100)
    return f"{whole}.{part:02d}"
'''

TYPO_MENDED = BEFORE.replace("quantitiy", "quantity")

THIRTY_LINES_ADDED = (
    BEFORE
    + '''

COUPONS = {"WELCOME": 500, "LOYAL": 1000}
FREE_SHIPPING_FROM = 5000
SHIPPING = 490


def discount(code: str | None) -> int:
    """What a coupon is worth; nothing for an unknown one."""
    if code is None:
        return 0
    return COUPONS.get(code.strip().upper(), 0)


def shipping(amount: int) -> int:
    if amount >= FREE_SHIPPING_FROM:
        return 0
    return SHIPPING


def goods(lines: Sequence[Line], code: str | None = None) -> int:
    """A coupon never makes the price negative."""
    return subtotal(lines) - discount(code)


def total(lines: Sequence[Line], code: str | None = None) -> int:
    if is_empty(lines):
        return 0
    amount = goods(lines, code)
    return amount + shipping(amount)
'''
)

BASE = {"shop/__init__.py": "", PATH: BEFORE}
