"""Whether the gate runs the tests of real projects.

    python benchmarks/projects.py CLONES LIST WORK

Each project is copied from CLONES into WORK, with a HOME of its own, and set up once. Its own test command
must pass, and then fail with a fault planted. The gate, with no model, gets `doctor` and then `run --force`
on that fault: first with no setting and, unless it blocks on a failing test, with the project's settings.

LIST is YAML, with an entry for each clone:

    NAME:
      commit: HEAD         optional
      setup: COMMANDS      what its README says
      shell: COMMANDS      optional: what its developer has done in the shell, such as an `activate`
      test: COMMAND
      fault: [PATH, OLD, NEW]
      settings: {}         optional: the user's config

The commands run unconfined, so read a project before you list it.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from scratch import GATE, Run, Scratch, print_table, progress

RAN, SAID, SILENT = "ran", "says why not", "silent"


class Entry(NamedTuple):
    setup: str
    test: str
    fault: tuple[str, str, str]
    commit: str = "HEAD"
    shell: str = ""
    settings: dict[str, Any] | None = None


class Trial:
    def __init__(self, entry: Entry, folder: Path) -> None:
        self._entry, self._folder, self._scratch = entry, folder, Scratch(folder)
        self._scratch.env["PATH"] = os.environ["PATH"]  # the gate's own Python has a pytest

    def set_up(self, clone: Path) -> None:
        scratch, entry, ready = self._scratch, self._entry, self._folder / "ready"
        if not ready.exists():
            scratch.git("fetch", "-q", "--depth=1", str(clone), entry.commit)
            scratch.git("checkout", "-qf", "FETCH_HEAD")
            trust = {name: value for name, value in os.environ.items() if re.search("CERT|SSL|_CA_", name)}
            self._expect(scratch.measure(("bash", "-ec", entry.setup), trust), "The setup failed")
            self._expect(self._in_shell(entry.test), "Its tests fail without the fault")
        shutil.rmtree(scratch.home / ".cache/dual-brain-gate", ignore_errors=True)  # as for a new user
        path, old, new = entry.fault
        scratch.git("checkout", "-q", "HEAD", "--", path)
        scratch.write({path: (scratch.root / path).read_text().replace(old, new, 1)})
        scratch.git("add", path)
        if not ready.exists():
            self._expect(self._in_shell(entry.test), "Its tests pass with the fault", passes=False)
            ready.touch()

    def review(self, settings: dict[str, Any]) -> tuple[str, str]:
        """What became of the tests, and whether any passed under `doctor`."""
        self._scratch.configure(yaml.safe_dump(settings))
        self._scratch.forget_reviews()
        doctor = self._in_shell(f"{shlex.quote(GATE)} doctor")
        run = self._in_shell(f"{shlex.quote(GATE)} run --force --format=json")
        log = self._folder / ("with-settings.log" if settings else "no-setting.log")
        log.write_text(doctor.out + doctor.err + run.out + run.err)
        report = json.loads(run.out or sys.exit(f"The gate gave no report. See {log}."))
        findings = (*report["completed"], *report["flagged"])
        ran = any(each["origin"] == "regression" and each["blocking"] for each in findings)
        passed = re.search(r"in the sandbox passed \d+ test", doctor.out)
        return RAN if ran else SAID if report["untried"] else SILENT, "yes" if passed else "no"

    def _in_shell(self, command: str) -> Run:
        return self._scratch.measure(("bash", "-ec", f"{self._entry.shell}\n{command}"))

    def _expect(self, run: Run, otherwise: str, passes: bool = True) -> None:
        if passes == bool(run.code):
            sys.exit(f"{run.out[-2000:]}{run.err[-2000:]}\n{self._folder.name}: {otherwise}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("clones", "list", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()
    entries = {name: Entry(**fields) for name, fields in yaml.safe_load(args.list.read_text()).items()}
    rows = []
    for name in args.only or entries:
        trial, settings = Trial(entries[name], args.work / name), entries[name].settings
        trial.set_up(args.clones / name)
        plain, doctor = trial.review({})
        equipped = trial.review(settings)[0] if settings and plain != RAN else ""
        rows.append((name, doctor, plain, equipped, ", ".join(settings or ()) if equipped else ""))
        progress(" | ".join(rows[-1]))
    print_table(("Project", "`doctor` passed a test", "No setting", "With settings", "Settings"), rows)
    plain_runs, equipped_runs = (Counter(row[column] for row in rows) for column in (2, 3))
    print(
        f"\nOf {len(rows)}: {plain_runs[RAN]} ran with no setting, {equipped_runs[RAN]} more with settings,"
        f" and {sum(SILENT in row for row in rows)} failed in silence."
    )


if __name__ == "__main__":
    main()
