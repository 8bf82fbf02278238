"""The package as a program uses it."""

import textwrap

from tests.support.project import BIN
from tests.support.shop import finding

PROGRAM = """
    import os, sys
    from pathlib import Path
    import dual_brain_gate
    from dual_brain_gate import GateError, apply, review, triage

    path, here = Path(sys.argv[1]), os.getcwd()
    assert triage(path).action == "review"
    report = review(path, base=None, model="scripted", request="Add coupons", depth="quick")
    assert (report.status, report.to_json()["schema"]) == ("blocked", 1)
    assert report.completed[0].title == report.to_json()["completed"][0]["title"]
    assert apply(path)[0] == "Applied 1 finding:"
    for folder, bad in ((path / "absent", {}), (here, {}), (path, {"base": "no"}), (path, {"depth": 3})):
        try:
            review(folder, **bad)
        except GateError:
            continue
        raise AssertionError(bad)
    assert os.getcwd() == here
    assert callable(dual_brain_gate.triage) and callable(dual_brain_gate.review)
"""


def test_it_neither_prints_nor_exits_and_ignores_another_repositorys_hook(shop, model):
    model.finds(finding())
    env = {"GIT_DIR": str(shop.home), "GIT_INDEX_FILE": "elsewhere"}
    result = shop.shell(BIN / "python", "-c", textwrap.dedent(PROGRAM), shop.root, cwd=shop.home, env=env)
    assert result == (0, "", "")


def test_verbose_logs_each_stage_and_its_time(shop, model):
    logged = shop.gate("run", "--verbose").err.splitlines()
    assert {"triage", "secrets", "references", "model review", "publishing"} <= {
        row.split(": ")[1] for row in logged
    }
    assert all(row.endswith(" s") for row in logged)
