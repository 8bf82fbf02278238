"""What a review costs with the gate and with four peers, in one run against an instant stand-in on loopback.

Install the peers that you want into one folder, each under the name below. One that is absent is passed over.

    for package in pr-agent gito.bot xai-review; do
        python3.12 -m venv PEERS/$package && PEERS/$package/bin/pip install $package
    done
    npm install --ignore-scripts --prefix PEERS/open-code-review @alibaba-group/open-code-review

Gito borrows the tokenizer that comes with PR-Agent. Everything runs in a network namespace that has only
loopback, which needs Linux. The tools take turns, after one unmeasured run each that compiles their bytecode.
The gate's cache is emptied before each of its reviews, and the project has no tests to run.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import contenders
import sample
from contenders import Contender, Cost
from scratch import Run, Scratch, count, median, print_table, progress
from stand_in import StandIn

TYPO, THIRTY_LINES = "comment typo", "30-line change"
CHANGES = {TYPO: sample.TYPO_MENDED, THIRTY_LINES: sample.THIRTY_LINES_ADDED}
YARDSTICK = "ai-review"
_RERUNS = 10  # in each round; they are so short that one alone is mostly noise


def review(tool: Contender, scratch: Scratch, server: StandIn, change: str) -> Cost:
    scratch.stage({sample.PATH: CHANGES[change]})
    scratch.forget_reviews()
    cost = contenders.review(tool, scratch, server)
    saw_change = any(("quantity" if change == TYPO else "COUPONS.get") in text for text in server.prompts)
    may_skip = change == TYPO and not cost.calls
    if not (cost.finished and (saw_change or may_skip)):
        sys.exit(f"{tool.name} did not finish with the {change}:\n{(cost.run.out + cost.run.err)[-3000:]}")
    return cost


def rerun(gate: Contender, scratch: Scratch, server: StandIn) -> Run:
    server.begin(gate.answer)
    run = scratch.measure(gate.argv, gate.env)
    if server.prompts or run.code or contenders.REMARK not in run.out:
        sys.exit(f"The rerun made {len(server.prompts)} calls, or gave another report:\n{run.out}{run.err}")
    return run


def print_costs(change: str, costs: dict[str, list[Cost]]) -> None:
    typical = {name: median([cost.run for cost in each]) for name, each in costs.items()}
    rows = [
        (
            name,
            f"{run.seconds:.2f}",
            f"{run.seconds / typical[YARDSTICK].seconds:.2f}" if YARDSTICK in typical else "",
            f"{run.cpu_seconds:.2f}",
            costs[name][-1].calls,
            f"{costs[name][-1].message_bytes / 1000:.1f}",
            f"{costs[name][-1].request_bytes / 1000:.1f}",
            f"{run.peak_mib:.0f}",
        )
        for name, run in typical.items()
    ]
    sizes = ("kB of messages", "kB with schemas", "peak MiB")
    print_table((change, "seconds", f"over {YARDSTICK}", "CPU seconds", "calls", *sizes), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers", type=Path, metavar="PEERS", help="the folder that holds the peers")
    parser.add_argument("--rounds", type=count, default=3, help="each figure is the median of this many")
    parser.add_argument("--only", nargs="+", choices=contenders.PEERS, help="run just these peers")
    args = parser.parse_args()
    if not args.peers.is_dir():
        parser.error(f"There is no folder {args.peers}. `--help` says how to install the peers.")
    contenders.enter_loopback_namespace()
    server = StandIn()
    gate, installed = contenders.gate(server), contenders.installed_peers(args.peers, server)
    wanted = args.only or contenders.PEERS
    tools = [gate, *(peer for name, peer in installed.items() if name in wanted)]
    if absent := [name for name in wanted if name not in installed]:
        print(f"Not installed in {args.peers}, and passed over: {', '.join(absent)}.")

    costs: dict[str, dict[str, list[Cost]]] = {change: defaultdict(list) for change in CHANGES}
    reruns, starts = [], []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        scratch.commit(sample.BASE)
        for tool in tools:
            progress(f"Warming up {tool.name}")
            review(tool, scratch, server, THIRTY_LINES)
        for number in range(1, args.rounds + 1):
            progress(f"Round {number} of {args.rounds}")
            for change in CHANGES:
                for tool in tools:
                    costs[change][tool.name].append(review(tool, scratch, server, change))
                    for _ in range(_RERUNS if (tool, change) == (gate, THIRTY_LINES) else 0):
                        reruns.append(rerun(gate, scratch, server))
                        starts.append(scratch.measure((sys.executable, "-c", "pass")))
    for change in CHANGES:
        print_costs(change, costs[change])
    again, bare = median(reruns).seconds, median(starts).seconds
    print_table(
        ("identical rerun, ms", "`python -c pass`, ms", "ratio"),
        [(f"{again * 1000:.0f}", f"{bare * 1000:.1f}", f"{again / bare:.1f}")],
    )


if __name__ == "__main__":
    main()
