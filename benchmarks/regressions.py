"""Real commits, replayed: how many bugs the gate stops with your model, and how many sound commits.

    python benchmarks/regressions.py CLONES                  the built-in checks alone
    python benchmarks/regressions.py CLONES --model NAME [--base-url URL] [--key-variable NAME]

CLONES holds a full clone of each repository in regressions.jsonl, under its own name. The list is
model-labelled: a `bug` was fixed later, and the lines of a `clean` commit were never changed again.

Each commit is staged on its parent's tree, in a repository with no other history, and reviewed once at each
depth. pip installs its requirements into a temporary environment. A patch is right if the row's hidden
check, which no reviewer sees, passes with it in the gate's sandbox. A stop counts whatever its reason.

A run that was stopped goes on from its results file; delete that file after changing the gate.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from quality_harness import command
from quality_harness.command import Model, Results
from quality_harness.workspace import Workspace
from scratch import GATE, print_table

from dual_brain_gate.domain.errors import UsageError

_CHECK = "test_hidden_check.py"
_COLUMNS = (
    *("depth", "bugs stopped", "right patches", "stopped or patched", "sound commits stopped"),
    *("not reviewed", "calls", "tokens in", "tokens out", "median tokens in"),
)


class Commit(NamedTuple):
    repo: str
    sha: str
    label: str
    request: str
    requires: tuple[str, ...]
    fix_sha: str
    check: str

    @property
    def name(self) -> str:
        return f"{self.repo.rpartition('/')[2]}-{self.sha[:7]}"


class Outcome(NamedTuple):
    depth: str
    status: str
    patch: str  # right, wrong, or empty
    calls: int
    input_tokens: int
    output_tokens: int
    failure: str
    blocking: tuple[str, ...]  # for a reader of the results file


def read_commits(path: Path) -> list[Commit]:
    try:
        rows = [json.loads(line) for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
        return [
            Commit(
                *(row[key] for key in ("repo", "sha", "label")),
                row.get("request") or "",
                tuple(row.get("requires", ())),
                *(row[key] if row["label"] == "bug" else "" for key in ("fix_sha", "check")),
            )
            for row in rows
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        hint = "Each line is JSON with repo, sha and label, and for a bug fix_sha and check."
        raise UsageError(f"Cannot read {path}: {error!r}.", hint) from None


def in_clone(clones: Path, commit: Commit, *args: str, stdin: str = "") -> bytes:
    clone = clones / commit.repo.rpartition("/")[2]
    done = subprocess.run(("git", "-C", str(clone), *args), input=stdin.encode(), capture_output=True)
    if done.returncode:
        hint = f"Run: git clone https://github.com/{commit.repo} {clone}"
        raise UsageError(f"{clone} is no clone that has {commit.sha}.", hint)
    return done.stdout


def trees_of(clones: Path, commit: Commit) -> list[str]:
    """The parent's, its own and, for a bug, that of the fix."""
    names = (f"{each}^{{tree}}" for each in (f"{commit.sha}^", commit.sha, commit.fix_sha) if each)
    return in_clone(clones, commit, "rev-parse", *names).decode().split()


@cache
def interpreter(folder: Path, requires: tuple[str, ...]) -> str:
    home = Path(tempfile.mkdtemp(dir=folder))
    python = str(home / "bin/python")
    for argv in ((sys.executable, "-m", "venv", home), (python, "-m", "pip", "install", "pytest", *requires)):
        if (done := subprocess.run(argv, capture_output=True, text=True)).returncode:
            message = f"Cannot install pytest {' '.join(requires)}: {done.stderr.strip()[-300:]}"
            raise UsageError(message, "Or name an interpreter that has them, with --python.")
    return python


def replay(commit: Commit, space: Workspace, python: str, args: argparse.Namespace) -> list[Outcome]:
    parent, own, *fixed = trees = trees_of(args.clones, commit)
    pack = in_clone(args.clones, commit, "pack-objects", "--revs", "--stdout", stdin="\n".join(trees) + "\n")
    (space.home / "trees.pack").write_bytes(pack)
    (space.home / "trees.pack").rename(space.root / ".git/objects/pack/trees.pack")
    space.git("index-pack", ".git/objects/pack/trees.pack")
    space.git("read-tree", "--reset", "-u", parent)
    space.git("commit", "-q", "-m", "Base")
    space.git("read-tree", "--reset", "-u", own)

    def check_fails(tree: str) -> dict[str, str]:
        return space.failures({_CHECK: commit.check.encode()}, [_CHECK], python, tree)

    def is_right(patch: str) -> bool:
        space.git("apply", "--cached", patch)
        patched = space.git("write-tree")
        space.git("read-tree", own)
        return not check_fails(patched)

    # Before any call is paid for: otherwise a right patch would be scored as wrong, or a wrong one as right.
    if fixed and (problem := check_fails(fixed[0]) or (not check_fails(own) and "it passes with the bug")):
        hint = "Try another Python with --python, or leave it out with --cases."
        raise UsageError(f"The check of {commit.name} does not tell the bug from its fix: {problem}.", hint)
    model, outcomes = Model.of(args), []
    space.configure(json.dumps(model.settings))
    for depth in args.depths:
        space.forget_reviews()
        options = [f"--depth={depth}", f"--python={python}", f"--deadline={args.deadline}", *model.options]
        options += [f"--request={commit.request}"] * (not args.no_request)
        report, _ = space.ask(GATE, "run", "--format=json", *options, env=model.env)
        patch = report["artifacts"]["patch"] if fixed else None
        outcomes.append(
            Outcome(
                depth,
                report["status"],
                "" if not patch else "right" if is_right(patch) else "wrong",
                *(report["usage"][key] for key in ("calls", "input_tokens", "output_tokens")),
                " ".join(report["failures"]),
                tuple(each["title"] for each in report["completed"] + report["flagged"] if each["blocking"]),
            )
        )
    return outcomes


def summary(results: Sequence[tuple[Commit, Outcome]]) -> list[str]:
    every = [outcome for _, outcome in results]
    bugs, sound = ([o for c, o in results if (c.label == "bug") == wanted] for wanted in (True, False))
    asked = [each.input_tokens for each in every if each.calls]
    return [
        command.share([each.status == "blocked" for each in bugs]),
        command.share([each.patch == "right" for each in bugs]),
        command.share([each.status == "blocked" or each.patch == "right" for each in bugs]),
        command.share([each.status == "blocked" for each in sound]),
        command.share([bool(each.failure) for each in every]),
        f"{sum(each.calls for each in every):,}",
        f"{sum(each.input_tokens for each in every):,}",
        f"{sum(each.output_tokens for each in every):,}",
        f"{statistics.median(asked):,.0f}" if asked else "-",
    ]


def measure(args: argparse.Namespace) -> int:
    model = Model.of(args)
    args.depths = args.depths if model.name else ["full"]
    chosen = command.select(read_commits(args.list), args)
    for commit in chosen:  # a missing clone is named at once
        trees_of(args.clones, commit)
    saved = Results(args.results, Outcome, (model.identity, args.depths, args.no_request))
    with tempfile.TemporaryDirectory(prefix="dual-brain-regressions-") as folder:
        for commit in command.with_progress(saved.waiting(chosen, args.retry)):
            python = args.python or interpreter(Path(folder), commit.requires)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                saved.add(commit, replay(commit, Workspace(Path(scratch)), python, args))

    print(f"## Real commits (model-labelled): {model.name or 'no model'}")
    depths = args.depths if model.name else ["built-in checks"]
    rows = ([depth, *summary([(c, saved.get(c)[at]) for c in chosen])] for at, depth in enumerate(depths))
    print_table(_COLUMNS, rows)
    cells = {c: [o.status + f", {o.patch} patch" * bool(o.patch) for o in saved.get(c)] for c in chosen}
    print_table(("commit", "label", *depths), ([c.name, c.label, *cells[c]] for c in chosen))
    command.print_failures(
        f"{c.name}, {o.depth}: {o.failure}" for c in chosen for o in saved.get(c) if o.failure
    )
    return 0


if __name__ == "__main__":
    parser = command.parser(__doc__, results="regressions-results.jsonl")
    parser.add_argument("clones", type=Path, metavar="CLONES", help="a folder of clones")
    parser.add_argument(
        "--list", type=Path, default=Path(__file__).with_suffix(".jsonl"), help="other commits"
    )
    parser.add_argument("--depths", nargs="+", choices=("quick", "full"), default=["quick", "full"])
    parser.add_argument("--no-request", action="store_true", help="review as a hook does, without the task")
    parser.add_argument(
        "--python", type=lambda text: str(Path(text).absolute()), help="one with the requirements"
    )
    sys.exit(command.run(parser, measure))
