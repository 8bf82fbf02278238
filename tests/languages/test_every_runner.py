"""What every runner must do, against its real toolchain."""

import json
import sys

import pytest

from tests.languages.kits import (
    COMMAND,
    GO,
    KITS,
    NODE,
    NODE_TYPESCRIPT,
    RUST,
    TYPESCRIPT_KITS,
    VITEST,
    allow_ample_time,
    blockers,
)

# The other tests here take the default, which is bubblewrap where that is installed.
LANDLOCK = "landlock" if sys.platform == "linux" else "auto"
IN_ONE_FILE = {
    "failing": "assertion",
    "passing": "passed",
    "crashing": "crash",
    "intended": "crash",
    "own mistake": "broken",
}


def every(kits, always=None):
    """Those that are not named in `always` count as slow."""
    marks = {name: [] if name in (always or kits) else [pytest.mark.slow] for name in kits}
    return pytest.mark.parametrize(
        "kit", [pytest.param(kit, id=name, marks=marks[name]) for name, kit in kits.items()]
    )


@every({"node": NODE, "go": GO, "rust": RUST, "command": COMMAND})
def test_a_proven_bug_blocks_until_its_fix_is_applied(kit, project, model):
    kit.start(project)
    kit.stage_change(project)
    model.finds(kit.finding())
    before = project.state()

    report = project.review()

    [finding] = report["completed"]
    assert (report["status"], finding["proof"]) == ("blocked", "fixed")
    assert "-200" in finding["trial"]["output"]
    assert any(kit.existing_test in each["evidence"] for each in report["confirmed"])
    assert project.state() == before

    assert project.gate("apply").code == 0

    assert kit.fix[1] in project.read(kit.source)
    assert project.read(kit.test_path) == kit.finding()["test"]
    assert project.review()["status"] == "passed"


@every({name: KITS[name] for name in ("vitest", "jest", "mocha")} | TYPESCRIPT_KITS)
def test_each_other_framework_tells_a_bug_from_its_fix(kit, project):
    kit.start(project)
    kit.stage_change(project)
    before, test = project.state(), kit.finding()["test"]
    fixed = {kit.source: project.read(kit.source).replace(*kit.fix)}

    with project.tests_of(kit.source) as tests:
        assert tests.runner.related([kit.source]) == [kit.existing_test]
        assert tests.runner.test_path(kit.test_path, kit.source) == kit.test_path
        [failed] = tests.run(kit.test_path, test).results
        [passed] = tests.run(kit.test_path, test, fixed).results

    assert (failed.outcome, failed.ran_project) == ("assertion", True)
    assert (passed.outcome, passed.ran_project) == ("passed", True)
    assert "-200" in failed.output
    assert project.state() == before


@every(KITS, always=("node", "go", "rust", "command"))
def test_only_a_real_failure_counts(kit, project):
    kit.start(project)
    kit.stage_change(project)

    with project.tests_of(kit.source, sandbox=LANDLOCK) as tests:

        def run(*cases):
            results = tests.run(kit.test_path, kit.test(*map(kit.statements.get, cases))).results
            return sorted(results, key=lambda result: result.name)

        found = dict(zip(IN_ONE_FILE, run(*IN_ONE_FILE), strict=True))
        assert {case: result.outcome for case, result in found.items()} == IN_ONE_FILE
        assert all(result.ran_project for case, result in found.items() if case != "own mistake")
        assert found["crashing"].raised_in == found["intended"].raised_in == kit.source
        assert "negative tip" in project.read(kit.source).split("\n")[found["intended"].raised_at - 1]

        for case in ("no call", "reads source"):
            assert [(each.outcome, each.ran_project) for each in run(case)] == [("assertion", False)], case
        assert [each.outcome for each in run("not compiling")] == ["broken"]
        assert {each.outcome for each in run("exits")} <= {"broken"}
        if "not installed" in kit.statements:
            assert [each.outcome for each in run("not installed")] == ["environment"]


@every(KITS)
def test_an_existing_test_runs_on_the_staged_code(kit, project):
    kit.start(project)
    project.stage({kit.source: kit.base[kit.source].replace(*kit.regression)})
    project.write({kit.source: kit.base[kit.source]})  # the working tree would pass

    with project.tests_of(kit.source) as tests:
        assert tests.runner.related([kit.source])[0] == kit.existing_test
        run = tests.run(kit.existing_test)

    assert run.finished
    assert [(each.path, each.outcome) for each in run.results] == [(kit.existing_test, "assertion")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kit", "old", "new"),
    [
        (NODE, "it(", "it.skip("),
        (VITEST, "it(", "it.skip("),
        (GO, "if got", "t.Skip(); if got"),
        (RUST, "#[test]", "#[test]\n#[ignore]"),
    ],
    ids=["node", "vitest", "go", "rust"],
)
def test_a_skipped_test_refutes_nothing_wherever_it_was_proposed(kit, old, new, project):
    kit.equip(project)
    project.commit({path: text for path, text in kit.base.items() if path != kit.existing_test})
    kit.stage_change(project)
    test = kit.finding()["test"].replace(old, new)

    with project.tests_of(kit.source) as tests:
        run = tests.run(tests.runner.test_path("notes/proof.txt", kit.source), test)

    assert [each.outcome for each in run.results] == ["skipped"]


@pytest.mark.parametrize(
    ("kit", "fault", "is_tested"),
    [
        (RUST, 'pub const WRONG: i64 = "1";\n', False),
        (GO, 'var wrong int = "1"\n', False),
        (GO, 'var wrong int = "1"\n', True),
        (VITEST, "const wrong = ;\n", True),
        (NODE_TYPESCRIPT, "const wrong = ;\n", True),
    ],
    ids=["rust", "go-untested", "go", "vitest", "tsx"],
)
def test_code_that_stops_compiling_blocks_with_a_new_test_or_none(kit, fault, is_tested, project):
    allow_ample_time(project)
    kit.equip(project)
    project.commit({path: text for path, text in kit.base.items() if path != kit.existing_test})
    tests = {kit.existing_test: kit.base[kit.existing_test]} if is_tested else {}
    project.stage({kit.source: kit.base[kit.source] + fault, **tests})

    report = project.review("--force")

    finding = blockers(report)[kit.source]
    assert (finding["line"], finding["origin"]) == (kit.base[kit.source].count("\n") + 1, "regression")
    assert "test-first" not in json.dumps(report)
