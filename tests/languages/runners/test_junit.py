"""Which of the project's files a frame of a stack trace names."""

from xml.sax.saxutils import escape

import pytest

from dual_brain_gate.languages.runners import junit

pytestmark = pytest.mark.pure

SOURCES = [
    "a/src/shop/Cart.java",
    "a/src/old/Cart.java",
    "a/src/shop/Objects.java",
    "a/util.py",
    "a/b/util.py",
]
TREE = junit.Tree("/lab/tree", "a", SOURCES, ["a/test/CartTest.java"])


@pytest.mark.parametrize(
    ("frame", "file"),
    [
        ("at old.Cart.total(Cart.java:7)", "a/src/old/Cart.java"),
        ("at app//shop.Cart$Line.<init>(Cart.java:7)", "a/src/shop/Cart.java"),
        ("at java.base/java.util.Objects.requireNonNull(Objects.java:7)", ""),
        ("at org.other.Cart.total(Cart.java:7)", ""),
        ('File "/usr/lib/python3/a/util.py", line 7', ""),
        ('File "/lab/tree/a/b/util.py", line 7', "a/b/util.py"),
        ("at total (file:///lab/tree/a/b/util.py:7:1)", "a/b/util.py"),
        ("./util.py:7: in total", "a/util.py"),
        ("Cart.java:7", ""),
    ],
)
def test_a_frame_is_the_projects_only_if_its_whole_path_fits(frame, file):
    report = (
        f'<testsuite><testcase classname="CartTest"><error>{escape(frame)}</error></testcase></testsuite>'
    )

    [result] = junit.read_report(report.encode(), TREE.tests, TREE)

    assert (result.raised_in, result.outcome) == (file, "crash" if file else "broken")
