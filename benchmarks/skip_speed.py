"""What a skipped commit costs: the whole process, as a multiple of `python -c pass`, and its peak memory.

Each case alternates with the bare interpreter, and the medians are compared. Bytecode is cached, as it is
after an installation. Needs black, and a Unix for `os.wait4`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

GATE = [str(Path(sys.executable).with_name("dual-brain-gate")), "run", "--hook"]
BARE = [sys.executable, "-c", "pass"]
CART = '''"""A shopping cart."""


def total(prices, percent_off=0):
    # Add up the prcies.
    amount = sum(prices)
    return amount - amount * percent_off // 100
'''


class Scratch:
    def __init__(self, home: Path, name: str) -> None:
        self.root = home / name
        self.root.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONPYCACHEPREFIX": str(home / "bytecode"),
        }
        self.run("git", "init", "-q")

    def run(self, *command: str, stdin: str = "") -> str:
        return subprocess.check_output(command, cwd=self.root, env=self.env, input=stdin, text=True)

    def stage(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.run("git", "add", "--", *files)

    def commit(self, files: dict[str, str]) -> None:
        self.stage(files)
        self.run("git", "-c", "user.name=B", "-c", "user.email=b@example.invalid", "commit", "-qm", "Base")

    def measure(self, command: list[str]) -> tuple[float, float, float]:
        """Wall seconds, CPU seconds with its children, and the MiB of its largest process."""
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=self.root, env=self.env, stdout=quiet, stderr=quiet)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, mebibytes


def comment_typo(repo: Scratch) -> None:
    repo.commit({"shop/cart.py": CART})
    repo.stage({"shop/cart.py": CART.replace("prcies", "prices")})


def small_edit(repo: Scratch) -> None:
    repo.commit({"shop/cart.py": CART})
    repo.stage({"shop/cart.py": CART.replace("// 100", "/ 100")})


def with_config(repo: Scratch) -> None:
    repo.commit({".dual-brain/config.yaml": "threshold: 12\nignore: [scratch/]\n"})
    comment_typo(repo)


def huge_repository(repo: Scratch) -> None:
    blob = repo.run("git", "hash-object", "-w", "--stdin", stdin="VALUE = 1\n").strip()
    rows = "".join(f"100644 {blob}\tpackage_{n // 100}/module_{n}.py\n" for n in range(50_000))
    repo.run("git", "update-index", "--index-info", stdin=rows)
    repo.run("git", "checkout-index", "--all", "-u")
    comment_typo(repo)


def reformat(repo: Scratch) -> None:
    """black over the standard library's first 60 modules of 100 to 500 lines."""
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    texts = {f"lib/{path.name}": path.read_text(errors="replace") for path in library}
    chosen = [name for name, text in texts.items() if 100 <= text.count("\n") <= 500][:60]
    repo.commit({name: texts[name] for name in chosen})
    repo.run(sys.executable, "-m", "black", "-q", "lib")
    repo.run("git", "add", "--all")


CASES: dict[str, tuple[Callable[[Scratch], None], int]] = {
    "a comment typo": (comment_typo, 6),
    "a one-line edit": (small_edit, 6),
    "a comment typo, with a config file": (with_config, 8),
    "a comment typo, among 50,000 files": (huge_repository, 18),
    "a reformat": (reformat, 60),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as home:
        for name, (prepare, target) in CASES.items():
            repo = Scratch(Path(home), prepare.__name__)
            prepare(repo)
            report = json.loads(repo.run(*GATE, "--format", "json"))
            if report["status"] != "skipped":
                sys.exit(f"{name} was not skipped: {report['decision']['reason']}")
            pairs = [(repo.measure(BARE), repo.measure(GATE)) for _ in range(runs + 1)][1:]
            bare, gate = ([statistics.median(p[side][i] for p in pairs) for i in range(3)] for side in (0, 1))
            print(
                f"{name} ({report['decision']['rule']}; files: {len(report['decision']['files'])}):"
                f" {gate[0] / bare[0]:.1f} times (target {target}), {gate[1] / bare[1]:.1f} in CPU time;"
                f" {gate[0] * 1000:.0f} ms against {bare[0] * 1000:.0f} ms; {gate[2]:.0f} MiB"
            )


if __name__ == "__main__":
    main()
