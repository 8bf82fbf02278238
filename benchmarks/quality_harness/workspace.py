"""A case as a real repository, with a scratch HOME and none of the user's environment."""

import json
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scratch import Scratch

from dual_brain_gate.domain.errors import UsageError
from quality_harness.cases import Case

INSIDE = (sys.executable, "-P", str(Path(__file__).absolute().with_name("inside.py")))


class Workspace(Scratch):
    def ask(
        self, *argv: str, env: Mapping[str, str] | None = None, stdin: object = None
    ) -> tuple[Any, float]:
        """The JSON that a program prints, and the seconds that it took."""
        run = self.measure(argv, env, json.dumps(stdin))
        if not run.out:
            raise UsageError(run.err.strip(), "Finished cases are kept: mend this, and run it again.")
        return json.loads(run.out), run.seconds


@contextmanager
def workspace(case: Case) -> Iterator[Workspace]:
    """The base is committed and the change is staged. The hidden tests and the fix are not in it."""
    with tempfile.TemporaryDirectory(prefix="dual-brain-quality-") as folder:
        space = Workspace(Path(folder))
        for files, record in ((case.base, space.commit), (case.change, space.stage)):
            for name, content in files.items():  # a real project's files are not all text
                (space.root / name).parent.mkdir(parents=True, exist_ok=True)
                (space.root / name).write_bytes(content)
            record({})
        yield space
