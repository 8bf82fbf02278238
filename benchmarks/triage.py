"""How many real commits triage decides as their labels say.

Each row of the corpus is replayed in a scratch repository and put to the installed program: its `paths` are
committed as at `sha^` and staged as at `sha`. Security rows are also replayed in reverse. No commit message
is given, as at the pre-commit stage.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

GROUPS = {"security": "security rows reviewed", "logic": "logic rows reviewed", "small": "small rows skipped"}
NOISE = "format, comment, docs, typo, version and config rows skipped"


def find_clone(clones: Path, repo: str) -> Path:
    names = (repo.replace("/", "+") + "/repo", repo.replace("/", "+"), repo, repo.split("/")[1])
    for name in names:
        if (clones / name).is_dir():
            return (clones / name).resolve()
    sys.exit(f"There is no clone of {repo}. Clone it to {clones / names[-1]}.")


def replay(clone: Path, before: str, after: str, paths: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as home:
        root = Path(home, "repo")
        root.mkdir()
        env = {"PATH": os.environ["PATH"], "HOME": home, "GIT_CONFIG_NOSYSTEM": "1"}

        def run(*command: str, cwd: Path = root, stdin: bytes = b"") -> bytes:
            done = subprocess.run(command, cwd=cwd, env=env, input=stdin, capture_output=True)
            if done.returncode:
                sys.exit(f"{' '.join(command[:4])} failed for {after}: {done.stderr.decode()}")
            return done.stdout

        def stage(commit: str) -> None:
            listing = run("git", "--literal-pathspecs", "ls-tree", "-rz", commit, "--", *paths, cwd=clone)
            run("git", "read-tree", "--empty")
            run("git", "update-index", "-z", "--index-info", stdin=listing)

        run("git", "init", "-q")
        objects = run("git", "rev-parse", "--path-format=absolute", "--git-path", "objects", cwd=clone)
        (root / ".git/objects/info/alternates").write_bytes(objects)
        stage(before)
        identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
        run("git", *identity, "commit", "-q", "--allow-empty", "-m", "Base")
        stage(after)
        output = run(sys.executable, "-m", "dual_brain_gate", "triage", "--format", "json")
    decision: dict[str, Any] = json.loads(output)["decision"]
    return decision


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
