import pytest

from tests.support.in_process import InProcess


@pytest.fixture
def project(tmp_path):
    return InProcess(tmp_path)


@pytest.fixture
def decide(project):
    """Commits one set of files, stages another, and gives what `triage` decides."""

    def run(before, after, **options):
        if before:
            project.commit(before)
        if after:
            project.stage(after)
        return project.triage(**options)

    return run


@pytest.fixture
def rules(decide):
    """For a table of `path: (old, new)`, each file's own rule. One run serves the whole table."""

    def run(table):
        before = {path: old for path, (old, _) in table.items() if old is not None}
        decision = decide(before, {path: new for path, (_, new) in table.items()})
        return {file["path"]: file["rule"] for file in decision["files"]}

    return run
