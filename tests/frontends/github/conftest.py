import pytest

from tests.support import shop
from tests.support.github_runner import Runner
from tests.support.github_server import GitHub


@pytest.fixture
def github(project):
    server = GitHub(project)
    yield server
    server.stop()
    assert server.violations == []


@pytest.fixture
def runner(project, github):
    """The shop is on main, without its tests, which every review would run."""
    project.commit({path: text for path, text in shop.BASE.items() if not path.startswith("tests/")})
    return Runner(project, github)


@pytest.fixture
def pull(runner):
    """The runner, once the buggy change is pushed."""
    runner.push({"shop/cart.py": shop.BUGGY_CART})
    return runner
