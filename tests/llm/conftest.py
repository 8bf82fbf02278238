import os
import tempfile
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.errors import ReviewerError
from dual_brain_gate.finders.brains.brief import build_prompt
from dual_brain_gate.finders.brains.conversation import Conversation
from dual_brain_gate.finders.brains.replies import Findings
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.llm import choose_panel
from tests.llm.helpers import source


class Reviewers:
    """Asks the project's reviewers in this process, as a run would, without the rest of a review."""

    def __init__(self, project, monkeypatch, cleanup):
        self.pauses = []  # noted, not waited
        self.conversation = None
        self._project, self._monkeypatch = project, monkeypatch
        self._repo = cleanup.enter_context(closing(Repository(project.root, project.env)))
        self._asked = 0
        monkeypatch.setattr("dual_brain_gate.llm.server.time", SimpleNamespace(sleep=self.pauses.append))
        monkeypatch.setattr(tempfile, "tempdir", str(project.tmp))

    def session(self, model=None, env=None, **options):
        self._monkeypatch.setattr(os, "environ", self._project.env | (env or {}))
        return Session.without_change(self._repo, Options(model=model, **options))

    def panel(self, *args, **options):
        session = self.session(*args, **options)
        return choose_panel(session.caller, session.request)

    def new_run(self, *args, **options):
        session = self.session(*args, **options)
        self.conversation = Conversation(session.caller, choose_panel(session.caller, session.request))
        return self.conversation

    def prompt(self, text=None):
        """A new one each time, unless its text is given."""
        self._asked += 1
        return build_prompt("left", [text or f"{source(12)}# {self._asked}"], Findings)

    def ask(self, *args, text=None, **options):
        """The answer, in a new run."""
        return self.new_run(*args, **options).ask(self.prompt(text), Findings)

    def ask_again(self):
        return self.conversation.ask(self.prompt(), Findings)

    def failure(self, *args, **options):
        with pytest.raises(ReviewerError) as caught:
            self.ask(*args, **options)
        return str(caught.value)


@pytest.fixture
def reviewers(project, monkeypatch):
    with ExitStack() as cleanup:
        yield Reviewers(project, monkeypatch, cleanup)
