"""A model behind a server: finding a request that it accepts, and saying clearly why it gave no reply."""

import threading
import time
from importlib import import_module
from typing import TYPE_CHECKING

from dual_brain_gate.domain.errors import ReviewerError
from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Background, Deadline
from dual_brain_gate.llm import dialects
from dual_brain_gate.llm.base import BaseReviewer, NotAskedError, UnavailableError
from dual_brain_gate.llm.caller import Caller
from dual_brain_gate.llm.dialects import Negotiation
from dual_brain_gate.llm.providers import locate
from dual_brain_gate.llm.response import Response

if TYPE_CHECKING:
    from dual_brain_gate.llm.transport import Transport

_PAUSES = (0.25, 1.0)  # before each retry, unless the server names a time
_LONGEST_PAUSE = 60
_FALLBACK = "add a fallback under `reviewers`"
_ANOTHER_MODEL = f"Name another model with `--model`, or {_FALLBACK}."


class ServerReviewer(BaseReviewer):
    def __init__(self, caller: Caller, spec: ReviewerSpec) -> None:
        endpoint = self._endpoint = locate(spec, caller.settings)
        super().__init__(caller, spec, f"{endpoint.model} {endpoint.address}", endpoint.secrets)
        self._negotiation = Negotiation(caller.repo, self.identity, endpoint.provider, spec.max_output_tokens)
        self._transport: Transport | None = None
        self._connecting = threading.Lock()

    def check(self) -> str:
        import socket
        from urllib.request import getproxies

        self.require_access()
        endpoint, url = self._endpoint, self._endpoint.url
        # A server of the user's own may simply not be running. Behind a proxy, only a call can tell.
        if url and (endpoint.is_local or not (endpoint.provider.needs_key or getproxies().get(url.scheme))):
            try:
                port = url.port or (443 if url.scheme == "https" else 80)
                socket.create_connection((url.hostname, port), timeout=5).close()
            except (OSError, UnicodeError) as error:
                raise self._unreachable(error) from None
        key = f"the key in {endpoint.key_variable}" if endpoint.key else "no key"
        return f"at {endpoint.address}, with {key}"

    def warm_up(self) -> None:
        Background(lambda: import_module("dual_brain_gate.llm.transport"))

    def _ask(self, prompt: Prompt, deadline: Deadline) -> Reply:
        self.require_access()
        # The SDK's timeout is for each read, so a trickle would outlast it.
        return Background(lambda: self._exchange(prompt, deadline)).result(deadline.remaining)

    def _exchange(self, prompt: Prompt, deadline: Deadline) -> Reply:
        trial, pauses = self._negotiation.begin(), list(_PAUSES)
        while True:
            try:
                response = self._post(trial.dialect, prompt, deadline)
            except ConnectionResetError as error:
                if _paused(pauses, None, deadline):
                    continue
                message = f"{self.name} broke off its answer ({self._quote(str(error))})."
                hint = f"Check the server's log and {self._endpoint.url_source}, then run it again."
                raise UnavailableError(message, hint) from None
            if completion := dialects.completion(self._endpoint, response):
                self._negotiation.settle(trial)
                return self._whole(completion, prompt, trial.dialect)
            if trial.adapt(response):
                continue
            if response.fault not in ("busy", "outage") or not _paused(
                pauses, response.retry_after, deadline
            ):
                raise self._explain(response)

    def _post(self, dialect: dialects.Dialect, prompt: Prompt, deadline: Deadline) -> Response:
        from dual_brain_gate.llm.transport import Transport

        path, body = dialects.request(self._endpoint, dialect, prompt, self._caller.settings.context_tokens)
        try:
            with self._connecting:
                transport = self._transport = self._transport or Transport(self._endpoint)
            if deadline.expired:
                raise TimeoutError
            return transport.post(path, body, deadline.remaining + 1)
        except ConnectionRefusedError as error:
            raise self._unreachable(error) from None

    def require_access(self) -> None:
        endpoint, key = self._endpoint, self._endpoint.key
        if not endpoint.url:
            raise NotAskedError(f"{self.name} has no address.", f"Set {endpoint.url_source}.")
        if not key and (endpoint.provider.needs_key or self._spec.api_key_env):
            raise NotAskedError(f"{self.name} has no key.", f"Set {endpoint.key_variable}.")
        if not (key.isascii() and key.isprintable()):
            message = f"The key for {self.name} holds a line break or another character that no key has."
            raise NotAskedError(message, f"Set {endpoint.key_variable} to the key alone.")

    def _unreachable(self, error: Exception) -> UnavailableError:
        endpoint = self._endpoint
        step = "Start the server" if endpoint.is_local else "Check the network"
        return UnavailableError(
            f"Cannot reach {self.name} at {endpoint.address} ({self._quote(str(error))}).",
            f"{step}, or correct {endpoint.url_source}.",
        )

    def _whole(self, completion: dialects.Completion, prompt: Prompt, dialect: dialects.Dialect) -> Reply:
        reply, finish = completion.reply, completion.finish.lower()
        stopped = finish in ("length", "max_tokens", "model_length")
        failure: ReviewerError
        if completion.refusal or finish.startswith(("content_filter", "refusal")):
            why = self._quote(completion.refusal or finish)
            failure = ReviewerError(f"{self.name} refused to review: {why}", _ANOTHER_MODEL)
        elif completion.was_cut(prompt):
            failure = self._too_long("it silently cut the prompt short")
        elif stopped and reply.output_tokens < dialect.output_tokens and completion.filled_context():
            failure = self._too_long("it ran out of context while replying")
        elif stopped:
            failure = ReviewerError(
                f"The reply of {self.name} was cut off (the limit is {dialect.output_tokens:,} tokens).",
                "Raise its `max_output_tokens` in the config, or name another model with `--model`.",
            )
        elif finish in ("error", "abort"):
            failure = ReviewerError(f"{self.name} failed partway through its reply.", "Run it again.")
        else:
            return reply
        failure.spent = self._priced(reply)[1:]
        raise failure

    def _explain(self, response: Response) -> ReviewerError:
        endpoint, fault = self._endpoint, response.fault
        said = f"HTTP {response.status}: {self._quote(response.complaint)}"
        if fault == "overflow":
            return self._too_long(said)
        if fault == "filter":
            return ReviewerError(f"{self.name} refused to review ({said}).", _ANOTHER_MODEL)
        if fault == "redirect":
            said = f"HTTP {response.status} to {self._quote(response.headers.get('location', 'nowhere'))}"
        where = f"Set {endpoint.key_variable} to" if endpoint.key_variable else "With `api_key_env`, give it"
        address = f"Check {endpoint.url_source}, which usually ends in /v1"
        wait = f"in {response.retry_after:.0f} s" if response.retry_after else "later"
        problem, hint = {
            "redirect": (
                "redirects, and a key never follows",
                f"Put the final address in {endpoint.url_source}.",
            ),
            "key": ("refused the key" if endpoint.key else "wants a key", f"{where} a key for this model."),
            "quota": ("is out of quota or credit", f"Check the account's billing, or {_FALLBACK}."),
            "busy": ("is rate-limited", f"Run it again {wait}, or {_FALLBACK}."),
            "outage": ("is failing", f"Run it again {wait}, or {_FALLBACK}."),
            "missing": (f"was not found at {endpoint.address}", "Check the model's name and that address."),
            "foreign": (f"sent no chat completion from {endpoint.address}", f"{address}."),
            "limit": ("refused the reply's limit", "Set its `max_output_tokens` in the config."),
        }.get(fault, ("answered with an error", f"Mend what it says, or {_FALLBACK}."))
        # What one prompt is rejected for, another may not be.
        failure = ReviewerError if fault == "rejected" else UnavailableError
        return failure(f"{self.name} {problem} ({said}).", hint)


def _paused(pauses: list[float], asked: float | None, deadline: Deadline) -> bool:
    """Wait before a retry. False when none is left, or the wait would leave no time for it."""
    if not pauses:
        return False
    seconds = max(pauses.pop(0), asked or 0)
    if seconds > min(_LONGEST_PAUSE, 0.8 * deadline.remaining):
        return False
    time.sleep(seconds)
    return True
