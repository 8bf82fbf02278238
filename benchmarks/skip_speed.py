"""What a skipped commit costs: the whole process, as a multiple of `python -c pass`, and its peak memory.

Each case alternates with the bare interpreter, and the medians are compared. Bytecode is cached, as it is
after an installation. Needs black and a Unix.
"""

import argparse
import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from scratch import GATE, Scratch, count, median, print_table, progress

HOOK = [GATE, "run", "--hook"]
BARE = [sys.executable, "-c", "pass"]
CART = '''"""A shopping cart."""


def total(prices, percent_off=0):
    # Add up the prcies.
    amount = sum(prices)
    return amount - amount * percent_off // 100
'''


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
    repo.write({f"package_{n // 100}/module_{n}.py": "VALUE = 1\n" for n in range(50_000)})
    comment_typo(repo)


def reformat(repo: Scratch) -> None:
    """black over the standard library's first 60 modules of 100 to 550 lines."""
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py"))
    texts = {f"lib/{path.name}": path.read_text(errors="replace") for path in library}
    chosen = [name for name, text in texts.items() if 100 <= text.count("\n") <= 550][:60]
    repo.commit({name: texts[name] for name in chosen})
    subprocess.run([sys.executable, "-m", "black", "-q", "lib"], cwd=repo.root, env=repo.env, check=True)
    repo.git("add", "--all")


CASES: dict[str, tuple[Callable[[Scratch], None], int]] = {
    "a comment typo": (comment_typo, 6),
    "a one-line edit": (small_edit, 6),
    "a comment typo, with a config file": (with_config, 8),
    "a comment typo, among 50,000 files": (huge_repository, 18),
    "a reformat": (reformat, 60),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=count, default=21)
    runs, rows = parser.parse_args().runs, []
    for name, (prepare, target) in CASES.items():
        progress(name)
        with tempfile.TemporaryDirectory() as folder:
            repo = Scratch(Path(folder))
            prepare(repo)
            decision = json.loads(repo.measure([*HOOK, "--format", "json"]).out)["decision"]
            if decision["action"] != "skip":
                sys.exit(f"{name} was not skipped: {decision['reason']}")
            pairs = [(repo.measure(BARE), repo.measure(HOOK)) for _ in range(runs)]
        bare, gate = (median(side) for side in zip(*pairs, strict=True))
        ratio, times = gate.seconds / bare.seconds, f"{gate.seconds * 1000:.0f} / {bare.seconds * 1000:.0f}"
        rows.append((name, len(decision["files"]), f"{ratio:.1f}", target, times, f"{gate.peak_mib:.0f}"))
    print_table(("skipped change", "files", "times `python -c pass`", "target", "ms", "peak MiB"), rows)


if __name__ == "__main__":
    main()
