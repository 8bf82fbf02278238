"""The built-in checks, with no model, on real projects.

    python benchmarks/checks.py CLONES replay   false alarms on merged commits
    python benchmarks/checks.py CLONES faults   planted reference faults, with and without --force
    python benchmarks/checks.py CLONES time     what the static checks add, at usual and tenfold size

CLONES is a folder of disposable clones of Python projects, each with its dependencies in `.venv`.
Reports are kept in --results, so that a run that was stopped goes on where it was.
"""

import argparse
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from itertools import cycle, islice, zip_longest
from pathlib import Path
from typing import Any

from planted_faults import KINDS, Planted, plant
from scratch import GATE, Scratch

Report = dict[str, Any]


class Bench:
    def __init__(self, folder: Path, results: Path, test_budget: float) -> None:
        self._scratch = Scratch(folder)
        self._scratch.configure(f"test_budget: {test_budget}\n")
        self._results = results / f"budget-{test_budget:g}"
        self._results.mkdir(parents=True, exist_ok=True)

    def git(self, clone: Path, *args: str, stdin: str = "") -> str:
        env = self._scratch.env | {"GIT_INDEX_FILE": str(self._scratch.home / "index")}
        return subprocess.check_output(("git", *args), input=stdin, text=True, cwd=clone, env=env)

    def commit(self, clone: Path, parent: str, files: Mapping[str, str | None]) -> str:
        """A commit on no branch; the clone's index and working tree stay as they are."""
        self.git(clone, "read-tree", parent)
        rows = []
        for path, text in files.items():
            blob = self.git(clone, "hash-object", "-w", "--stdin", stdin=text or "").strip()
            rows.append(f"{'0' if text is None else '100644'} {blob}\t{path}\n")
        self.git(clone, "update-index", "--index-info", stdin="".join(rows))
        tree = self.git(clone, "write-tree").strip()
        return self.git(clone, "commit-tree", "-p", parent, "-m", "Change", tree).strip()

    def review(self, clone: Path, commit: str, *options: str) -> Report:
        shutil.rmtree(clone / ".git/dual-brain", ignore_errors=True)  # no cache, and no earlier attempt
        span = ("--base", f"{commit}^", "--head", commit)
        command = (GATE, "run", "--format=json", *span, *options)
        done = subprocess.run(command, cwd=clone, env=self._scratch.env, capture_output=True, text=True)
        if not done.stdout:
            sys.exit(f"The gate failed on {clone.name} {commit}:\n{done.stderr}")
        return dict(json.loads(done.stdout))

    def saved_review(self, name: str, clone: Path, commit: str, *options: str) -> Report:
        saved = self._results / f"{clone.name}-{name}{''.join(options)}.json"
        if not saved.exists():
            saved.write_text(json.dumps(self.review(clone, commit, *options)))
        return dict(json.loads(saved.read_text()))

    def sources(self, clone: Path) -> dict[str, str]:
        """The modules of the project's own package."""
        files = self.git(clone, "ls-tree", "-r", "--name-only", "HEAD").split("\n")
        package = rf"(src/)?{clone.name.replace('-', '_')}/.*\.py"
        return {
            path: self.git(clone, "show", f"HEAD:{path}") for path in files if re.fullmatch(package, path)
        }


def findings(report: Report) -> list[Report]:
    return [*report["completed"], *report["flagged"]]


def replay(bench: Bench, clones: list[Path], count: int, globs: list[str]) -> None:
    """The newest commits of the main line that touch such files, the projects taking turns."""
    log = ("log", "--first-parent", f"-{count}", "--format=%H", "--", *globs)
    histories = [[(clone, commit) for commit in bench.git(clone, *log).split()] for clone in clones]
    chosen = [each for row in zip_longest(*histories) for each in row if each][:count]
    blocked = flagged = tested = 0
    for clone, commit in chosen:
        report = bench.saved_review(commit[:12], clone, commit, "--force")
        blocked += report["status"] == "blocked"
        flagged += report["status"] != "blocked" and bool(findings(report))
        tested += any("tests pass" in each["claim"] for each in report["confirmed"])
        for each in findings(report):
            verdict = "BLOCK" if each["blocking"] else "flag "
            place = f"{clone.name} {commit[:10]} {each['path']}:{each['line']}"
            print(verdict, place, f"[{each['pattern']}]", each["title"], flush=True)
    print(f"{len(chosen)} commits of {len(clones)} projects: {blocked} blocked, {flagged} only flagged")
    print(f"Related tests ran and passed on {tested}")


def planted(bench: Bench, clones: list[Path], seed: int) -> Iterator[tuple[Path, Planted]]:
    """The kinds take turns, and so do the projects; one with no place for a kind is passed over."""
    chance, sources = random.Random(seed), {clone: bench.sources(clone) for clone in clones}
    for number, kind in enumerate(cycle(KINDS)):
        first = (number + number // len(KINDS)) % len(clones)
        attempts = ((clone, plant(sources[clone], kind, chance)) for clone in clones[first:] + clones[:first])
        yield next((clone, fault) for clone, fault in attempts if fault)


def faults(bench: Bench, clones: list[Path], count: int, seed: int) -> None:
    totals = {
        (label, fate): 0 for label in ("with", "without") for fate in ("reported", "blocked", "patched")
    }
    for number, (clone, fault) in enumerate(islice(planted(bench, clones, seed), count)):
        commit = bench.commit(clone, "HEAD", {fault.path: fault.text})
        for label, options in (("with", ["--force"]), ("without", [])):
            report = bench.saved_review(f"fault-{seed}-{number}", clone, commit, *options)
            totals[label, "reported"] += bool(findings(report))
            totals[label, "blocked"] += report["status"] == "blocked"
            totals[label, "patched"] += bool(report["completed"])
            if report["status"] != "blocked":
                fate = "flagged" if findings(report) else f"missed ({report['decision']['rule']})"
                print(
                    f"{fate} {label} --force: {fault.kind}, {clone.name} {fault.path}:{fault.line}",
                    flush=True,
                )
    for (label, fate), total in totals.items():
        print(f"{label} --force: {total} of {count} {fate}")


def timing(bench: Bench, clone: Path, rounds: int) -> None:
    """One rename that leaves callers behind, and one sound edit, in the project and in ten copies of it."""
    sources = bench.sources(clone)
    fault = plant(sources, "renamed function", random.Random(0))
    assert fault
    changes: dict[str, dict[str, str | None]] = {
        "sound edit": {fault.path: sources[fault.path] + "\n\ndef added(value):\n    return value\n"},
        "rename with a patch": {fault.path: fault.text},
    }
    bench.git(clone, "read-tree", "HEAD")
    for number in range(9):
        bench.git(clone, "read-tree", f"--prefix=copy{number}/", "HEAD")
    tree = bench.git(clone, "write-tree").strip()
    tenfold = bench.git(clone, "commit-tree", "-m", "Ten copies", tree).strip()
    for size, parent in (("usual", "HEAD"), ("tenfold", tenfold)):
        files = bench.git(clone, "ls-tree", "-r", "--name-only", parent).count("\n")
        for name, change in changes.items():
            commit = bench.commit(clone, parent, change)
            skipped, checked = (
                _seconds(bench, clone, commit, o, rounds) for o in ("--skip=timing", "--force")
            )
            added = f"+{checked - skipped:.2f} s, {checked / skipped:.1f} times a skipped run"
            print(f"{clone.name}, {size} ({files} files), {name}: {added}")


def _seconds(bench: Bench, clone: Path, commit: str, option: str, rounds: int) -> float:
    durations = []
    for _ in range(rounds):
        started = time.perf_counter()
        bench.review(clone, commit, option)
        durations.append(time.perf_counter() - started)
    return statistics.median(durations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("part", choices=("replay", "faults", "time"))
    parser.add_argument("--count", type=int, help="commits (200), faults (50) or rounds (5)")
    parser.add_argument("--touching", nargs="+", default=["*.py"], help="replay commits to these files")
    parser.add_argument("--seed", type=int, default=1, help="for the places of the faults")
    parser.add_argument("--test-budget", type=float, default=0, help="seconds of related tests; 0 runs none")
    parser.add_argument("--results", type=Path, help="default: CLONES/results; empty it to measure anew")
    args = parser.parse_args()
    clones = sorted(path.parent for path in args.clones.resolve().glob("*/.git"))
    if not clones:
        parser.error(f"{args.clones} holds no git clones")
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(Path(home), args.results or args.clones / "results", args.test_budget)
        if args.part == "replay":
            replay(bench, clones, args.count or 200, args.touching)
        elif args.part == "faults":
            faults(bench, clones, args.count or 50, args.seed)
        else:
            timing(bench, clones[0], args.count or 5)


if __name__ == "__main__":
    main()
