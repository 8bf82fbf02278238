"""How many real commits triage decides as their labels say.

Each row of the corpus is replayed in a scratch repository and put to the installed program: its `paths` are
committed as at `sha^` and staged as at `sha`. Security rows are also replayed in reverse. No commit message
is given, as at the pre-commit stage.

With `--recent N`, the last N commits but merges of each of the corpus's projects are replayed whole instead,
to count those that need no call.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from history import borrow_history
from scratch import GATE, Scratch, count

GROUPS = {"security": "security rows reviewed", "logic": "logic rows reviewed", "small": "small rows skipped"}
NOISE = "format, comment, docs, typo, version and config rows skipped"


def find_clone(clones: Path, repo: str) -> Path:
    names = (repo.replace("/", "+") + "/repo", repo.replace("/", "+"), repo, repo.split("/")[1])
    for name in names:
        if (clones / name).is_dir():
            return (clones / name).resolve()
    sys.exit(f"There is no clone of {repo}. Clone it to {clones / names[-1]}.")


def replay(gate: str, clone: Path, before: str, after: str, paths: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        borrow_history(scratch, clone, "HEAD", 1)

        def stage(commit: str) -> None:
            listing = scratch.git(
                "-C", str(clone), "--literal-pathspecs", "ls-tree", "-r", commit, "--", *paths
            )
            scratch.git("read-tree", "--empty")
            scratch.git("update-index", "--index-info", stdin=listing)

        stage(before)
        scratch.git("commit", "-q", "--allow-empty", "-m", "Base")
        stage(after)
        return decision_of(gate, scratch, after)


def decision_of(gate: str, scratch: Scratch, commit: str) -> dict[str, Any]:
    run = scratch.measure((gate, "triage", "--format=json"))
    if run.code:
        sys.exit(f"Triage failed for {commit}: {run.err}")
    return dict(json.loads(run.out)["decision"])


def recent_skips(gate: str, clone: Path, length: int) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        scratch, skips = Scratch(Path(folder)), []
        for commit in borrow_history(scratch, clone, "HEAD", length):
            scratch.git("update-ref", "HEAD", f"{commit}^")
            scratch.git("read-tree", commit)
            skips.append(decision_of(gate, scratch, commit)["action"] == "skip")
    return skips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder of clones, named NAME, OWNER/NAME or OWNER+NAME")
    parser.add_argument("corpus", type=Path, help="JSON lines with repo, sha, paths, kind and expect")
    parser.add_argument("--recent", type=count, metavar="N", help="replay each project's last N commits")
    parser.add_argument("--gate", default=GATE, help="another install of the program, to compare")
    args = parser.parse_args()
    rows = [json.loads(line) for line in args.corpus.read_text().splitlines()]
    results: dict[str, list[bool]] = defaultdict(list)
    for repo in sorted({row["repo"] for row in rows if args.recent}):
        skips = recent_skips(args.gate, find_clone(args.clones, repo), args.recent)
        results["recent commits skipped"] += skips
        print(f"{repo}: {sum(skips)} of {len(skips)} skipped", flush=True)
    for row in () if args.recent else rows:
        sides = [(f"{row['sha']}^", row["sha"], "")]
        if row["kind"] == "security":
            sides.append((row["sha"], f"{row['sha']}^", ", reversed"))
        for before, after, direction in sides:
            decision = replay(args.gate, find_clone(args.clones, row["repo"]), before, after, row["paths"])
            results[GROUPS.get(row["kind"], NOISE) + direction].append(decision["action"] == row["expect"])
            if decision["action"] != row["expect"]:
                said = f"{decision['action']} ({decision['rule']}): {decision['reason']}"
                print(f"miss: {row['repo']} {row['sha'][:10]} {row['kind']}{direction}: {said}")
    for group, outcomes in results.items():
        print(f"{group}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.0%})")


if __name__ == "__main__":
    main()
