import pytest

from tests.support import shop as shop_files


@pytest.fixture
def notes(project, model):
    """A staged change with no test runner, so that a review costs little."""
    project.commit({"README.md": "A shop.\n"})
    project.stage({"billing/coupons.sql": shop_files.BUGGY_CART})
    return project
