import pytest

from dual_brain_gate.git.repository import Repository
from tests.support import shop as shop_files
from tests.support.in_process import InProcess


@pytest.fixture
def project(tmp_path):
    return InProcess(tmp_path, with_pytest=False)


@pytest.fixture
def shop(shop):
    shop.configure_user("test_budget: 0\n")  # its own tests play no part here
    return shop


@pytest.fixture
def repo(project):
    return Repository(project.root, project.env)


@pytest.fixture
def notes(project, model):
    """A staged change with no test runner, so that a review costs little."""
    project.commit({"README.md": "A shop.\n"})
    project.stage({"billing/coupons.sql": shop_files.BUGGY_CART})
    return project
