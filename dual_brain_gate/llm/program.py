"""A model behind a program: a coding agent on the user's subscription, or the user's own command."""

import os
import re
import shlex
import shutil

from dual_brain_gate.domain.errors import PromptTooLongError, ReviewerError, UsageError
from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.llm.accounts import NETWORK
from dual_brain_gate.llm.agents import AGENTS, USER_COMMAND
from dual_brain_gate.llm.base import SMALLER_PROMPTS, BaseReviewer, NotAskedError, UnavailableError
from dual_brain_gate.llm.caller import Caller
from dual_brain_gate.llm.process import Launcher
from dual_brain_gate.llm.response import OVERFLOW

# What a program needs to start, find its login and reach the network.
_INHERITED = (
    r"HOME|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|DBUS_SESSION_BUS_ADDRESS"
    rf"|{NETWORK}|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|USERNAME|(LOCAL)?APPDATA|PROGRAM(FILES|DATA)"
)
_SECRET = r"(KEY|TOKEN|SECRET|HEADER)\w*=.{8}"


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

    def check(self) -> str:
        self._agent.account(self._caller.repo.root)
        return f"runs {self._program()}"

    def configured_model(self) -> str:
        """Behind a gateway, a program's default or alias may be any vendor's model."""
        try:
            account = self._agent.account(self._caller.repo.root)
        except NotAskedError:  # the call will say so
            return self.name
        return account.model_for(self.name.removeprefix("cli/").partition("/")[2]) or self.name

    def warm_up(self) -> None:
        """A program starts anew for each call."""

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
        failure: ReviewerError
        if re.search(OVERFLOW, said):
            failure = PromptTooLongError(
                f"The prompt is too long for {self.name} ({ending}).", SMALLER_PROMPTS
            )
        elif self._spec.command:
            hint = "Its `command` must read the prompt on stdin and print the reply."
            failure = ReviewerError(f"{self.name} gave no reply ({ending}).", hint)
        else:
            hint = (
                f"Run `{self._argv[0]}` yourself, to check that it is up to date and has {self._agent.needs}."
            )
            failure = ReviewerError(f"{self.name} gave no reply ({ending}).", hint)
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
