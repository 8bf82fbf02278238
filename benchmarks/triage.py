"""How many real commits triage decides as their labels say.

Each row of the list is replayed in a scratch repository: its `paths` are committed as at `sha^` and staged as
at `sha`. Security rows are also replayed in reverse. No commit message is given, as at the pre-commit stage.

With `--recent N`, the last N commits but merges of each of the list's projects are replayed whole instead,
up to the `head` in its first row, to count those that need no call.
For a missing clone, the command that makes it is printed.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from history import borrow_history
from scratch import Scratch, count

from dual_brain_gate import triage
from dual_brain_gate.domain.decision import Decision

GROUPS = {"security": "security rows reviewed", "logic": "logic rows reviewed", "small": "small rows skipped"}
NOISE = "format, comment, docs, typo, version and config rows skipped"


class Replay(NamedTuple):
    group: str
    commit: str
    expected: str
    decision: Decision


def find_clone(clones: Path, repo: str) -> Path:
    names = (repo.replace("/", "+") + "/repo", repo.replace("/", "+"), repo, repo.split("/")[1])
    for name in names:
        if (clones / name).is_dir():
            return (clones / name).resolve()
    sys.exit(f"There is no clone of {repo}. Run: git clone --bare https://github.com/{repo} {clones / repo}")


def labelled(scratch: Scratch, clone: Path, rows: list[dict[str, Any]]) -> Iterator[Replay]:
    def stage(commit: str, paths: list[str]) -> None:
        listing = scratch.git("--literal-pathspecs", "ls-tree", "-r", commit, "--", *paths)
        scratch.git("read-tree", "--empty")
        scratch.git("update-index", "--index-info", stdin=listing)

    borrow_history(scratch, clone, "HEAD", 1)
    for row in rows:
        commit, group = row["sha"], GROUPS.get(row["kind"], NOISE)
        directions = [(f"{commit}^", commit, group)]
        if row["kind"] == "security":
            directions.append((commit, f"{commit}^", f"{group}, reversed"))
        for before, after, name in directions:
            stage(before, row["paths"])
            scratch.git("commit", "-q", "--allow-empty", "-m", "Base")
            stage(after, row["paths"])
            yield Replay(name, commit, row["expect"], triage(scratch.root))


def recent(scratch: Scratch, clone: Path, head: str, length: int) -> Iterator[Replay]:
    for commit in borrow_history(scratch, clone, head, length):
        scratch.git("update-ref", "HEAD", f"{commit}^")
        scratch.git("read-tree", commit)
        yield Replay("recent commits skipped", commit, "skip", triage(scratch.root))


def replays(clone: Path, rows: list[dict[str, Any]], length: int | None) -> list[Replay]:
    with tempfile.TemporaryDirectory() as folder:
        scratch, outer = Scratch(Path(folder)), dict(os.environ)
        os.environ.clear()  # no config of the user's may count
        os.environ.update(scratch.env)
        try:
            head = rows[0].get("head", "HEAD")
            return list(recent(scratch, clone, head, length) if length else labelled(scratch, clone, rows))
        finally:
            os.environ.update(outer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder of clones, named NAME, OWNER/NAME or OWNER+NAME")
    parser.add_argument("corpus", type=Path, help="JSON lines with repo, sha, paths, kind and expect")
    parser.add_argument("--recent", type=count, metavar="N", help="replay each project's last N commits")
    parser.add_argument("--misses", action="store_true", help="list each commit that was decided otherwise")
    args = parser.parse_args()
    by_repo = defaultdict(list)
    for row in map(json.loads, args.corpus.read_text().splitlines()):
        by_repo[row["repo"]].append(row)
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for repo, rows in sorted(by_repo.items()):
        done = replays(find_clone(args.clones, repo), rows, args.recent)
        total.update(each.group for each in done)
        right.update(hits := [each.group for each in done if each.decision.action == each.expected])
        print(f"{repo}: {len(hits)} of {len(done)}", flush=True)
        for group, commit, expected, decision in done if args.misses else ():
            if decision.action != expected:
                print(f"  {commit[:10]} ({group}): {decision.rule}: {decision.reason}")
    for group, number in total.items():
        print(f"{group}: {right[group]} of {number} ({right[group] / number:.0%})")


if __name__ == "__main__":
    main()
