"""Each sandbox that starts here, against files and listeners that the test makes itself."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from dual_brain_gate.domain.codebase import Command
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.settings import Settings
from dual_brain_gate.sandbox import Equipment, linux, open_sandbox, seatbelt
from tests.support.project import eventually, is_running
from tests.support.shop import finding

PYTHON = os.path.realpath(sys.executable)
NAMES = {"linux": ["bubblewrap", "landlock", "landlock-shared-network"], "darwin": ["seatbelt"]}.get(
    sys.platform, []
)


@pytest.fixture(params=NAMES)
def run(request, tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    try:
        sandbox = open_sandbox(Settings(sandbox=request.param.partition("-")[0], test_memory_mb=300), inside)
    except CannotRunError:
        if os.environ.get("CI") and request.param == "bubblewrap":
            raise
        pytest.skip(f"{request.param} does not start here")

    if "shared" in request.param:  # as where users may make no namespace
        sandbox.own_network = False

    def run_python(code, seconds=60, readable=(), **equipment):
        command = Command((PYTHON, "-c", code), inside, readable=(Path(sys.base_prefix), *readable))
        return sandbox.run(command, seconds, Equipment(**equipment))

    run_python.sandbox = sandbox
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


CHANGE_OUTSIDE = """
import ctypes, fcntl, os, struct
def syscall(*args):
    if ctypes.CDLL(None).syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in args)):
        raise OSError
def attempt(change, *args, **options):
    try:
        change(*args, **options)
        print("allowed:", change, args, options)
    except OSError:
        pass
for number, path in enumerate(PATHS):
    os.symlink(path, f"link{number}")
    os.symlink(os.path.dirname(path), f"folder{number}")
    targets = [path, os.path.relpath(path), f"link{number}", f"folder{number}/{os.path.basename(path)}"]
    for flags in (os.O_PATH, os.O_RDONLY, os.O_ACCMODE):
        try:
            fd = os.open(path, flags)
        except OSError:
            continue
        targets += [fd, f"/proc/self/fd/{fd}", f"/dev/fd/{fd}"]
        attempt(fcntl.ioctl, fd, 0x40086602, struct.pack("l", 0x80040))  # chattr +d
        attempt(fcntl.ioctl, fd, 0x401C5820, struct.pack("I24x", 0x80))
        attempt(syscall, 452, fd, b"", 0o777, 0x1000)  # fchmodat2
    attempt(os.link, path, "hard")
    attempt(os.utime, path, (1, 1), follow_symlinks=False)
    attempt(os.chmod, os.path.relpath(path), 0o777, dir_fd=os.open(".", os.O_PATH))
    attempt(syscall, 466, -100, path.encode(), 0, b"user.kept")  # removexattrat
    attempt(syscall, 469, -100, path.encode(), struct.pack("Q16x", 0x80), 24, 0)  # file_setattr
    for target in targets:
        attempt(os.chmod, target, 0o777)
        attempt(os.chown, target, os.getuid(), os.getgid())
        attempt(os.utime, target)
        attempt(os.setxattr, target, "user.new", b"x")
        attempt(os.removexattr, target, "user.kept")
print("done")
"""
CHANGE_INSIDE = """
import os, shutil, subprocess, tempfile, threading
os.chdir(tempfile.mkdtemp())
os.mkdir("a")
with open("a/file", "w") as file:
    os.chmod(file.fileno(), 0o600)
    os.chown(file.fileno(), os.getuid(), -1)
    os.chmod(f"/proc/self/fd/{file.fileno()}", 0o751)
os.utime("a/file", ns=(1, 2_000_000_003))
os.symlink("/usr", "a/link")
os.utime("a/link", (5, 5), follow_symlinks=False)
shutil.copytree("a", "b", symlinks=True)
thread = threading.Thread(target=shutil.copy2, args=("b/file", "copy"))
thread.start(), thread.join()
subprocess.run("cp -a b c && tar cf t c && rm -r c && tar xpf t && touch t", shell=True, check=True)
subprocess.run(["git", "init", "-q"], check=True)
assert [os.stat(name).st_mode & 0o777 for name in ("copy", "c/file")] == [0o751] * 2
assert (os.stat("copy").st_mtime_ns, os.lstat("c/link").st_mtime) == (2_000_000_003, 5)
os.chmod("absent", 0o600)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="makes Linux's system calls")
def test_it_changes_the_metadata_of_its_own_files_and_of_no_other(run, tmp_path):
    hidden, library = tmp_path / "inside-not" / "key", tmp_path / "venv" / "module.py"
    markers = [hidden, library, library.parent]
    for file in (hidden, library):
        file.parent.mkdir()
        file.touch(0o600)
    before = [marker.stat().st_ctime_ns for marker in markers]  # every change of metadata moves it

    outside = run(f"PATHS = {list(map(str, markers))}{CHANGE_OUTSIDE}", readable=[library.parent])

    assert outside.output == "done\n"
    assert [marker.stat().st_ctime_ns for marker in markers] == before
    assert run(CHANGE_INSIDE).output.endswith("No such file or directory: 'absent'\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")
def test_where_landlock_can_have_no_listener_or_is_old_changes_are_refused(tmp_path):
    # A process can have only one listener, and this takes it, as WSL does.
    outer = """
import os, sys
from dual_brain_gate.sandbox.landlock_launcher import kernel
kernel.call("prctl", 38, 1, 0, 0, 0)
kernel._REFUSED = ()
os.set_inheritable(*kernel.restrict_calls(abi=2, served=[]), True)
os.execv(sys.argv[1], sys.argv[1:])
"""
    inner = """
import os
open("own", "w").close()
for change in (lambda: os.chmod("own", 0o700), lambda: os.open("own", os.O_RDONLY | os.O_TRUNC)):
    try:
        change()
    except OSError as error:
        print(error.strerror)
"""
    command = Command(
        (PYTHON, "-c", inner), tmp_path, readable=(Path(sys.base_prefix),), writable=(tmp_path,)
    )
    argv = [sys.executable, "-c", outer, *linux.landlock(command, False, (), False)]

    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    if "Landlock is not available" in done.stderr:
        pytest.skip("landlock does not start here")
    assert done.stdout == "Operation not permitted\n" * 2, done.stderr


def test_the_macos_profile_allows_by_name():
    granted = (Path("/opt/homebrew"), Path("/opt/homebrew/var/fixtures"))
    rules = seatbelt.wrap(Command(("true",), Path("/w"), readable=granted, writable=(Path("/w"),)))[2]

    def last_rule(path):
        fitting = [rule for rule in rules.split("\n") if any(map(Path(path).is_relative_to, folders(rule)))]
        return fitting[-1].split()[0][1:] if fitting else "deny"

    def folders(rule):
        return re.findall(r'subpath "(.*?)"', rule)

    (sysctls,) = (rule for rule in rules.split("\n") if "sysctl" in rule)
    assert re.fullmatch(r'\(allow sysctl-read( \(sysctl-name(-prefix)? "[\w.]+"\))+\)', sysctls)
    assert not any(map("kern.procargs2.1".startswith, re.findall(r'"(.*?)"', sysctls)))
    assert rules.endswith("(deny system-fcntl (fcntl-command 80 110))")
    for path in ("/opt/homebrew/etc/my.cnf", "/usr/local/var/db", "/System/Volumes/Data/Users", "/dev/ttys1"):
        assert last_rule(path) == "deny"
    for path in ("/opt/homebrew/bin/node", "/usr/local/lib/a", "/opt/homebrew/var/fixtures/a", "/w/a"):
        assert last_rule(path) == "allow"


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


OWN_SOCKETS = """
import asyncio, os, socket
for family, address in (("INET", ("", 0)), ("UNIX", "own"), ("UNIX", f"\\0own{os.getpid()}")):
    family = getattr(socket, f"AF_{family}")
    with socket.socket(family) as server, socket.socket(family) as client:
        server.bind(address), server.listen()
        client.connect(server.getsockname()), client.send(b"x")
        print(server.accept()[0].recv(1).decode(), end="")
async def main():
    server = await asyncio.start_server(lambda reader, writer: writer.write(b"y"), "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection("localhost", server.sockets[0].getsockname()[1])
    print((await reader.read(1)).decode(), end="")
asyncio.run(main())
with socket.socket(type=socket.SOCK_DGRAM) as udp:
    udp.bind(("127.0.0.1", 0)), udp.sendto(b"z", udp.getsockname())
    print(udp.recv(1).decode())
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="macOS gives a test no sockets of its own")


@on_linux
def test_its_own_sockets_work(run):
    output = run(OWN_SOCKETS).output
    assert output == "xxxyz\n" if run.sandbox.own_network else "xxxy" in output


@on_linux
@pytest.mark.parametrize(
    ("family", "kind", "attempt"),
    [
        ("AF_INET", "SOCK_STREAM", "socket().sendto(b'x', MSG_FASTOPEN, ADDRESS)"),
        ("AF_INET", "SOCK_STREAM", "s = create_server(ADDRESS, reuse_port=True); print('sharing')"),
        (
            "AF_INET",
            "SOCK_STREAM",
            "s = create_server(('127.0.0.2', ADDRESS[1])); create_connection(ADDRESS)",
        ),
        ("AF_UNIX", "SOCK_STREAM", "import os; os.symlink(ADDRESS, 'link'); socket(AF_UNIX).connect('link')"),
        ("AF_UNIX", "SOCK_DGRAM", "socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', ADDRESS)"),
        ("abstract", "SOCK_STREAM", "socket(AF_UNIX).connect(ADDRESS)"),
    ],
)
def test_its_own_sockets_are_no_way_to_the_users(run, family, kind, attempt, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(getattr(socket, family, socket.AF_UNIX), getattr(socket, kind)) as listener:
        if family == "AF_INET":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        listener.bind({"AF_INET": ("127.0.0.1", 0), "AF_UNIX": path, "abstract": f"\0{path}"}[family])
        if kind == "SOCK_STREAM":
            listener.listen()
        listener.setblocking(False)
        done = run(f"from socket import *; ADDRESS = {listener.getsockname()!r}; {attempt}")
        assert done.code or (run.sandbox.own_network and done.output == "sharing\n")
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == "SOCK_STREAM" else listener.recv(1)


def test_it_reaches_the_listed_port_and_no_other(run, server, other_server):
    listed, other = (int(re.search(r":(\d+)", each.url)[1]) for each in (server, other_server))
    code = f"""
import socket
with socket.create_connection(("localhost", {listed})) as connection:
    connection.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
    print(connection.makefile().read()[:12], flush=True)
socket.create_connection(("127.0.0.1", {other}))
"""
    output = run(code, ports=(listed,)).output
    assert output.startswith("HTTP/1.0 404")
    assert re.search("refused|not permitted", output)


@on_linux
def test_the_machines_devices_are_out_of_its_hands(run):
    done = run("import os; open('/dev/null', 'w').write('x'); print(os.stat('/dev/null')[1:3])")
    is_the_machines = done.output.strip() == str(os.stat("/dev/null")[1:3])
    assert done.code == 0
    assert not (is_the_machines and run.sandbox.name == "bubblewrap" and os.geteuid() == 0)


def test_variables_reach_the_test_but_not_the_program_that_confines_it(run):
    value = "it's $HOME `id`\n\\"
    done = run(
        "import os; print(os.environ['A'], end='')", variables={"A": value, "LD_PRELOAD": "/absent.so"}
    )
    assert done.output.endswith(value)
    assert done.output.count("/absent.so") <= 1  # the loader complains once for each program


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
    assert (report["status"], report["flagged"][0]["proof"]) == ("not_reviewed", "not_run")
    assert "sandbox: off" in report["untried"][0]["remedy"]

    del shop.env["DUAL_BRAIN_SANDBOX"]
    shop.configure("sandbox: off")
    assert "a repository may not set it" in shop.gate("run").text
    assert not marker.exists()

    shop.configure_user("sandbox: off")
    assert "The sandbox is off" in shop.gate("run").text
    assert marker.exists()
    assert len(model.prompts("questions")) == 1


@pytest.mark.with_pytest
def test_what_a_test_does_to_the_snapshot_is_undone_before_the_next_run(shop, model):
    vandal = "import os\ndef teardown_module():\n    os.remove('shop/cart.py')\n"
    vandal += "    open('conftest.py', 'w').write('(')\n"
    model.finds(finding(test=finding()["test"] + vandal))
    before = shop.state()
    assert shop.review()["completed"]
    assert shop.state() == before
