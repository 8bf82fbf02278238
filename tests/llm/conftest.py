import pytest

from tests.llm.helpers import source
from tests.support.model import ModelServer


@pytest.fixture
def change(project):
    """A staged change that needs a review, in a language for which no check or test runs."""
    project.stage({"sums.rb": source(12)})
    return project


@pytest.fixture
def other_server():
    started = ModelServer()
    yield started
    started.stop()
