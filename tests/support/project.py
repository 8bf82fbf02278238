"""A real repository, with a scratch HOME and an environment that holds nothing of this machine's."""

import atexit
import compileall
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
import venv
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
GATE = str(BIN / "dual-brain-gate")

# Importing openai takes a second, so most runs are forked from a process that has done it once.
_PRELOADED = """
    llm.transport llm.server config.reader frontends.cli.run frontends.cli.github api.findings
    triggers.security frontends.cli.init frontends.cli.doctor frontends.cli.uninstall frontends.cli.agent_hook
    pipeline.examination pipeline.publish workspace.running finders.brains.model_review finders.brains.ruling
    finders.references finders.regressions finders.fix_tests finders.same_bug finders.secrets
"""
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        __name__,
        "openai.resources.chat",
        "cattrs",
        "filelock",
        "pathspec",
        *(f"dual_brain_gate.{name}" for name in _PRELOADED.split()),
        "httpcore2",
        "tests.support.warm_up",
    ]
)


@cache
def project_python(with_pytest=True):
    """A folder with a Python that has no plugins, which would triple the time of each test run."""
    folder = BIN.parent / f"project-python-{version('pytest') if with_pytest else 'bare'}"
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=BIN.parent))
        venv.create(draft, symlinks=True)
        if with_pytest:
            _copy_pytest(*draft.glob("lib/*/site-packages"))
        with suppress(OSError):  # another worker was quicker
            draft.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    return folder / "bin"


def _copy_pytest(site_packages):
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        shutil.copytree(Path(find_spec(name).origin).parent, site_packages / name)
    for metadata in Path(find_spec("pluggy").origin).parents[1].glob("pluggy-*.dist-info"):
        shutil.copytree(metadata, site_packages / metadata.name)
    shutil.copy(find_spec("py").origin, site_packages)
    compileall.compile_dir(site_packages, quiet=2)  # the sandbox cannot write bytecode there


def is_running(*argv):
    """Whether any process has exactly these arguments. For Linux."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if path.read_bytes().split(b"\0")[:-1] == [word.encode() for word in argv]:
                return True
    return False


def eventually(condition):
    """For what the kernel does in its own time, such as ending a killed process."""
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        """Both streams, with wrapped lines joined."""
        return " ".join((self.out + self.err).split())


class Project:
    def __init__(self, folder, *init_options, with_pytest=True):
        self.root, self.home, self.tmp = (folder / name for name in ("repo", "home", "tmp"))
        for each in (self.root, self.home, self.tmp):
            each.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
        )
        self.env = {
            "PATH": os.pathsep.join([str(project_python(with_pytest)), str(BIN), os.environ["PATH"]]),
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
            "DUAL_BRAIN_DEBUG": "1",
        }
        self.git("init", "-q", *init_options)

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content).lstrip("\n"))

    def read(self, name):
        return (self.root / name).read_text()

    def stage(self, files):
        self.write(files)
        self.git("--literal-pathspecs", "add", "--all", "--", *files)

    def commit(self, files, message="Work"):
        """Commits without running a hook, and returns the commit's id."""
        self.stage(files)
        self.git("commit", "-q", "--no-verify", "-m", message)
        return self.git("rev-parse", "HEAD")

    def configure(self, text):
        """The repository's config, left untracked."""
        self.write({".dual-brain/config.yaml": text})

    def configure_user(self, text):
        self.write({self.home / ".config/dual-brain-gate/config.yaml": text})

    def git(self, *args):
        result = self.shell("git", *args)
        assert result.code == 0, result.err
        return result.out.strip()

    def shell(self, *argv, env=None, cwd=None, stdin=""):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def gate(self, *args, env=None, cwd=None, stdin=""):
        """Runs the gate in a forked process. `shell(GATE, ...)` starts the installed program instead."""
        with tempfile.TemporaryDirectory() as streams:
            Path(streams, "0").write_text(stdin)
            arguments = (list(map(str, args)), self.env | (env or {}), cwd or self.root, streams)
            process = _FORKS.Process(target=_run_gate, args=arguments)
            process.start()
            process.join(300)
            process.kill()
            return Result(process.exitcode, *(Path(streams, name).read_text() for name in "12"))

    def review(self, *args, **options):
        """`run --format json`, as an object."""
        result = self.gate("run", "--format", "json", *args, **options)
        assert result.code in (0, 1, 3), result.err
        assert result.out, result.err
        return result.json

    def state(self):
        """Every byte of the index and the working tree."""
        files = (path for path in self.root.rglob("*") if ".git" not in path.parts and path.is_file())
        index = self.root / ".git/index"
        return {path: path.read_bytes() for path in (*files, *([index] if index.exists() else []))}


def _run_gate(args, env, cwd, streams):
    from dual_brain_gate.frontends.cli import main

    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    for number in range(3):
        os.dup2(os.open(Path(streams, str(number)), os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0)
    try:
        sys.exit(main(args))
    finally:
        atexit._run_exitfuncs()
