"""The secret scan beside Betterleaks: what each stops in real commits, and finds in labelled examples.

The commits are each clone's last ones that are no merges. EXAMPLES has one JSON object a line, with `rule`,
`path`, `text` and `secret` (true or false). Each example is scanned as a new file, and counts as found if
anything in it is reported. Betterleaks runs with its default rules, which contact nobody.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from scratch import count, print_table, progress

from dual_brain_gate import finders
from dual_brain_gate.domain.decision import Decision, Triage
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.redact import find_secrets
from dual_brain_gate.workspace import Workspace

# Rules for values that are meant to be published, which the gate must not block.
PUBLISHABLE = "-pub|-address|^mapbox-api-token|^posthog-project"


def reported_by(scanner: str, *arguments: str) -> list[dict]:
    command = (scanner, *arguments, "--no-banner", "--exit-code=0", "--jsonl", "--output=-")
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return [row["finding"] for row in map(json.loads, lines) if "finding" in row]


def replay(clone: Path, scanner: str, commits: int) -> tuple[object, ...]:
    repo, blocked = Repository(clone), 0
    history = repo.text("rev-list", "--no-merges", "--min-parents=1", f"-{commits}", "HEAD").split()
    for commit in history:
        workspace = Workspace(repo, changes.between(repo, f"{commit}^", commit), Settings(), Deadline(600))
        claims = finders.run("scan", finders.Scope(workspace, Triage(Decision("skip", "", "")))).claims
        blocked += bool(claims)
        for claim in claims:
            progress(f"gate: {clone.name} {commit[:10]} {claim.place.path}:{claim.place.line}")
    theirs = reported_by(scanner, "git", str(clone), f"--log-opts=--no-merges -{commits} HEAD")
    stopped = {finding["attributes"]["git.sha"] for finding in theirs}
    return clone.name, len(history), blocked, len(stopped)


def score(examples: list[dict], scanner: str) -> list[tuple[object, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        for number, example in enumerate(examples):
            file = Path(folder, str(number), Path(example["path"] or "example.txt").name)
            file.parent.mkdir()
            file.write_text(example["text"])
        theirs = {Path(each["location"]["path"]).parent.name for each in reported_by(scanner, "fs", folder)}
    results = defaultdict(lambda: defaultdict(list))
    for number, example in enumerate(examples):
        found = list(find_secrets(example["text"], example["path"] or "example.txt"))
        outcome = any(secret.certain for secret in found), bool(found), str(number) in theirs
        results["secrets" if example["secret"] else "no secrets"][example["rule"]].append(outcome)
        if example["secret"] and not re.search(PUBLISHABLE, example["rule"]):
            results["secrets that are not publishable"][example["rule"]].append(outcome)
    rows = []
    for label, by_rule in results.items():
        each = [outcome for outcomes in by_rule.values() for outcome in outcomes]
        shares = [tuple(map(mean, zip(*outcomes, strict=True))) for outcomes in by_rule.values()]
        for unit, table in (("example", each), ("rule", shares)):
            columns = (f"{mean(column):.1%}" for column in zip(*table, strict=True))
            rows.append((f"{label}, by {unit}", len(table), *columns))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder of clones")
    parser.add_argument("scanner", help="the betterleaks program")
    parser.add_argument("--commits", type=count, default=200)
    parser.add_argument("--examples", type=Path)
    options = parser.parse_args()
    clones = sorted(path.parent for path in options.clones.glob("*/.git"))
    rows = [replay(clone, options.scanner, options.commits) for clone in clones]
    print_table(("repository", "commits", "the gate blocks", "Betterleaks stops"), rows)
    if options.examples:
        examples = [json.loads(line) for line in options.examples.read_bytes().splitlines()]
        heading = ("examples", "count", "the gate blocks", "the gate hides", "Betterleaks reports")
        print_table(heading, score(examples, options.scanner))


if __name__ == "__main__":
    main()
