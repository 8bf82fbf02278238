"""A test command from the config."""

import json
import shutil
from pathlib import Path

import pytest

from tests.languages.kits import (
    COMMAND,
    NODE,
    allow_ample_time,
    blockers,
)


@pytest.mark.parametrize(
    ("command", "advice"), [("no-such-program {files}", "sandbox_read"), ("run 'unclosed", "is malformed")]
)
def test_a_command_that_cannot_start_is_explained(command, advice, project):
    project.commit(COMMAND.base)
    project.configure(json.dumps({"projects": [{"command": command}]}))
    COMMAND.stage_change(project)

    result = project.gate("run")

    assert result.code == 0
    assert advice in result.text


def test_a_command_has_node_modules_and_all_tests_where_none_names_the_change(project):
    project.write(
        {"node_modules/.bin/check": "#!/bin/sh\necho '<testsuite><testcase name=\"a\"/></testsuite>' >$1"}
    )
    (project.root / "node_modules/.bin/check").chmod(0o755)
    project.stage({"rates.js": "", "test/prices.js": ""})
    project.configure(json.dumps({"projects": [{"command": "check {report}"}]}))
    with project.tests_of("rates.js") as tests:
        [file] = tests.runner.related(["rates.js"])
        assert [result.outcome for result in tests.run(file).results] == ["passed"]


def test_a_report_that_names_no_files_is_taken_file_by_file(project):
    NODE.start(project)
    command = "node --test --test-reporter=junit --test-reporter-destination={report} {files}"
    node = Path(shutil.which("node", path=project.env["PATH"])).resolve()
    allow_ample_time(project, f"sandbox_read: [{node.parents[1]}]\n")
    project.configure(json.dumps({"projects": [{"command": command}]}))
    project.commit({"test/cart-types.test.js": NODE.test('assert.equal(typeof cart.subtotal([]), "number")')})
    project.stage({NODE.source: NODE.base[NODE.source].replace(*NODE.regression)})

    assert blockers(project.review("--force")).keys() == {NODE.existing_test}
