"""The gate in the test's own process, for tests of its logic: no start-up, and its caches stay warm."""

import io
import os
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from unittest.mock import patch

import dual_brain_gate
from dual_brain_gate.domain.schema import encode
from dual_brain_gate.frontends.cli import main
from tests.support.project import Project, Result


class InProcess(Project):
    def triage(self, **options):
        with self._environment():
            return encode(dual_brain_gate.triage(self.root, **options))

    def gate(self, *args, env=None, cwd=None, stdin=""):
        out, err = io.StringIO(), io.StringIO()
        with (
            self._environment(env),
            chdir(cwd or self.root),
            redirect_stdout(out),
            redirect_stderr(err),
            patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
            patch("signal.signal"),
        ):
            code = main(list(map(str, args)))
        return Result(code, out.getvalue(), err.getvalue())

    @contextmanager
    def _environment(self, env=None):
        with patch.dict(os.environ, self.env | (env or {}), clear=True), patch.object(tempfile, "tempdir"):
            tempfile.tempdir = str(self.tmp)
            yield
