"""Each sandbox that starts here, against files and listeners that the test makes itself."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from dual_brain_gate.config.settings import Settings
from dual_brain_gate.errors import CannotRunError
from dual_brain_gate.proof.sandbox import Command, open_sandbox
from tests.support.project import eventually, is_running
from tests.support.shop import finding

PYTHON = os.path.realpath(sys.executable)
NAMES = {"linux": ["bubblewrap", "landlock"], "darwin": ["seatbelt"]}.get(sys.platform, [])


@pytest.fixture(params=NAMES)
def run(request, tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    try:
        sandbox = open_sandbox(Settings(sandbox=request.param, test_memory_mb=300), inside)
    except CannotRunError:
        if os.environ.get("CI") and request.param == "bubblewrap":
            raise
        pytest.skip(f"{request.param} does not start here")

    def run_python(code, seconds=60):
        return sandbox.run(Command((PYTHON, "-c", code), inside, readable=(Path(sys.base_prefix),)), seconds)

    return run_python


def test_it_can_write_inside_but_not_read_or_write_outside(run, tmp_path):
    private = tmp_path / "home" / ".ssh" / "id"
    private.parent.mkdir(parents=True)
    private.write_text("private")

    assert run("open('own', 'w').write('x')").code == 0
    assert "Error" in run(f"print(open({str(private)!r}).read())").output
    run(f"open({str(private)!r}, 'w')")
    run(f"import os; os.truncate({str(private)!r}, 0)")
    run(f"open({str(tmp_path / 'new')!r}, 'w')")
    assert private.read_text() == "private"
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("family", "kind"), [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_STREAM")]
)
def test_it_reaches_no_listener_outside(run, family, kind, tmp_path_factory):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(str(tmp_path_factory.mktemp("s") / "s") if family == "AF_UNIX" else ("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            listener.listen()
        listener.setblocking(False)
        code = f"from socket import *; s = socket({family}, {kind}); s.connect({listener.getsockname()!r})"
        run(f"{code}; s.send(b'x')")
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == "SOCK_STREAM" else listener.recv(1)


def test_it_sees_only_listed_variables(run, monkeypatch):
    monkeypatch.setenv("DUAL_BRAIN_API_KEY", "hidden")
    monkeypatch.setenv("GIT_INDEX_FILE", "hidden")
    seen = json.loads(run("import json, os; print(json.dumps(dict(os.environ)))").output)
    assert "hidden" not in seen.values()
    assert seen["HOME"] != os.environ["HOME"]


def test_it_cannot_read_the_environment_of_a_process_outside(run):
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath, "KEY": "hidden"}
    ) as outside:
        assert "hidden" not in run(f"print(open('/proc/{outside.pid}/environ').read())").output


@pytest.mark.skipif(sys.platform != "linux", reason="macOS does not enforce the limit")
def test_memory_is_limited(run):
    assert "MemoryError" in run("bytearray(600 * 2**20)").output


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(("ending", "seconds"), [("pass", 60), ("time.sleep(600)", 2)])
def test_no_process_is_left_behind(run, ending, seconds):
    mark = f"600.{os.getpid()}"
    code = f"import subprocess, time; subprocess.Popen(['sleep', '{mark}'], start_new_session=True); {ending}"

    assert run(code, seconds).timed_out == (ending != "pass")
    assert eventually(lambda: not is_running("sleep", mark))


def test_with_no_sandbox_nothing_runs_unless_the_user_turns_it_off(shop, model):
    marker = shop.home / "ran"
    model.finds(finding(test=f"open({str(marker)!r}, 'w')\n{finding()['test']}"))
    shop.env["DUAL_BRAIN_SANDBOX"] = "landlock" if sys.platform == "darwin" else "seatbelt"

    report = shop.review()
    assert (report["status"], report["flagged"][0]["proof"]) == ("passed", "not_run")
    assert "sandbox: off" in report["flagged"][0]["trial"]["note"]

    del shop.env["DUAL_BRAIN_SANDBOX"]
    shop.configure("sandbox: off")
    assert "a repository may not set it" in shop.gate("run").text
    assert not marker.exists()

    shop.configure_user("sandbox: off")
    assert "The sandbox is off" in shop.gate("run").text
    assert marker.exists()
    assert len(model.prompts("questions")) == 1


def test_what_a_test_does_to_the_snapshot_is_undone_before_the_next_run(shop, model):
    vandal = "import os\ndef teardown_module():\n    os.remove('shop/cart.py')\n"
    vandal += "    open('conftest.py', 'w').write('(')\n"
    model.finds(finding(test=finding()["test"] + vandal))
    before = shop.state()
    assert shop.review()["completed"]
    assert shop.state() == before
