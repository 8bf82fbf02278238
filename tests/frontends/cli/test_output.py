import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.project import GATE
from tests.support.shop import FAULTY_LINE, FIXED_LINE, PROVING_TEST, edit, finding


def test_the_json_has_the_documented_shape_and_the_artifacts_exist(shop, model):
    model.finds(finding())
    out = shop.home / "out"
    result = shop.gate("run", "--format", "json", "--out", out)
    report = result.json

    assert (result.code, report["schema"], report["status"]) == (1, 1, "blocked")
    assert {"action": "review", "rule": "size"}.items() <= report["decision"].items()
    assert {"confirmed", "flagged", "suggested", "dismissed", "unreviewed"} <= report.keys()
    expected = {"kind": "correctness", "severity": "high", "line": 32, "proof": "fixed", "blocking": True}
    assert expected.items() <= report["completed"][0].items()
    assert (report["usage"]["calls"], report["usage"]["output_tokens"]) == (3, 30)
    artifacts = report["artifacts"]
    assert (artifacts["report"], artifacts["patch"]) == (str(out / "report.md"), str(out / "fix.patch"))
    assert [Path(path).read_text() for path in artifacts["tests"]] == [PROVING_TEST]
    assert json.loads((out / "report.json").read_text()) == report
    assert shop.gate("report", "--format", "markdown").out == (out / "report.md").read_text()


def test_report_repeats_the_last_run_and_lists_the_dismissed_on_request(shop, model):
    model.finds(finding(quote="invented()", test="", title="An invention"))
    printed = shop.gate("run").out
    assert "1 dismissed" in printed.splitlines()[-1]
    assert "An invention" not in printed
    assert shop.gate("report").out == printed
    assert "An invention" in shop.gate("report", "--dismissed").out


def test_a_skip_is_one_line(project):
    project.stage({"README.md": "Words.\n"})
    assert project.gate("run").out.startswith("dual-brain-gate: skipped (docs)")
    assert len(project.gate("report").out.splitlines()) == 1


def on_a_terminal(project, *args, env=None):
    controller, terminal = os.openpty()
    environment = project.env | {"TERM": "xterm"} | (env or {})
    with subprocess.Popen([GATE, *args], cwd=project.root, env=environment, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # Linux reports the end of a terminal as an error
            while chunk := os.read(controller, 4096):
                shown += chunk
    os.close(controller)
    return shown.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_and_colour_but_no_escape_from_the_model(shop, model):
    model.finds(finding(kind="risk", title="list[str] [/tmp/x] \x1b]0;owned\x07 \x9b2J"))

    shown = on_a_terminal(shop, "run")

    assert "\x1b[1;33m" in shown
    assert re.search(r"\r[\w ]+ \(\d+ s\)", shown)
    assert "list[str] [/tmp/x] \\x1b]0;owned\\x07 \\x9b2J" in shown
    assert "\x1b" not in on_a_terminal(shop, "report", env={"NO_COLOR": "1"})
    assert "\x1b" not in shop.gate("report").out + shop.gate("report", "--format", "markdown").out


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["run", "--base", "nowhere"], "git branch"),
        (["run", "--base", "--output=x"], "expected one argument"),
        (["run", "--base", "@{upstream}"], "git branch"),
        (["run", "--head", "main"], "--base REF"),
        (["run", "--request-file", "absent.txt"], "Check the path"),
        (["run", "--deadline", "0"], "positive number"),
        (["run", "--python", "absent/python"], "project's Python"),
        (["run", "--skip", " "], "needs a reason"),
        (["run", "--out", "shop/cart.py"], "writable folder"),
        (["run", "shop/cart.py"], "changes, not files"),
        (["rn"], "invalid choice"),
        ([], "commands:"),
    ],
)
def test_bad_input_gets_advice_and_changes_nothing(shop, args, advice):
    before = shop.state()
    result = shop.gate(*args)
    assert (result.code, result.out) == (2, "")
    assert advice in result.err
    assert "Traceback" not in result.err
    assert shop.state() == before


def test_outside_a_repository(project):
    result = project.gate("run", cwd=project.home, env={"GIT_CEILING_DIRECTORIES": str(project.home.parent)})
    assert result.code == 2
    assert "git init" in result.err


def test_done_with_nothing_staged_asks_for_a_base(project):
    result = project.gate("run", "--done", "--request", "Add coupons")
    assert result.code == 2
    assert "--base" in result.err


def test_a_report_fits_the_terminal_and_keeps_its_commands_whole(shop, model, no_related_tests):
    model.finds(finding(edits=[edit(FAULTY_LINE, f"{FIXED_LINE}  # {'never below zero, ' * 5}")]))
    blocked = shop.gate("run", env={"COLUMNS": "72"})
    failed = shop.gate(
        "run",
        "--force",
        "--base-url",
        model.url,
        "--model",
        "x",
        "--deadline",
        "0.001",
        env={"COLUMNS": "72"},
    )

    assert max(map(len, (blocked.out + failed.out).split("\n"))) <= 72
    assert re.search(r'dual-brain-gate reject \w+ --why "REASON"', blocked.out)
    assert re.search(r"`dual-brain-gate run --again .+`", failed.out)
