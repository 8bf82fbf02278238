"""A throwaway repository with its own HOME and a cleaned environment, and commands measured in it."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
GATE = str(BIN / "dual-brain-gate")
_MAXRSS_PER_MIB = 2**20 if sys.platform == "darwin" else 2**10
# A child's peak memory starts at its parent's, so the parent is this small program and not the benchmark.
_METER = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
figures = time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss
print("\\n", os.waitstatus_to_exitcode(status), *figures, file=sys.stderr)
"""


class Run(NamedTuple):
    code: int
    out: str
    err: str
    seconds: float
    cpu_seconds: float  # with its subprocesses, but for those in a sandbox
    peak_mib: float  # of the largest process among them


class Scratch:
    def __init__(self, folder: Path) -> None:
        if not Path(GATE).exists():
            sys.exit(f"The gate is not installed in {BIN}. Run this with the Python that has it.")
        self.root, self.home = folder / "repo", folder / "home"
        self.root.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(exist_ok=True)
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Benchmark\nemail = benchmark@example.invalid\n"
            "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
        )
        self.env = {
            "PATH": os.pathsep.join([str(BIN), os.environ["PATH"]]),
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.git("init", "-q")

    def git(self, *args: str, stdin: str = "") -> str:
        done = self._run(("git", *args), stdin=stdin)
        if done.returncode:
            sys.exit(f"`git {shlex.join(args)}` failed: {done.stderr.strip()}")
        return done.stdout.removesuffix("\n")

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)

    def stage(self, files: Mapping[str, str]) -> None:
        self.write(files)
        self.git("add", "--all")

    def commit(self, files: Mapping[str, str]) -> None:
        self.stage(files)
        self.git("commit", "-q", "-m", "Base")
        self.git("repack", "-adq")  # as in a clone

    def configure(self, text: str) -> None:
        config = self.home / ".config/dual-brain-gate/config.yaml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(text)

    def forget_reviews(self) -> None:
        """No cached reply, and no earlier attempt at this commit."""
        shutil.rmtree(self.root / ".git/dual-brain", ignore_errors=True)

    def measure(self, argv: Sequence[str], env: Mapping[str, str] | None = None, stdin: str = "") -> Run:
        """From the start of the process to its end."""
        done = self._run((sys.executable, "-I", "-S", "-c", _METER, *argv), env, stdin)
        err, _, last_line = done.stderr[:-1].rpartition("\n")
        if done.returncode:
            sys.exit(f"{argv[0]} could not be started: {last_line}")
        code, seconds, cpu_seconds, peak = map(float, last_line.split())
        return Run(int(code), done.stdout, err, seconds, cpu_seconds, peak / _MAXRSS_PER_MIB)

    def _run(
        self, argv: Sequence[str], env: Mapping[str, str] | None = None, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        env = {**self.env, **(env or {})}
        return subprocess.run(
            argv, cwd=self.root, env=env, input=stdin, capture_output=True, encoding="utf-8", errors="replace"
        )


def median(runs: Sequence[Run]) -> Run:
    return runs[-1]._replace(
        seconds=statistics.median(run.seconds for run in runs),
        cpu_seconds=statistics.median(run.cpu_seconds for run in runs),
        peak_mib=statistics.median(run.peak_mib for run in runs),
    )


def count(text: str) -> int:
    """An argparse type."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
