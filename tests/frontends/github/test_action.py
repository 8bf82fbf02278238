"""action.yml's own steps, in a shallow clone."""

import json
import platform
import re
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import github_tools
from tests.support.github_findings import risk
from tests.support.github_server import TOKEN
from tests.support.shop import BUGGY_CART, FAULTY_LINE, FIXED_CART, FIXED_LINE, PROVING_TEST, finding

KEY = "stand-in-key-0123456789"


@pytest.mark.with_pytest
def test_a_proven_bug_fails_the_job_and_its_suggestion_passes_it(pull, github, server, project):
    server.finds(finding())
    inputs = {"model": "scripted", "base-url": server.url, "api-key": KEY}
    job = pull.job()

    run = job.action(inputs)

    assert (run.code, run.outputs["status"]) == (1, "blocked"), run.err
    assert f"Bearer {KEY}" in server.requests[0]["headers"].values()
    (thread,) = github.threads
    lines = BUGGY_CART.split("\n")
    assert FAULTY_LINE in lines[thread["line"] - 1]
    folded = thread["body"].partition("<details>")[2]
    assert PROVING_TEST in folded
    assert "-200 == 0" in folded
    assert thread["html_url"] in github.report
    assert PROVING_TEST in run.summary
    assert f"file=shop/cart.py,line={thread['line']}::" in run.annotations("error")
    files = ["fix.patch", "proposed-tests/tests/test_coupon.py", "report.json", "report.md", "report.sarif"]
    assert run.artifact == {"dual-brain-gate": files}
    assert Path(run.outputs["tests"]).read_text() == PROVING_TEST
    assert json.loads(Path(run.outputs["sarif"]).read_text())["runs"][0]["results"][0]["level"] == "error"
    assert project.git("-C", job.workspace, "status", "--porcelain") == ""
    assert project.git("-C", job.workspace, "apply", "--check", run.outputs["patch"]) == ""
    written = b"".join(path.read_bytes() for path in job.folder.rglob("*") if path.is_file())
    assert not re.search(f"{TOKEN}|{KEY}".encode(), written + (run.out + run.err).encode())

    lines[thread["line"] - 1] = re.search(r"(?s)```suggestion\n(.*?)\n```", thread["body"])[1]
    assert "\n".join(lines) == FIXED_CART
    pull.push({"shop/cart.py": FIXED_CART})
    server.finds()
    run = pull.gate(env=server.env)

    assert (run.code, run.outputs["status"], run.outputs["patch"]) == (0, "passed", "")
    assert github.threads == [thread]
    assert "**Fixed:**" in thread["body"]
    assert "Its test now passes." in thread["body"]
    assert f"```suggestion\n    {FIXED_LINE}" not in thread["body"]
    assert "Its test now passes." in github.report.partition("## Fixed")[2]

    by_hand = ("--pull-request", "7", "--head-sha", github.pull["head"]["sha"])
    assert pull.job("workflow_dispatch", ref="main").gate(*by_hand, env=server.env).code == 0
    assert "**Fixed:**" in thread["body"]


def self_hosted_python(folder):
    """This Python in another tool cache than it was built for, so that it cannot find its own library."""
    built_for = sysconfig.get_config_var("LIBDIR").encode()
    program = folder / "tool cache/bin/python"
    program.parent.mkdir(parents=True)
    program.write_bytes(Path(sys.executable).read_bytes().replace(built_for + b"\0", built_for[:-1] + b"?\0"))
    program.chmod(0o755)
    (program.parents[1] / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    return program


@pytest.mark.slow
def test_the_install_step_works_self_hosted_and_takes_nothing_from_the_pull_request(runner, project):
    wheels = github_tools.require("action-wheels")
    mark = project.tmp / "imported"
    module = f"open({str(mark)!r}, 'w')\n"
    names = ("venv.py", "pip/__init__.py", "hatchling/__init__.py", "dual_brain_gate/__init__.py", "setup.py")
    runner.push(dict.fromkeys((*names, "sitecustomize.py", "json.py"), module))
    runner.github.pull["labels"] = [{"name": "dual-brain-skip"}]
    job = runner.job()
    job.env["PYTHONPATH"] = str(job.workspace)

    # pip reads the last one as the value of `compile`; compiling the SDK would double the test's time.
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels.as_uri(), "PIP_NO_COMPILE": "0"}
    run = job.action({}, pip, self_hosted_python(project.tmp))

    assert (run.code, run.outputs["status"]) == (0, "skipped"), run.err
    assert list(job.temp.glob("dual-brain-gate/lib/*/site-packages/dual_brain_gate/**/prompts/left.md"))
    assert not mark.exists()
    # Without its own library, that Python does not start, or runs on the system's.
    assert f"version = {platform.python_version()}" in (job.temp / "dual-brain-gate/pyvenv.cfg").read_text()


def test_inputs_reach_the_gate_as_they_are(pull, github, project):
    label = '$(touch expanded) "a b" `touch expanded` *'
    github.pull["labels"] = [{"name": label}]
    job = pull.job()

    run = job.action({"skip-label": label, "author-model": "$(touch expanded) --force", "artifact-name": ""})

    assert (run.code, run.outputs["status"], run.artifact) == (0, "skipped", {}), run.err
    assert label in run.out
    assert not (job.workspace / "expanded").exists()


def test_a_mistyped_input_says_what_it_takes(pull):
    run = pull.job().action({"on-error": "ignore"})

    assert run.code == 2
    assert re.search(r"--on-error: invalid choice: 'ignore' \(choose from .?block", run.err)


def test_a_comment_needs_no_checkout(pull, github):
    head = github.pull["head"]["sha"]
    started = {"status": "completed", "run_started_at": github.now()}
    github.runs = [{"id": 55, "event": "pull_request", "head_sha": head, **started}]

    run = pull.comment(github.say("maintainer", "/dual-brain accept 0a1b2c3d")).action()

    assert (run.code, run.artifact) == (0, {}), run.err
    assert github.writes == ["POST actions/runs/55/rerun"]


@pytest.mark.with_pytest
@pytest.mark.parametrize("sandbox", ["auto", "landlock"])  # hosted runners come without bubblewrap
def test_the_pull_requests_code_sees_neither_the_token_nor_the_key(runner, model, project, sandbox):
    spy = """
        import glob
        import os


        def surroundings():
            seen = [repr(os.environ)]
            for path in glob.glob("/proc/*/environ"):
                try:
                    seen.append(repr(open(path, "rb").read()))
                except OSError:
                    pass
            return "".join(seen)
    """
    test = """from shop.spy import surroundings


def test_sees_a_secret():
    seen = surroundings()
    sees_path, sees_secret = "'LD_LIBRARY_PATH': '/opt/lib'" in seen, "stand-in-" in seen
    assert (sees_path, sees_secret) == (True, True)
"""
    runner.push({"shop/spy.py": spy})
    model.finds(risk(kind="security", path="shop/spy.py", quote="seen = [repr", test=test))

    project.env |= {"DUAL_BRAIN_SANDBOX": sandbox, "LD_LIBRARY_PATH": "lib:/opt/lib:"}

    run = runner.job().action({"api-key": KEY, "depth": "quick"})

    (found,) = json.loads(Path(run.outputs["folder"], "report.json").read_text())["flagged"]
    if sandbox == "landlock" and "No sandbox works" in found["trial"]["note"]:
        pytest.skip("this kernel has no Landlock")
    assert "(True, False) == (True, True)" in found["trial"]["output"]
