"""A case as a real repository, with a scratch HOME and none of the user's environment."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scratch import Scratch

from dual_brain_gate.domain.errors import UsageError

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

    def failures(
        self, overlay: Mapping[str, bytes], tests: Sequence[str], python: str = sys.executable, tree: str = ""
    ) -> dict[str, str]:
        """Why each test of these files does not pass, in the gate's sandbox. The tree is the staged one."""
        plan = {"overlay": {path: data.hex() for path, data in overlay.items()}, "files": tests, "tree": tree}
        ran, _ = self.ask(*INSIDE, "tests", f"--python={python}", stdin=plan)
        failures = {test: why or outcome for _, test, outcome, why in ran["results"] if outcome != "passed"}
        failures |= dict.fromkeys(set(tests) - {result[0] for result in ran["results"]}, "did not run")
        return failures if ran["finished"] else failures | {"the run": "did not finish"}
