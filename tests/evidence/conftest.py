import pytest


@pytest.fixture
def check(project):
    """Commits a base, stages a change, and reviews it with the static checks alone."""

    def review(base, change, *options):
        project.configure("test_budget: 0\n")
        project.commit(base)
        project.stage(change)
        return project.review("--force", *options)

    return review
