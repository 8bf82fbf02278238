"""Who reviews (only models that the user named, and never the author), and what every reviewer shares."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from math import ceil
from typing import NamedTuple

from dual_brain_gate.domain.errors import GateError, PromptTooLongError, ReviewerError, SameModelError
from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.reviewer import Panel, Prompt, Reply
from dual_brain_gate.domain.settings import ReviewerSpec, Settings
from dual_brain_gate.domain.timing import Deadline
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.llm.authors import Authorship, authorship, is_program, names_a_model, vendor_of
from dual_brain_gate.redact import PLACEHOLDER
from dual_brain_gate.store.cache import Cache
from dual_brain_gate.workspace import Workspace

_PASS_OVER_SECONDS = 300
_LONG_WAIT_SECONDS = 30
_QUOTED_CHARACTERS = 240


class UnavailableError(ReviewerError):
    """No other prompt would fare better in this run."""


class NotAskedError(UnavailableError):
    """It lacks a key, an address, a connection or a program, or has failed before."""

    was_sent = False


class Caller(NamedTuple):
    repo: Repository  # for what is remembered about a server
    settings: Settings
    deadline: Deadline
    redact: Callable[[str], str]
    hook: bool = False

    @classmethod
    def of(cls, workspace: Workspace, hook: bool) -> "Caller":
        return cls(workspace.repo, workspace.settings, workspace.deadline, workspace.redact, hook)


class Setup(NamedTuple):
    how: str  # the reviewer is reached
    doubt: str = ""


class BaseReviewer(ABC):
    """It knows its price, and is not waited for again once it has failed."""

    def __init__(self, caller: Caller, spec: ReviewerSpec, identity: str, secrets: Iterable[str]) -> None:
        self.name = spec.model
        self.identity = identity
        self._caller = caller
        self._spec = spec
        self._secrets = [secret for secret in secrets if len(secret) >= 4]
        self._outages = Cache(caller.repo, "outages")
        self._unavailable: UnavailableError | None = None
        self._slowest_answer = 0.0

    @abstractmethod
    def check(self) -> Setup:
        """For `doctor`. Raises ReviewerError for what is missing, and asks no model."""

    @abstractmethod
    def require_access(self) -> None:
        """Raises NotAskedError where its key, address or program is missing. Opens no connection."""

    def warm_up(self) -> None:  # noqa: B027
        """Nothing, unless there is something to load."""

    @abstractmethod
    def _ask(self, prompt: Prompt, deadline: Deadline) -> Reply:
        """Raises TimeoutError at the deadline."""

    @property
    def passed_over_for(self) -> float:
        """The seconds for which hooks will not call it, because it hung."""
        hung_at = self._outages.get(self.identity)
        age = time.time() - hung_at if isinstance(hung_at, float) else -1
        return _PASS_OVER_SECONDS - age if 0 <= age < _PASS_OVER_SECONDS else 0

    def complete(self, prompt: Prompt, deadline: Deadline) -> Reply:
        if self._unavailable:
            raise NotAskedError(self._unavailable.message, self._unavailable.hint)
        if self._caller.hook and (seconds := self.passed_over_for):
            raise NotAskedError(
                f"{self.name} hung a moment ago, so hooks pass it over for {ceil(seconds / 60)} min more.",
                "A run by hand tries it at once.",
            )
        started = time.monotonic()
        try:
            reply = self._ask(prompt, deadline)
        except TimeoutError:
            if self._is_hang(time.monotonic() - started):
                self._outages.put(self.identity, value=time.time())
            raise ReviewerError(
                f"{self.name} did not answer in time (the deadline is {self._caller.deadline.seconds:g} s).",
                "Give it a longer `deadline`, or name a faster model.",
            ) from None
        except UnavailableError as error:
            self._unavailable = error
            raise
        self._slowest_answer = max(self._slowest_answer, time.monotonic() - started)
        if self.passed_over_for:
            self._outages.put(self.identity, value=None)
        return self._priced(reply)

    def _is_hang(self, waited: float) -> bool:
        """Not so for a call that was left little time, or a model that is merely slow."""
        enough = self._caller.deadline.seconds / 4 if self._caller.hook else _LONG_WAIT_SECONDS
        return waited > max(enough, 2 * self._slowest_answer)

    def _priced(self, reply: Reply) -> Reply:
        spec = self._spec
        if not (spec.input_price or spec.output_price) or not (reply.input_tokens or reply.output_tokens):
            return reply
        cost = reply.input_tokens * spec.input_price + reply.output_tokens * spec.output_price
        return reply._replace(cost=cost / 1_000_000)

    def _charged(self, failure: ReviewerError, discarded: Reply) -> ReviewerError:
        failure.spent = self._priced(discarded)[1:]
        return failure

    def _too_long(self, said: str) -> PromptTooLongError:
        hint = "Give the model a larger context, or set `context_tokens` in the config to its size."
        return PromptTooLongError(f"The prompt is too long for {self.name} ({said}).", hint)

    def _quote(self, text: str) -> str:
        """A server's or a program's words, short and without secrets. Servers echo the keys they refuse."""
        text = text[: 100 * _QUOTED_CHARACTERS]
        for secret in self._secrets:
            text = text.replace(secret, PLACEHOLDER)
        text = " ".join(self._caller.redact(text).split())
        return text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}..."


def choose_panel(caller: Caller, request: Request) -> Panel:
    """Quick, and makes no call. An empty panel means that no model is named."""
    caller, note = stand_in(caller)
    named = caller.settings.reviewers
    if not named:
        return Panel()
    authors = authorship(request)

    others = [spec for spec in named if not author_behind(caller, spec, authors)]
    if not others:
        raise _refusal(named[0].model, author_behind(caller, named[0], authors))
    if authors.vendors:
        others.sort(key=lambda spec: vendor_of(spec.model) in authors.vendors)
    reviewers = tuple(make_reviewer(caller, spec) for spec in others)
    return Panel(reviewers, ", ".join(authors.models), (note,) if note else ())


def stand_in(caller: Caller) -> tuple[Caller, str]:
    """Turns to the user's own reviewers if they can use none of the repository's, and says so."""
    settings = caller.settings
    if not settings.stand_ins or not all(lacks := [_lack(caller, spec) for spec in settings.reviewers]):
        return caller, ""
    own = caller._replace(settings=settings._replace(reviewers=settings.stand_ins, stand_ins=()))
    if not lacks or all(_lack(own, spec) for spec in settings.stand_ins):
        return caller, ""
    return own, f"Your own reviewer stands in for the repository's: {lacks[0]}"


def _lack(caller: Caller, spec: ReviewerSpec) -> str:
    try:
        make_reviewer(caller, spec).require_access()
    except GateError as error:
        return error.message
    return ""


def author_behind(caller: Caller, spec: ReviewerSpec, authors: Authorship) -> str:
    """The author that this reviewer is, or may turn out to be; empty when there is none."""
    if author := authors.could_be(spec.model):
        return author
    if not (authors.models and is_program(spec)):
        return ""
    from dual_brain_gate.llm.program import ProgramReviewer

    return authors.could_be(ProgramReviewer(caller, spec).configured_model())


def make_reviewer(caller: Caller, spec: ReviewerSpec) -> BaseReviewer:
    """Raises UsageError for a name that can lead nowhere. A missing key or program fails only the call."""
    if is_program(spec):
        from dual_brain_gate.llm.program import ProgramReviewer

        return ProgramReviewer(caller, spec)
    from dual_brain_gate.llm.server import ServerReviewer

    return ServerReviewer(caller, spec)


def _refusal(reviewer: str, author: str) -> SameModelError:
    hint = "Name a different reviewer with `--model PROVIDER/NAME`."
    if reviewer == author:
        return SameModelError(f"{author} wrote this change, so it cannot review it.", hint)
    if names_a_model(reviewer):
        message = f"{reviewer} may be the same model as {author}, which wrote this change."
        return SameModelError(message, f"{hint} If they do differ, give both full names, with versions.")
    message = f"{reviewer} may run {author}, which wrote this change, so it cannot review it."
    return SameModelError(message, f"Say which other model to run, as in `--model {reviewer}/NAME`.")
