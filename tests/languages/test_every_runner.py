"""What every runner must do, against its real toolchain."""

import sys

import pytest

from tests.languages.kits import KITS, TYPESCRIPT_KITS

# The other tests here take the default, which is bubblewrap where that is installed.
LANDLOCK = {"DUAL_BRAIN_SANDBOX": "landlock"} if sys.platform == "linux" else {}
VERDICTS = {
    "passing": ("refuted", "passes"),
    "crashing": ("reproduced", "no fix"),
    "intended": ("reproduced", "no fix"),
    "not compiling": ("inconclusive", "itself is broken"),
    "own mistake": ("inconclusive", "itself is broken"),
    "no call": ("inconclusive", "never calls"),
    "reads source": ("inconclusive", "never calls"),
    "exits": ("inconclusive", ""),
    "not installed": ("inconclusive", "not installed"),
}


def every(kits):
    return pytest.mark.parametrize("kit", kits.values(), ids=kits)


@every(KITS | TYPESCRIPT_KITS)
def test_a_proven_bug_blocks_until_its_fix_is_applied(kit, project, model):
    kit.start(project)
    kit.stage_change(project)
    model.finds(kit.finding())
    before = project.state()

    report = project.review()

    [finding] = report["completed"]
    assert (report["status"], finding["proof"]) == ("blocked", "fixed")
    assert "-200" in finding["trial"]["output"]
    assert not finding["trial"]["crashed"]
    assert any(kit.existing_test in each["evidence"] for each in report["confirmed"])
    assert project.state() == before

    assert project.gate("apply").code == 0

    assert kit.fix[1] in project.read(kit.source)
    assert project.read(kit.test_path) == kit.finding()["test"]
    assert project.review()["status"] == "passed"


@every(KITS)
def test_only_a_real_failure_counts(kit, project, model):
    kit.start(project)
    kit.stage_change(project)
    cases = [case for case in VERDICTS if case in kit.statements]
    # A finding is known by its quote, so each needs a line of its own.
    lines = [line.strip() for line in kit.addition.split("\n") if len(line.strip()) > 12]
    model.finds(*(kit.finding(case, quote=line, edits=[]) for case, line in zip(cases, lines, strict=False)))

    report = project.review("--depth", "quick", env=LANDLOCK)

    found = {each["title"]: each for section in ("flagged", "dismissed") for each in report[section]}
    seen = {title: (each["proof"], each["trial"]["note"]) for title, each in found.items()}
    for case in cases:
        assert seen[case][0] == VERDICTS[case][0], found[case]["trial"]
        assert VERDICTS[case][1] in seen[case][1], found[case]["trial"]
    assert found["crashing"]["trial"]["crashed"]
    assert not found["crashing"]["trial"]["intended"]
    assert f"on purpose, at {kit.source}:" in found["intended"]["trial"]["intended"]
    assert report["status"] == "passed"


@every(KITS)
def test_a_regression_blocks_with_no_model(kit, project):
    kit.start(project)
    project.stage({kit.source: kit.base[kit.source].replace(*kit.regression)})
    project.write({kit.source: kit.base[kit.source]})  # the working tree would pass

    report = project.review("--force")

    [finding] = report["flagged"]
    assert (finding["pattern"], finding["path"], finding["blocking"]) == (
        "regression",
        kit.existing_test,
        True,
    )
