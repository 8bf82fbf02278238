"""A rename or a move that leaves callers behind gets a verified patch, with no model."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dual_brain_gate.git.edits import apply_edit
from dual_brain_gate.languages.python.references.completion import edits_between
from tests.support.shop import BASE, CART

RENAMED = CART.replace("subtotal", "net")
TAX = "def tax(amount):\n    return amount // 5\n"
CLASS = "class Cart:\n    def total(self, rate=1):\n        return rate\n"


def test_a_rename_is_completed_and_apply_lets_the_commit_through(project):
    caller = "from shop.cart import subtotal\n\n\ndef due(items):\n    return subtotal(items)\n"
    project.commit(BASE | {"shop/bill.py": caller})
    project.stage({"shop/cart.py": RENAMED})
    before = project.state()

    report = project.review("--force")

    assert project.state() == before
    (finding,) = report["completed"]
    assert (finding["path"], finding["proof"], finding["blocking"]) == ("shop/bill.py", "fixed", True)
    assert "renamed to `net`" in finding["title"]
    project.git("apply", "--check", report["artifacts"]["patch"])
    assert project.gate("apply").code == 0
    assert project.read("shop/bill.py") == caller.replace("subtotal", "net")
    after = project.review("--force")
    assert (after["status"], after["flagged"]) == ("checked", [])


MOVED = {"shop/cart.py": None, "shop/core/__init__.py": "", "shop/core/basket.py": CART}
CASES = {
    "rename": (
        {},
        {"shop/cart.py": RENAMED},
        {
            "from . import cart\né = 'é', cart.subtotal([])\n": "from . import cart\né = 'é', cart.net([])\n",
            "from . import cart\nf'{1} is {cart.subtotal([]):d}'\n": (
                "from . import cart\nf'{1} is {cart.net([]):d}'\n"
            ),
            "from .cart import subtotal\nf'a {subtotal([])}'\n": "from .cart import net\nf'a {net([])}'\n",
            "from .cart import subtotal as s\ns([])\n": "from .cart import net as s\ns([])\n",
            "from .cart import subtotal\nnet = subtotal([])\n": (
                "from .cart import net as subtotal\nnet = subtotal([])\n"
            ),
            "from .cart import subtotal\n": "from .cart import net as subtotal\n",
            "from .cart import subtotal\r\nsubtotal([])\r\nsubtotal([])\r\nx.subtotal\r\n": (
                "from .cart import net\r\nnet([])\r\nnet([])\r\nx.subtotal\r\n"
            ),
        },
    ),
    "moved module": (
        {},
        MOVED,
        {
            "from shop.cart import subtotal\n": "from shop.core.basket import subtotal\n",
            "from .cart import subtotal\n": "from .core.basket import subtotal\n",
            "from . import cart\ncart.subtotal([])\n": "from .core import basket\nbasket.subtotal([])\n",
            "import shop.cart\nshop.cart.subtotal([])\n": (
                "import shop.core.basket\nshop.core.basket.subtotal([])\n"
            ),
            "import shop.cart as c\n": "import shop.core.basket as c\n",
        },
    ),
    "moved function": (
        {"shop/cart.py": CART + TAX},
        {"shop/cart.py": CART, "shop/taxes.py": TAX},
        {
            "from shop.cart import subtotal, tax\n": (
                "from shop.cart import subtotal\nfrom shop.taxes import tax\n"
            )
        },
    ),
    "method": (
        {"shop/cart.py": CLASS},
        {"shop/cart.py": CLASS.replace("total", "due")},
        {"from .cart import Cart\nCart().total()\n": "from .cart import Cart\nCart().due()\n"},
    ),
    "parameter": (
        {"shop/cart.py": TAX},
        {"shop/cart.py": TAX.replace("amount", "cents")},
        {"from .cart import tax\ntax(amount=1)\n": "from .cart import tax\ntax(cents=1)\n"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_caller_is_rewritten(project, check, name):
    base, change, callers = CASES[name]
    files = {f"shop/user{number}.py": text.encode() for number, text in enumerate(callers)}

    report = check({"shop/__init__.py": "", "shop/cart.py": CART} | base | files, change)

    assert (len(report["completed"]), report["flagged"]) == (1, [])
    assert project.gate("apply").code == 0
    assert [(project.root / path).read_bytes().decode() for path in files] == list(callers.values())


def test_a_moved_file_has_its_own_relative_imports_mended(project, check):
    text = "from .taxes import tax\n" + CART
    base = {"shop/__init__.py": "", "shop/taxes.py": TAX, "shop/cart.py": text}

    check(base, MOVED | {"shop/core/basket.py": text})

    assert project.gate("apply").code == 0
    assert project.read("shop/core/basket.py") == "from ..taxes import tax\n" + CART


def test_a_name_that_is_imported_onward_keeps_its_old_spelling(project, check):
    users = {
        "shop/a.py": "from .cart import subtotal\nsubtotal([])\n",
        "shop/b.py": "from .a import subtotal\n",
    }

    check({"shop/__init__.py": "", "shop/cart.py": CART} | users, {"shop/cart.py": RENAMED})

    assert project.gate("apply").code == 0
    assert project.read("shop/a.py") == "from .cart import net as subtotal\nsubtotal([])\n"


@pytest.mark.parametrize(
    ("cart", "caller"),
    [
        (TAX, "from shop.cart import subtotal\n"),
        (RENAMED + RENAMED.replace("net", "gross"), "from shop.cart import subtotal\n"),
    ],
    ids=["another function", "two candidates"],
)
def test_no_patch_is_better_than_a_doubtful_one(check, cart, caller):
    report = check({"shop/__init__.py": "", "shop/cart.py": CART, "use.py": caller}, {"shop/cart.py": cart})

    assert (report["status"], report["completed"]) == ("blocked", [])


def test_a_secret_on_a_rewritten_line_is_neither_shown_nor_damaged(project, check):
    caller = "from shop.cart import subtotal\nsubtotal(dict(password='hunter2hunter2'))\n"

    report = check(
        {"shop/__init__.py": "", "shop/cart.py": CART, "use.py": caller}, {"shop/cart.py": RENAMED}
    )

    assert report["status"] == "blocked"
    assert "hunter2" not in str(report)
    assert project.gate("apply").code == 0
    assert project.read("use.py") == caller.replace("subtotal", "net")


def test_a_stale_name_behind_a_broken_import_is_mended_too(project, check):
    base = {
        "shop/__init__.py": "from .cart import subtotal as subtotal\n",
        "shop/cart.py": CART,
        "use.py": "import shop\nshop.cart.subtotal([])\n",
    }

    check(base, {"shop/cart.py": None, "shop/basket.py": CART})

    assert project.gate("apply").code == 0
    assert project.read("shop/__init__.py") == "from .basket import subtotal as subtotal\n"
    assert project.read("use.py") == "import shop\nshop.basket.subtotal([])\n"


def test_a_package_is_renamed(project, check):
    files = {"__init__.py": "", "cart.py": CART, "taxes.py": "from .cart import subtotal\n" + TAX}
    base = {f"shop/{name}": text for name, text in files.items()}
    user = "import shop.cart\nfrom shop import taxes\nshop.cart.subtotal([])\n"

    check(
        base | {"use.py": user}, dict.fromkeys(base) | {f"store/{name}": text for name, text in files.items()}
    )

    assert project.gate("apply").code == 0
    assert project.read("use.py") == user.replace("shop", "store")


LINES = st.lists(st.sampled_from(["a", "aa", "b", " a", ""]), min_size=1, max_size=12)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(LINES, LINES, st.sampled_from(["\n", "\r\n"]))
def test_edits_turn_the_text_into_the_wanted_one_however_its_lines_repeat(old, new, ending):
    before, after = (ending.join(["import x", *lines, ""]) for lines in (old, new))

    data = before.encode()
    for edit in edits_between("a.py", before, after):
        data = apply_edit(data, edit)

    assert data == after.encode()
