"""Whether the gate runs the tests of real projects.

    python benchmarks/projects.py CLONES COMMANDS WORK

Each project of projects.yaml is copied from CLONES/NAME into WORK, with a HOME of its own, and set up once.
Its own test command must pass, and then fail with the fault planted. The gate, with no model, gets `doctor`
and then `run --force` on that fault: first with no setting and, unless it blocks on a failing test, with the
entry's `settings` as the user's config.

COMMANDS is YAML that says how each project is set up on your machine:

    OWNER/NAME:
      setup: COMMANDS      what its README says
      shell: COMMANDS      optional: what its developer has done in the shell, such as an `activate`
      test: COMMAND        one that catches the fault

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
    commit: str
    fault: tuple[str, int, str, str]
    setup: str
    test: str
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
        path, line, old, new = entry.fault
        scratch.git("checkout", "-q", "HEAD", "--", path)
        lines = (scratch.root / path).read_text().split("\n")
        lines[line - 1] = lines[line - 1].replace(old, new, 1)
        scratch.write({path: "\n".join(lines)})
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
    for name in ("clones", "commands", "work"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("--list", type=Path, default=Path(__file__).with_suffix(".yaml"))
    parser.add_argument("--only", nargs="+", metavar="OWNER/NAME")
    args = parser.parse_args()
    listed, commands = (yaml.safe_load(file.read_text()) for file in (args.list, args.commands))
    if unknown := [name for name in args.only or listed if name not in listed or name not in commands]:
        sys.exit(f"Give {', '.join(unknown)} an entry in both {args.list} and {args.commands}.")
    rows = []
    for name in args.only or listed:
        entry, folder = Entry(**listed[name], **commands[name]), name.rpartition("/")[2]
        trial, settings = Trial(entry, args.work / folder), entry.settings
        trial.set_up(args.clones / folder)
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
