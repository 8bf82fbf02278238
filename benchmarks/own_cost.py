"""What the gate itself costs a commit: the whole process, as a multiple of `python -c pass`.

Each case alternates with the bare interpreter, and the medians are compared. The project has no tests. The
stand-in answers at once, but for the last case, where it answers only after the hook has ended.
"""

import argparse
import sys
import tempfile
import threading
from pathlib import Path

import sample
from scratch import GATE, Run, Scratch, count, median, print_table
from stand_in import Json, StandIn, gate_answer

BARE = [sys.executable, "-c", "pass"]
TARGETS = {"a skip": 5.5, "a 30-line review": 45, "its identical rerun": 7, "a commit with `wait: 0`": 25}


def one_round(repo: Scratch, server: StandIn) -> list[Run]:
    def gate(expected: str, *args: str) -> Run:
        run = repo.measure([GATE, *args], server.gate_env)
        if expected not in run.out:
            sys.exit(f"Expected {expected!r}, but the gate said: {run.out}{run.err}")
        return run

    def slow(request: Json) -> str | Json:
        hook_ended.wait(60)
        return at_once(request)

    at_once, hook_ended = gate_answer({"findings": []}), threading.Event()
    repo.forget_reviews()
    repo.stage({sample.PATH: sample.TYPO_MENDED})
    runs = [gate("skipped", "run", "--hook")]
    repo.stage({sample.PATH: sample.THIRTY_LINES_ADDED})
    runs += [gate("passed", "run"), gate("0 calls", "run")]
    repo.forget_reviews()
    server.begin(slow)
    runs.append(gate("pending", "run", "--hook", "--wait", "0"))
    hook_ended.set()
    gate("nothing is pending", "status", "--wait")
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=count, default=11)
    with tempfile.TemporaryDirectory() as folder:
        repo, server = Scratch(Path(folder)), StandIn()
        repo.commit(sample.BASE)
        repo.measure([GATE, "init"])
        (repo.root / ".dual-brain/config.yaml").unlink()
        rounds = [(repo.measure(BARE), *one_round(repo, server)) for _ in range(parser.parse_args().runs)]
    bare, *cases = (median(runs) for runs in zip(*rounds, strict=True))
    rows = [
        (
            name,
            f"{run.seconds / bare.seconds:.1f}",
            target,
            f"{run.cpu_seconds / bare.cpu_seconds:.1f}",
            f"{run.peak_mib:.0f}",
        )
        for (name, target), run in zip(TARGETS.items(), cases, strict=True)
    ]
    print_table(
        (f"against {bare.seconds * 1000:.0f} ms", "times", "target", "times, in CPU", "peak MiB"), rows
    )


if __name__ == "__main__":
    main()
