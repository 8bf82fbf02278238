import pytest

from dual_brain_gate.domain import paths
from dual_brain_gate.languages import is_test

pytestmark = pytest.mark.pure

TESTS = """
    tests/helpers.py test/helpers.py test.py shop/tests.py shop/test/test_cart.py shop/conftest.py
    cart_test.go
    src/test/java/Cart.java core/test/cart.js cart.spec.ts cart.test.mjs spec/factories/cart.rb CartTest.java
"""
NOT_TESTS = """
    django/test/client.py src/werkzeug/test.py management/commands/test.py cmd/test.go openapi.spec.yaml
    api.test.json spec/openapi.yaml contest.py latest/cart.py Latest.java
"""


def test_what_counts_as_a_test():
    assert [path for path in TESTS.split() if not is_test(path)] == []
    assert [path for path in NOT_TESTS.split() if is_test(path)] == []


@pytest.mark.parametrize(
    ("patterns", "fitting", "others"),
    [
        ("shelf/v[12].py", "shelf/v1.py shelf/v2.py", "shelf/v3.py old/shelf/v1.py"),
        ("app/[id]/", "app/[id]/page.tsx", "app/[slug]/page.tsx"),
        ("app/ !app/[id].tsx", "app/a.tsx", "app/[id].tsx"),
        (r"app/\[id\].tsx", "app/[id].tsx", "app/i.tsx"),
        ("./data *.csv", "data/a.py a/b.csv", "a/data/b.py"),
        ("docs/**/*.py", "docs/a.py docs/a/b/c.py", "a/docs/b.py"),
    ],
)
def test_patterns(patterns, fitting, others):
    listed = f"{fitting} {others}".split()
    assert [path for path in listed if paths.matches(path, patterns.split())] == fitting.split()
