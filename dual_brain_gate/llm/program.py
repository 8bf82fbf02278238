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
from typing import NamedTuple

from dual_brain_gate.domain.errors import ReviewerError, UsageError
from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.llm.accounts import NETWORK
from dual_brain_gate.llm.agents import AGENTS, START_FOLDER, USER_COMMAND
from dual_brain_gate.llm.base import BaseReviewer, Caller, NotAskedError, Setup, UnavailableError
from dual_brain_gate.llm.response import OVERFLOW

# What a program needs to start, find its login and reach the network.
_INHERITED = (
    r"HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|DBUS_SESSION_BUS_ADDRESS"
    rf"|{NETWORK}|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|USERNAME|(LOCAL)?APPDATA|PROGRAM(FILES|DATA)"
)
_SECRET = r"(KEY|TOKEN|SECRET|HEADER)\w*=.{8}"
_MAX_OUTPUT_BYTES = 16 * 2**20


class ProgramReviewer(BaseReviewer):
    def __init__(self, caller: Caller, spec: ReviewerSpec) -> None:
        super().__init__(caller, spec, f"{spec.model} {spec.command}", [os.environ.get(spec.api_key_env, "")])
        self._launcher = Launcher()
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
        self._secrets += [
            value for name, value in account.env.items() if re.search(_SECRET, f"{name}={value}")
        ]
        with self._launcher.folder() as folder:
            call = self._agent.prepare(prompt, account, folder)
            argv = [program, *self._argv[1:], *call.arguments]
            env = {**self._environment(), **account.env, **call.env}
            try:
                done = self._launcher.run(argv, call.stdin, env, folder, deadline)
            except TimeoutError:
                raise
            except OSError as error:
                message = f"{self.name} could not be started ({error.strerror})."
                raise UnavailableError(message, f"Check that {program} runs by itself.") from None
            answer = self._agent.read(done.out, folder)
        if done.code == 0 and answer.reply.text.strip() and not answer.error:
            return answer.reply
        said = answer.error or "\n".join((done.err.strip() or done.out.strip()).split("\n")[-4:])
        ending = f"exit {done.code}: {self._quote(said) or 'no output'}"
        failure = ReviewerError(f"{self.name} gave no reply ({ending}).", self._agent.hint)
        if re.search(OVERFLOW, said):
            failure = self._too_long(ending)
        failure.spent = self._priced(answer.reply)[1:]
        raise failure

    def _program(self) -> str:
        found = shutil.which(self._argv[0], path=self._path)
        if not found or not os.path.isabs(found):
            raise NotAskedError(
                f"{self.name} needs the program {self._argv[0]}, which is not installed or not on PATH.",
                "Install it, or name another reviewer with `--model`.",
            )
        return found

    def _environment(self) -> dict[str, str]:
        key = self._spec.api_key_env
        env = {
            name: value for name, value in os.environ.items() if name == key or re.fullmatch(_INHERITED, name)
        }
        # The gate refuses to start where the last one is set.
        return env | {"PATH": self._path, "NO_COLOR": "1", "DUAL_BRAIN_REVIEWING": "1"}


def _words(spec: ReviewerSpec) -> list[str]:
    try:
        # On Windows a backslash separates folders.
        words = shlex.split(spec.command.replace("\\", "\\\\") if os.name == "nt" else spec.command)
    except ValueError as error:
        raise UsageError(
            f"The `command` of {spec.model} cannot be read: {error}.", "Check its quotes."
        ) from None
    words = [os.path.expanduser(word) for word in words]
    if not words or (os.path.dirname(words[0]) and not os.path.isabs(words[0])):
        message = (
            f"The `command` of {spec.model} starts in an empty folder, where a relative path leads nowhere."
        )
        raise UsageError(message, "Give an absolute path, or the name of a program on PATH.")
    return words


class Finished(NamedTuple):
    code: int
    out: str
    err: str


class Launcher:
    """Runs a program so that neither it nor its folder outlives the gate."""

    def __init__(self) -> None:
        self._folders: set[str] = set()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._starting = threading.Lock()
        # Calls are made on daemon threads, whose `finally` does not run after Ctrl-C.
        atexit.register(self._abandon)

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with self._starting:
            self._folders.add(folder := tempfile.mkdtemp(prefix="dual-brain-reviewer-"))
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            self._folders.discard(folder)

    def run(
        self, argv: Sequence[str], stdin: str, env: Mapping[str, str], folder: Path, deadline: Deadline
    ) -> Finished:
        """Starts in `folder`/START_FOLDER. Raises TimeoutError, or OSError if it cannot start."""
        # Files, not pipes: a child that the program leaves behind cannot keep the gate waiting.
        given, out, err, start = (folder / name for name in ("stdin", "stdout", "stderr", START_FOLDER))
        given.write_bytes(stdin.encode(errors="replace"))
        start.mkdir(exist_ok=True)
        with given.open("rb") as source, out.open("wb") as sink, err.open("wb") as log, self._starting:
            process = subprocess.Popen(
                argv, cwd=start, env=env, stdin=source, stdout=sink, stderr=log, start_new_session=True
            )
            self._running.add(process)
        try:
            while process.poll() is None:
                if deadline.expired:
                    raise TimeoutError
                if out.stat().st_size + err.stat().st_size > _MAX_OUTPUT_BYTES:
                    return Finished(1, "", "it printed without end, and was stopped")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(0.05, deadline.remaining))
        finally:
            _kill(process)
            self._running.discard(process)
        return Finished(
            process.returncode, out.read_text("utf-8", "replace"), err.read_text("utf-8", "replace")
        )

    def _abandon(self) -> None:
        self._starting.acquire()  # for good, so that nothing more starts
        for process in tuple(self._running):
            _kill(process)
        for folder in tuple(self._folders):
            shutil.rmtree(folder, ignore_errors=True)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its children: these programs are mostly wrappers around another."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(("taskkill", "/T", "/F", "/PID", str(process.pid)), capture_output=True)
    process.wait()
