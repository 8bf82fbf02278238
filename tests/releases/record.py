"""Has an installed release store its files, and keeps them: python -m tests.releases.record PROGRAM FOLDER"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.releases import scenario
from tests.support.model import ModelServer
from tests.support.project import Project

CONFIG = 'threshold: 5\nignore: ["fixtures/**"]\nconstraints: ["Totals are never rounded."]\n'
MEMORY = """\
# Project Memory

Ask in the billing channel first.

## Hot Memory
- [decision][pinned][refs:3] Prices are whole
  cents.
  - Even in a café's currency.

## Warm Memory
### Coupons
* [constraint][owner:billing] Coupons never stack.

| Code | Worth |
|---|---|
| WELCOME | 500 |

```
- [decision] Only an example.
```

**Archived Decisions**
• [rejected] `float_total()` drifted by a cent.
"""
PRINTED = {
    "report": ("report",),
    "stats": ("stats",),
    "memory": ("memory", "list"),
    "silenced": ("memory", "list", "--silenced"),
}


def record(program, folder, project, model):
    def gate(*args):
        result = project.shell(program, *args)
        assert result.code in (0, 1), result.err
        return result

    scenario.build(project)
    project.write({".dual-brain/config.yaml": CONFIG, ".dual-brain/MEMORY.md": MEMORY})
    gate("init")
    gate("correct", "Don't store prices as floats.")
    gate("run", "--skip", "a hotfix")
    project.env |= model.env

    def as_the_reviewer_sees(finding, prompt):
        """The release masked the values on two of the quoted lines."""
        quote = finding["quote"]
        for name, value in (("api_key = ", "load_v2_signing_key"), ('credentials: "', "same-origin")):
            assert name + "[REDACTED]" in prompt
            quote = quote.replace(value, "[REDACTED]")
        return finding | {"quote": quote}

    found = [scenario.DEFECT, *scenario.REJECTED, *scenario.SILENCED, *scenario.ACCEPTED]
    model.scripts["findings"] = [
        lambda request: {
            "findings": [as_the_reviewer_sees(f, request["messages"][1]["content"]) for f in found]
        }
    ]
    flagged = gate("run", "--format", "json", "--author-skill", "tdd").json["flagged"]
    gate("accept", *(each["id"] for each in flagged if each["pattern"] == "unchecked-input"))
    gate(
        "reject", *(each["id"] for each in flagged if each["pattern"] != "unchecked-input"), "--why", "Meant."
    )
    gate("run")

    printed = {name: gate(*args, "--format", "json").json for name, args in PRINTED.items()}
    state = project.root / ".git/dual-brain"
    last_run = Path(printed["report"]["artifacts"]["report"]).parent
    shutil.copytree(project.root / ".dual-brain", folder / "tracked")
    shutil.copytree(state / "tasks", folder / "git/dual-brain/tasks")
    shutil.copytree(last_run, folder / "git/dual-brain/runs" / last_run.name)
    for name in ("dual-brain/journal.jsonl", "dual-brain/memory.db", "hooks/pre-commit"):
        (folder / "git" / name).parent.mkdir(exist_ok=True)
        shutil.copy(project.root / ".git" / name, folder / "git" / name)
    (folder / "printed.json").write_text(json.dumps(printed, indent=2) + "\n")
    for path in filter(Path.is_file, folder.rglob("*")):
        data = path.read_bytes().replace(program.encode(), b"@PROGRAM@")
        path.write_bytes(data.replace(bytes(project.root), b"@ROOT@"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(sys.argv[1], Path(sys.argv[2]), Project(Path(scratch)), ModelServer())
