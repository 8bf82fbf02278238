import pytest

from tests.llm.helpers import source
from tests.support import shop as shop_files
from tests.support.model import ModelServer
from tests.support.project import Project


@pytest.fixture
def project(tmp_path, request):
    """An empty repository. Its Python has only unittest, which starts in a quarter of pytest's time."""
    return Project(tmp_path, with_pytest=bool(request.node.get_closest_marker("with_pytest")))


@pytest.fixture
def server():
    """A scripted model that no project is told of."""
    started = ModelServer()
    yield started
    started.stop()


@pytest.fixture
def model(server, project):
    """A scripted model, named as the project's reviewer."""
    project.env |= server.env
    return server


@pytest.fixture
def shop(project):
    """The shop, with its buggy change staged."""
    project.commit(shop_files.BASE)
    project.stage({"shop/cart.py": shop_files.BUGGY_CART})
    return project


@pytest.fixture
def no_related_tests(project):
    """Saves a third of a proof's time where they do not matter."""
    project.configure_user("test_budget: 0")


@pytest.fixture
def check(project):
    """Commits a base, stages a change, and reviews it with the static checks alone."""

    def review(base, change, *options):
        project.configure("test_budget: 0\n")
        project.commit(base)
        project.stage(change)
        return project.review("--force", *options)

    return review


@pytest.fixture
def change(project):
    """A staged change that needs a review, in a language for which no check or test runs."""
    project.stage({"sums.pl": source(12)})
    return project


@pytest.fixture
def other_server():
    started = ModelServer()
    yield started
    started.stop()
