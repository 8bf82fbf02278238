"""What the release 8c09a2e stored opens whole. `record.py` had that release write the files."""

import json
import shutil
from pathlib import Path

import pytest

from tests.releases import scenario
from tests.support.model import ModelServer
from tests.support.project import GATE, Project

STORED = Path(__file__).with_name("8c09a2e")
PRINTED = json.loads((STORED / "printed.json").read_text())
[BLOCK] = PRINTED["report"]["completed"]
REJECTED = {each["title"]: each["id"] for each in PRINTED["silenced"]["rejected"]}


def restore(project, without=()):
    scenario.build(project)
    for stored, place in (("tracked", ".dual-brain"), ("git", ".git")):
        ignore = shutil.ignore_patterns(*without)
        shutil.copytree(STORED / stored, project.root / place, ignore=ignore, dirs_exist_ok=True)
    for path in (
        *project.root.glob(".git/dual-brain/runs/*/report.*"),
        project.root / ".git/hooks/pre-commit",
    ):
        path.write_text(path.read_text().replace("@PROGRAM@", GATE).replace("@ROOT@", str(project.root)))
    return project


def as_far_as_in(old, new):
    """The new value without the keys that were added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as_in(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as_in, old, new))
    return new


def without_working_notes(value):
    """The release's manual said that these fields of a finding were the gate's own."""
    if isinstance(value, dict):
        own = ("has_basis", "at_base", "intended", "repairable")
        return {name: without_working_notes(item) for name, item in value.items() if name not in own}
    return list(map(without_working_notes, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("name", "command", "without"),
    [
        ("report", "report", ()),
        ("stats", "stats", ()),
        ("stats", "stats", ("memory.db",)),
        ("stats", "stats", ("journal.jsonl",)),
        ("memory", "memory list", ()),
        ("silenced", "memory list --silenced", ("verdicts",)),
        ("silenced", "memory list --silenced", ("journal.jsonl", "memory.db")),
    ],
)
def test_a_command_gives_the_same_values(project, name, command, without):
    result = restore(project, without).gate(*command.split(), "--format", "json")

    printed = json.loads(result.out.replace(str(project.root), "@ROOT@"))
    expected = without_working_notes(PRINTED[name])
    assert as_far_as_in(expected, printed) == expected


def test_the_config_still_counts(project):
    restore(project, without=("tasks",)).git("commit", "-q", "--no-verify", "-m", "Coupons")
    project.stage({"fixtures/big.py": "".join(f"def f{n}(): return {n}\n" for n in range(40))})
    assert project.review()["status"] == "skipped"

    project.stage({"shop/small.py": "".join(f"def f{n}(): return {n}\n" for n in range(7))})
    prompts = project.gate("run", "--dry-run").out
    assert "Totals are never rounded." in prompts
    assert "Prices are whole cents." in prompts


@pytest.mark.with_pytest
def test_the_hook_stops_the_commit_until_the_open_block_is_applied(project):
    restore(project)

    stopped = project.shell("git", "commit", "-m", "Coupons")
    assert stopped.code == 1
    assert BLOCK["id"] in stopped.text

    assert project.gate("apply").code == 0
    assert scenario.FIXED_LINE in project.git("show", ":shop/cart.py")
    committed = project.shell("git", "commit", "-m", "Coupons")
    assert committed.code == 0, committed.text


def test_a_write_keeps_all_that_the_tracked_files_held(project):
    before = restore(project).state()

    assert project.gate("memory", "add", "Stock is counted nightly.").code == 0

    items = project.gate("memory", "list", "--format", "json").json["items"]
    assert {item["id"] for item in items} > {item["id"] for item in PRINTED["memory"]["items"]}
    assert {path.name for path, data in before.items() if path.read_bytes() != data} == {"MEMORY.md"}


@pytest.fixture(scope="module", params=["own", "teammate"])
def review_again(request, tmp_path_factory):
    """The same findings once more, with only the user's own verdicts or only the shared ones."""

    others = ("verdicts",) if request.param == "own" else ("journal.jsonl", "memory.db")
    project = restore(Project(tmp_path_factory.mktemp("release")), without=("tasks", *others))
    model = ModelServer()

    def findings(request):
        """A masked value is quoted as the reviewer is shown it today."""
        found = json.dumps([*scenario.REJECTED, scenario.remark("New", "shop/cart.py", "return 0")])
        for name, value in (("api_key = ", "load_v2_signing_key"), ('credentials: "', "same-origin")):
            if name + value not in request["messages"][1]["content"]:
                found = found.replace(value, "[REDACTED]")
        return {"findings": json.loads(found)}

    model.scripts["findings"] = [findings]
    yield project.review(env=model.env)
    model.stop()


@pytest.mark.parametrize("title", [title for title in REJECTED if not title.startswith("Magic")])
def test_a_rejected_finding_stays_rejected(review_again, title):
    dismissed = {each["title"]: each["why"] for each in review_again["dismissed"]}

    assert dismissed.get(title) == "rejected before"
    assert "New" in [each["title"] for each in review_again["flagged"]]
