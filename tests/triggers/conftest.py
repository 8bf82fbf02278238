import pytest


@pytest.fixture
def decide(project):
    """Commits one set of files, stages another, and gives what `triage` decides."""

    def run(before, after, *options):
        if before:
            project.commit(before)
        if after:
            project.stage(after)
        result = project.gate("triage", "--format", "json", *options)
        assert result.code == 0, result.err
        return result.json["decision"]

    return run


@pytest.fixture
def rules(decide):
    """For a table of `path: (old, new)`, each file's own rule. One run serves the whole table."""

    def run(table):
        before = {path: old for path, (old, _) in table.items() if old is not None}
        decision = decide(before, {path: new for path, (_, new) in table.items()})
        return {file["path"]: file["rule"] for file in decision["files"]}

    return run
