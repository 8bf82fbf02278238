"""Interruptions, a full disk and runs side by side lose nothing and leave nothing."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.project import GATE, eventually, is_running
from tests.support.shop import finding


@pytest.mark.with_pytest
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("number", "sandbox"), [(signal.SIGINT, "auto"), (signal.SIGTERM, "auto"), (signal.SIGTERM, "landlock")]
)
def test_a_signal_during_a_test_leaves_no_process_or_snapshot(shop, number, sandbox):
    mark = f"600.{os.getpid()}"
    shop.stage(
        {"tests/test_slow.py": f"import os, shop.cart\ndef test_it():\n    os.system('sleep {mark}')\n"}
    )
    shop.configure("test_budget: 100")
    before = shop.state()
    env = shop.env | {"DUAL_BRAIN_SANDBOX": sandbox}

    def heed_interrupts():  # a suite that runs in the background starts with them ignored
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        [GATE, "run"], cwd=shop.root, env=env, stderr=subprocess.PIPE, preexec_fn=heed_interrupts
    ) as gate:
        while not is_running("sleep", mark) and gate.poll() is None:
            time.sleep(0.05)
        gate.send_signal(number)
        assert b"Traceback" not in gate.stderr.read()

    assert gate.returncode == 128 + number
    assert eventually(lambda: not is_running("sleep", mark))
    assert list(shop.tmp.iterdir()) == []
    assert shop.state() == before


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap makes the small file system")
@pytest.mark.parametrize(("full", "code"), [("tmp", 3), ("state", 1)])
def test_a_full_disk_is_never_a_pass(shop, model, full, code):
    folder = shop.tmp if full == "tmp" else shop.root / ".git/dual-brain"
    folder.mkdir(exist_ok=True)
    model.finds(finding())
    before = shop.state()
    small = ("bwrap", "--dev-bind", "/", "/", "--size", "4096", "--tmpfs", folder)

    result = shop.shell(*small, GATE, "run", env={"DUAL_BRAIN_SANDBOX": "off"})

    assert result.code == code
    assert "No space left" in result.text
    assert "Traceback" not in result.err
    assert shop.state() == before


def test_runs_side_by_side_agree(shop, model):
    model.finds(finding())
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: shop.review(), range(3)))
    assert [report["status"] for report in reports] == ["blocked"] * 3
    assert len({report["artifacts"]["report"] for report in reports}) == 3
    assert shop.gate("apply").code == 0


def test_old_runs_are_pruned_and_damaged_state_is_passed_over(shop, model):
    shop.review()
    state = shop.root / ".git/dual-brain"
    for path in (*state.glob("cache/*/*"), *state.glob("tasks/*"), *state.glob("runs/*/report.json")):
        path.write_text("{torn")
    for number in range(40):
        (state / f"runs/old-{number}").mkdir()
        os.utime(state / f"runs/old-{number}", (number, number))

    assert shop.review("--force")["status"] == "passed"
    assert len(list(state.glob("runs/*"))) == 30


def test_threads_never_see_sysconfig_half_filled(shop, model):
    """Before Python 3.12 it has no lock. Importing pydantic reads it, and so does the search for ty."""
    first_reader = """
        import sys, sysconfig, threading
        fill = sysconfig._init_posix
        def report(names):
            print(f"filled among {threading.active_count()} threads", file=sys.stderr)
            fill(names)
        sysconfig._init_posix = report
    """
    shop.write({shop.home / "sitecustomize.py": first_reader})

    result = shop.shell(GATE, "run", env={"PYTHONPATH": str(shop.home)})

    assert (result.code, len(model.requests)) == (0, 2), result.err
    assert "filled among 1 threads" in result.err
