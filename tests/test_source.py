"""Rules of the code that no linter holds."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.pure


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, as on Debian 12, that mismatches or never ends. Write `(?>(?:...)*)`."""
    sources = list(Path(__file__).parents[1].glob("dual_brain_gate/**/*.py"))
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    assert sources
    assert [path.name for path in sources if possessive.search(path.read_text())] == []
