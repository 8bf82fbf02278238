"""How many real commits triage decides as their labels say.

Each row of the corpus is replayed in a scratch repository and put to the installed program: its `paths` are
committed as at `sha^` and staged as at `sha`. Security rows are also replayed in reverse. No commit message
is given, as at the pre-commit stage.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from scratch import GATE, Scratch

GROUPS = {"security": "security rows reviewed", "logic": "logic rows reviewed", "small": "small rows skipped"}
NOISE = "format, comment, docs, typo, version and config rows skipped"


def find_clone(clones: Path, repo: str) -> Path:
    names = (repo.replace("/", "+") + "/repo", repo.replace("/", "+"), repo, repo.split("/")[1])
    for name in names:
        if (clones / name).is_dir():
            return (clones / name).resolve()
    sys.exit(f"There is no clone of {repo}. Clone it to {clones / names[-1]}.")


def replay(clone: Path, before: str, after: str, paths: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        objects = scratch.git(
            "-C", str(clone), "rev-parse", "--path-format=absolute", "--git-path", "objects"
        )
        (scratch.root / ".git/objects/info/alternates").write_text(objects)

        def stage(commit: str) -> None:
            listing = scratch.git(
                "-C", str(clone), "--literal-pathspecs", "ls-tree", "-r", commit, "--", *paths
            )
            scratch.git("read-tree", "--empty")
            scratch.git("update-index", "--index-info", stdin=listing)

        stage(before)
        scratch.git("commit", "-q", "--allow-empty", "-m", "Base")
        stage(after)
        run = scratch.measure((GATE, "triage", "--format=json"))
    if run.code:
        sys.exit(f"Triage failed for {after}: {run.err}")
    return dict(json.loads(run.out)["decision"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder of clones, named NAME, OWNER/NAME or OWNER+NAME")
    parser.add_argument("corpus", type=Path, help="JSON lines with repo, sha, paths, kind and expect")
    args = parser.parse_args()
    results: dict[str, list[bool]] = defaultdict(list)
    for row in map(json.loads, args.corpus.read_text().splitlines()):
        sides = [(f"{row['sha']}^", row["sha"], "")]
        if row["kind"] == "security":
            sides.append((row["sha"], f"{row['sha']}^", ", reversed"))
        for before, after, direction in sides:
            decision = replay(find_clone(args.clones, row["repo"]), before, after, row["paths"])
            results[GROUPS.get(row["kind"], NOISE) + direction].append(decision["action"] == row["expect"])
            if decision["action"] != row["expect"]:
                said = f"{decision['action']} ({decision['rule']}): {decision['reason']}"
                print(f"miss: {row['repo']} {row['sha'][:10]} {row['kind']}{direction}: {said}")
    for group, outcomes in results.items():
        print(f"{group}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / len(outcomes):.0%})")


if __name__ == "__main__":
    main()
