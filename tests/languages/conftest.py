from contextlib import closing, contextmanager

import pytest

from dual_brain_gate import config
from dual_brain_gate.domain.codebase import Selection
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.workspace import Workspace
from tests.support.in_process import InProcess


class Tests:
    """One runner on the staged change, in the real sandbox. A whole review starts it six times or more."""

    def __init__(self, workspace, source):
        self._workspace = workspace
        self.runner = workspace.bench.runner_for(source)

    def run(self, path, text=None, edited=()):
        """With `text`, as a reviewer's test."""
        files = dict(edited) | ({path: text} if text else {})
        overlay = {name: content.encode() for name, content in files.items()}
        selection = Selection((path,), traced=bool(text))
        return self._workspace.bench.run(self.runner, selection, self._workspace.change.new_tree, overlay)

    def run_files(self, *paths):
        return self._workspace.bench.run(self.runner, Selection(paths), self._workspace.change.new_tree)


class WithRunner(InProcess):
    @contextmanager
    def tests_of(self, source, **flags):
        with self._environment():
            repo = Repository(self.root)
            settings, _ = config.load(repo, flags)
            with closing(Workspace(repo, changes.staged(repo), settings, Deadline(600))) as workspace:
                yield Tests(workspace, source)


@pytest.fixture
def project(tmp_path):
    return WithRunner(tmp_path)
