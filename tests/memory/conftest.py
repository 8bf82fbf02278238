import pytest

from dual_brain_gate.git.repository import Repository
from tests.support import shop as shop_files


@pytest.fixture
def repo(project):
    return Repository(project.root, project.env)


@pytest.fixture
def notes(project, model):
    """A staged change with no test runner, so that a review costs little."""
    project.commit({"README.md": "A shop.\n"})
    project.stage({"billing/coupons.sql": shop_files.BUGGY_CART})
    return project
