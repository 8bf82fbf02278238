import pytest

from dual_brain_gate.domain import paths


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
