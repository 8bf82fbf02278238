"""A model behind a program: a coding agent on the user's subscription, or the user's own command."""

import atexit
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from dual_brain_gate.domain.errors import ReviewerError, UsageError
from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.llm import BaseReviewer, Caller, NotAskedError, Setup, UnavailableError
from dual_brain_gate.llm.agents import AGENTS, NETWORK, START_FOLDER, USER_COMMAND, named
from dual_brain_gate.llm.response import OVERFLOW

# What a program needs to start, find its login and reach the network.
_INHERITED = (
    r"HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|DBUS_SESSION_BUS_ADDRESS"
    rf"|{NETWORK}|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|USERNAME|(LOCAL)?APPDATA|PROGRAM(FILES|DATA)"
)
_SECRET = r"(KEY|TOKEN|SECRET|HEADER)\w*=.{8}"
_MAX_OUTPUT_BYTES = 16 * 2**20

Process = subprocess.Popen[bytes]
_CALLS: dict[Path, Process | None] = {}  # under way, by their folders
_STARTING = threading.Lock()


class ProgramReviewer(BaseReviewer):
    def __init__(self, caller: Caller, spec: ReviewerSpec) -> None:
        super().__init__(caller, spec, f"{spec.model} {spec.command}", [os.environ.get(spec.api_key_env, "")])
        # A relative entry would find a program in the repository under review.
        self._path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
        if spec.command:
            self._agent, self._argv = USER_COMMAND, _words(spec)
            return
        program, _, model = spec.model.removeprefix("cli/").partition("/")
        # A repository may name the model, so the name must not pass for an option.
        if program not in AGENTS or not re.fullmatch(r"(\w[\w.:@/\[\]-]*)?", model):
            known = ", ".join(f"cli/{name}" for name in AGENTS)
            hint = f"Use {known}, with /MODEL if you like, or give it a `command` in your user config."
            raise UsageError(f"No program is known for the model {spec.model!r}.", hint)
        self._agent = AGENTS[program]
        self._argv = [program, *self._agent.subcommand, *(["--model", model] if model else [])]

    def check(self) -> Setup:
        self._agent.account(self._caller.repo.root)
        return Setup(f"runs {self._program()}")

    def require_access(self) -> None:
        self._program()

    def configured_model(self) -> str:
        """Behind a gateway, a program's default or alias may be any vendor's model."""
        try:
            account = self._agent.account(self._caller.repo.root)
        except NotAskedError:  # the call will say so
            return self.name
        return account.model_for(self.name.removeprefix("cli/").partition("/")[2]) or self.name

    def _ask(self, prompt: Prompt, deadline: Deadline) -> Reply:
        program, account = self._program(), self._agent.account(self._caller.repo.root)
        self._secrets += (value for key, value in account.env.items() if re.search(_SECRET, f"{key}={value}"))
        with _call_folder() as folder:
            call = self._agent.prepare(prompt, account, folder)
            env = {**self._environment(), **account.env, **call.env}
            try:
                process = _start([program, *self._argv[1:], *call.arguments], call.stdin, env, folder)
            except OSError as error:
                message = f"{self.name} could not be started ({error.strerror})."
                raise UnavailableError(message, f"Check that {program} runs by itself.") from None
            code, out, err = _outcome(process, folder, deadline)
            reply, complaint = self._agent.read(out, folder)
        if code == 0 and reply.text.strip() and not complaint:
            return reply
        said = complaint or "\n".join((err.strip() or out.strip()).split("\n")[-4:])
        ending = f"exit {code}: {self._quote(said) or 'no output'}"
        hint = f"Run `{self._argv[0]}` yourself, to check that it is up to date and has {self._agent.needs}."
        if self._spec.command:
            hint = "Its `command` must read the prompt on stdin and print the reply."
        if re.search(OVERFLOW, said):
            raise self._charged(self._too_long(ending), reply)
        raise self._charged(ReviewerError(f"{self.name} gave no reply ({ending}).", hint), reply)

    def _program(self) -> str:
        found = shutil.which(self._argv[0], path=self._path)
        if not found or not os.path.isabs(found):
            raise NotAskedError(
                f"{self.name} needs the program {self._argv[0]}, which is not installed or not on PATH.",
                "Install it, or name another reviewer with `--model`.",
            )
        return found

    def _environment(self) -> dict[str, str]:
        env = named(f"{_INHERITED}|{re.escape(self._spec.api_key_env)}", os.environ)
        # The gate refuses to start where the last one is set.
        return env | {"PATH": self._path, "NO_COLOR": "1", "DUAL_BRAIN_REVIEWING": "1"}


def _words(spec: ReviewerSpec) -> list[str]:
    subject = f"The `command` of {spec.model}"
    try:
        # On Windows a backslash separates folders.
        words = shlex.split(spec.command.replace("\\", "\\\\") if os.name == "nt" else spec.command)
    except ValueError as error:
        raise UsageError(f"{subject} cannot be read: {error}.", "Check its quotes.") from None
    words = [os.path.expanduser(word) for word in words]
    if not words or (os.path.dirname(words[0]) and not os.path.isabs(words[0])):
        message = f"{subject} starts in an empty folder, where a relative path leads nowhere."
        raise UsageError(message, "Give an absolute path, or the name of a program on PATH.")
    return words


@contextmanager
def _call_folder() -> Iterator[Path]:
    """Neither it nor the program that starts in it outlives the block."""
    with _STARTING:
        _CALLS[folder := Path(tempfile.mkdtemp(prefix="dual-brain-reviewer-"))] = None
    try:
        yield folder
    finally:
        _end(folder, _CALLS[folder])
        del _CALLS[folder]


def _start(argv: Sequence[str], stdin: str, env: Mapping[str, str], folder: Path) -> Process:
    # Files, not pipes: a child that the program leaves behind cannot keep the gate waiting.
    given, out, err, start = (folder / name for name in ("stdin", "stdout", "stderr", START_FOLDER))
    given.write_bytes(stdin.encode(errors="replace"))
    start.mkdir(exist_ok=True)
    with given.open("rb") as source, out.open("wb") as sink, err.open("wb") as log, _STARTING:
        process = _CALLS[folder] = subprocess.Popen(
            argv, cwd=start, env=env, stdin=source, stdout=sink, stderr=log, start_new_session=True
        )
    return process


def _outcome(process: Process, folder: Path, deadline: Deadline) -> tuple[int, str, str]:
    """Its exit code, stdout and stderr. Raises TimeoutError."""
    out, err = folder / "stdout", folder / "stderr"
    while process.poll() is None:
        if deadline.expired:
            raise TimeoutError
        if out.stat().st_size + err.stat().st_size > _MAX_OUTPUT_BYTES:
            return 1, "", "it printed without end, and was stopped"
        with suppress(subprocess.TimeoutExpired):
            process.wait(min(0.05, deadline.remaining))
    return process.returncode, out.read_text("utf-8", "replace"), err.read_text("utf-8", "replace")


@atexit.register
def _abandon() -> None:
    """Calls are made on daemon threads, whose `finally` does not run after Ctrl-C."""
    _STARTING.acquire()  # for good, so that nothing more starts
    for folder, process in _CALLS.copy().items():
        _end(folder, process)


def _end(folder: Path, process: Process | None) -> None:
    if process:
        _kill(process)
    shutil.rmtree(folder, ignore_errors=True)


def _kill(process: Process) -> None:
    """With its children: these programs are mostly wrappers around another."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(("taskkill", "/T", "/F", "/PID", str(process.pid)), capture_output=True)
    process.wait()
