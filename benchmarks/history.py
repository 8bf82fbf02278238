"""Calls, bytes, time and the skip rate over consecutive real commits of a project, beside one peer.

Each commit but the merges is staged on its parent in a scratch repository, oldest first; the clone is only
read. The gate gets no commit message, as at the pre-commit stage. The model is an instant stand-in that asks
for no lookup and finds nothing. The peer runs no tests, so the gate runs none either (`test_budget: 0`).
`peers.py --help` says how to install a peer; everything runs in a network namespace that has only loopback.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

import contenders
from contenders import Cost
from scratch import Scratch, count, print_table, progress
from stand_in import StandIn


def borrow_history(scratch: Scratch, clone: Path, head: str, length: int) -> list[str]:
    objects = scratch.git("-C", str(clone), "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (scratch.root / ".git/objects/info/alternates").write_text(objects)
    one_parent = ("--no-merges", "--min-parents=1")
    commits = scratch.git("-C", str(clone), "rev-list", *one_parent, f"-{length}", head, "--").split()
    if len(commits) < length:
        sys.exit(f"{clone} has only {len(commits)} commits to replay. Fetch more, or lower `--commits`.")
    return commits[::-1]


def stage(scratch: Scratch, commit: str) -> None:
    scratch.git("reset", "-q", "--hard", commit)
    scratch.git("reset", "-q", "--soft", f"{commit}^")


def summary(name: str, costs: list[Cost]) -> tuple[object, ...]:
    seconds = [cost.run.seconds for cost in costs]
    return (
        name,
        f"{sum(not cost.calls for cost in costs) / len(costs):.0%}",
        sum(cost.calls for cost in costs),
        f"{sum(cost.message_bytes for cost in costs) / 1000:,.0f}",
        f"{sum(seconds):.1f}",
        f"{statistics.median(seconds):.2f}",
        f"{max(seconds):.2f}",
        sum(not cost.finished for cost in costs),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clone", type=Path, metavar="CLONE", help="a clone of the project")
    parser.add_argument("peers", type=Path, metavar="PEERS", help="the folder that holds the peer")
    parser.add_argument("--peer", choices=contenders.PEERS, default="ai-review", help="default: %(default)s")
    parser.add_argument("--commits", type=count, default=100, help="default: %(default)s")
    parser.add_argument("--head", default="HEAD", help="the newest commit to replay")
    args = parser.parse_args()
    if not args.clone.is_dir():
        parser.error(f"There is no folder {args.clone}. Clone a project there with `git clone`.")
    contenders.enter_loopback_namespace()
    server = StandIn()
    gate = contenders.gate(server)
    gate = gate._replace(argv=(*gate.argv, "--format", "json"))
    peer = contenders.installed_peers(args.peers, server).get(args.peer)
    if not peer:
        print(f"Not installed in {args.peers}, and passed over: {args.peer}.")
    tools = [gate, peer] if peer else [gate]

    costs: dict[str, list[Cost]] = {tool.name: [] for tool in tools}
    outcomes: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        scratch.configure("test_budget: 0\n")
        commits = borrow_history(scratch, args.clone.resolve(), args.head, args.commits)
        for number, commit in enumerate(commits, 1):
            stage(scratch, commit)
            cost = contenders.review(gate, scratch, server)
            if not cost.run.out:
                sys.exit(f"The gate failed on {commit}:\n{cost.run.err}")
            report = json.loads(cost.run.out)
            status, rule = report["status"], report["decision"]["rule"]
            outcomes[status, rule] += 1
            costs[gate.name].append(cost._replace(finished=status != "not_reviewed"))
            if peer:
                costs[peer.name].append(contenders.review(peer, scratch, server))
            progress(f"{number} of {len(commits)}: {commit[:10]} {status} ({rule}), {cost.run.seconds:.2f} s")
    sent, time = ("no call", "calls", "kB of messages"), ("seconds", "median", "slowest")
    title = f"{len(commits)} commits, {commits[0][:10]} to {commits[-1][:10]}"
    print_table((title, *sent, *time, "unfinished"), (summary(name, each) for name, each in costs.items()))
    print_table(("status", "rule", "commits"), ((*outcome, n) for outcome, n in sorted(outcomes.items())))


if __name__ == "__main__":
    main()
