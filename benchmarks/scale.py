"""Time and peak memory of a review at 20,000 changed lines, over those at 2,000.

The model is an instant stand-in, and the limits on calls and tokens are raised so that all is reviewed:
a run counts only if each added line reached the model. Lines added and lines deleted both count as changed.
"""

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from scratch import GATE, Run, Scratch, count, median, print_table, progress
from stand_in import StandIn, gate_answer

# A new function has 10 changed lines, with the blank ones. An edit to it has 4, in two hunks.
FUNCTION = """\
def rate_{n}(amounts, floor):
    lowest = floor + {version}_{n:06d}
    total = 0
    for amount in amounts:
        if amount > lowest:
            total += amount
    kept = total - {version}_{n:06d}
    return max(kept, 0)


"""
_NEW_NUMBER = r"[-+] 2_\d{6}"


class Shape(NamedTuple):
    name: str
    functions_per_file: int
    is_edit: bool


SHAPES = (
    Shape("new files of 50 lines", 5, is_edit=False),
    Shape("one new file", sys.maxsize, is_edit=False),
    Shape("edits to many files", 10, is_edit=True),
    Shape("edits to one file", sys.maxsize, is_edit=True),
)


def sources(shape: Shape, lines: int, version: int) -> dict[str, str]:
    functions = range(lines // (4 if shape.is_edit else 10))
    return {
        f"ledger/rates_{first}.py": "".join(
            FUNCTION.format(n=n, version=version) for n in functions[first:][: shape.functions_per_file]
        )
        for first in functions[:: shape.functions_per_file]
    }


def prepare(folder: Path, shape: Shape, lines: int) -> Scratch:
    scratch = Scratch(folder)
    scratch.configure("max_calls: 10000\nmax_tokens: 100000000\ndeadline: 3600\n")
    scratch.commit({"ledger/__init__.py": ""} | (sources(shape, lines, 1) if shape.is_edit else {}))
    scratch.stage(sources(shape, lines, 2))
    return scratch


def review(scratch: Scratch, server: StandIn) -> Run:
    scratch.forget_reviews()
    server.begin(gate_answer({"findings": []}))
    run = scratch.measure((GATE, "run", "--format", "json"), server.gate_env)
    report = json.loads(run.out or "{}")
    if report.get("status") != "passed" or report["unreviewed"]:
        sys.exit(f"The gate did not review the whole change:\n{run.out[:3000]}{run.err}")
    sent = {number for prompt in server.prompts for number in re.findall(_NEW_NUMBER, prompt)}
    if unsent := set(re.findall(_NEW_NUMBER, scratch.git("diff", "--cached"))) - sent:
        sys.exit(f"{len(unsent)} changed lines never reached the model.")
    return run


def measure(folder: Path, server: StandIn, shape: Shape, sizes: tuple[int, int], rounds: int) -> list[str]:
    scratches = [prepare(folder / str(lines), shape, lines) for lines in sizes]
    review(scratches[0], server)  # unmeasured, so that the gate has its bytecode
    runs: tuple[list[Run], list[Run]] = ([], [])
    calls = [0, 0]
    for number in range(1, rounds + 1):
        progress(f"{shape.name}: round {number} of {rounds}")
        for index, scratch in enumerate(scratches):
            runs[index].append(review(scratch, server))
            calls[index] = len(server.prompts)
    small, large = map(median, runs)
    return [
        shape.name,
        f"{calls[0]}, {calls[1]}",
        f"{small.seconds:.2f}, {large.seconds:.2f}",
        f"{large.seconds / small.seconds:.1f}",
        f"{small.peak_mib:.0f}, {large.peak_mib:.0f}",
        f"{large.peak_mib / small.peak_mib:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=count, default=3, help="each figure is the median of this many")
    parser.add_argument("--lines", type=count, default=2000, help="the smaller size; the larger is tenfold")
    args = parser.parse_args()
    if args.lines < 20:
        parser.error("Give `--lines` 20 or more: a smaller change is not reviewed.")
    server, sizes, rows = StandIn(), (args.lines, args.lines * 10), []
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(Path(folder), server, shape, sizes, args.rounds))
    print_table((f"{sizes[0]:,}, {sizes[1]:,} lines", "calls", "seconds", "ratio", "peak MiB", "ratio"), rows)


if __name__ == "__main__":
    main()
