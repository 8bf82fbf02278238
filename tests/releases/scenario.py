"""The repository in which a release stored its files. Stored ids depend on every byte here."""

FIXED_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2026-01-01T12:00:00Z") | {"TZ": "UTC"}
CART = '''\
"""Prices are whole cents."""


def subtotal(items):
    return sum(price * count for price, count in items)
'''
BASE = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "tests/test_cart.py": "from shop.cart import subtotal\n\n\ndef test_sum():\n"
    "    assert subtotal([(2, 3)]) == 6\n",
}
FAULTY_LINE = "return subtotal(items) - discount(code)"
FIXED_LINE = "return max(0, subtotal(items) - discount(code))"
CHANGE = {
    "shop/cart.py": f'''{CART}

COUPONS = {{"WELCOME": 500}}
SHIPPING = 490
FREE_FROM = 5000
MAX_ITEMS = 99


def discount(code):
    if code is None:
        return 0
    return COUPONS.get(code.upper(), 0)


def goods(items, code=None):
    """A coupon never makes the price negative."""
    {FAULTY_LINE}


def total(items, code=None):
    amount = goods(items, code)
    return amount + SHIPPING
''',
    "shop/client.py": """\
def load_v2_signing_key(cfg):
    return cfg["name"]


def connect(cfg):
    api_key = load_v2_signing_key(cfg)
    return api_key


def reconnect(cfg):
    api_key = load_v2_signing_key(cfg)
    attempts = cfg["attempts"] + 1
    return api_key, attempts
""",
    "shop/legacy.py": "def report():\n    return missing_helper()\n",
    "shop/sample.py": 'SAMPLE = "ghp_' + 'a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"\n',
    "web/api.js": "export function load(url) {\n"
    '  return fetch(url, {\n    credentials: "same-origin",\n  });\n}\n',
}
DEFECT = {
    "kind": "correctness",
    "severity": "high",
    "pattern": "missing-lower-bound",
    "title": "A coupon worth more than the cart makes the price negative",
    "path": "shop/cart.py",
    "quote": FAULTY_LINE,
    "basis": "A coupon never makes the price negative.",
    "edits": [{"path": "shop/cart.py", "old": FAULTY_LINE, "new": FIXED_LINE}],
    "test_path": "tests/test_coupon.py",
    "test": "from shop.cart import goods\n\n\ndef test_large():\n"
    '    assert goods([(300, 1)], "WELCOME") == 0\n',
}


def remark(title, path, quote, pattern=""):
    pattern = pattern or title.lower().replace(" ", "-")
    return {"kind": "risk", "title": title, "path": path, "quote": quote, "pattern": pattern}


REJECTED = [
    remark("Plain line", "shop/cart.py", "return amount + SHIPPING"),
    remark("Masked call", "shop/client.py", "api_key = load_v2_signing_key(cfg)\n    return api_key"),
    remark("Masked option", "web/api.js", 'credentials: "same-origin",'),
    remark("Beside a masked line", "shop/client.py", 'attempts = cfg["attempts"] + 1'),
]
SILENCED = [
    remark(f"Magic {line}", "shop/cart.py", line, "magic-number")
    for line in ("SHIPPING = 490", "FREE_FROM = 5000", "MAX_ITEMS = 99")
]
ACCEPTED = [
    remark(f"Unchecked input {number}", "shop/cart.py", line, "unchecked-input")
    for number, line in enumerate(("if code is None:", "code.upper()", "amount = goods(items, code)"))
]


def build(project):
    project.env |= FIXED_DATES
    project.commit(BASE)
    project.stage(CHANGE)
