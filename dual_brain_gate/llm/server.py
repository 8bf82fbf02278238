"""A model behind a server: asking until it answers, and saying clearly why it gave no reply."""

import re
import threading
import time
from importlib import import_module
from typing import TYPE_CHECKING

from dual_brain_gate.domain.errors import CutOffError, ReviewerError
from dual_brain_gate.domain.phrases import some
from dual_brain_gate.domain.reviewer import Prompt, Reply
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.domain.timing import Background, Deadline
from dual_brain_gate.llm import BaseReviewer, Caller, NotAskedError, Setup, UnavailableError
from dual_brain_gate.llm.apis import APIS, Body, Call, Completion, key_headers
from dual_brain_gate.llm.negotiation import Negotiation
from dual_brain_gate.llm.providers import COMPATIBLE, OLLAMA, ApiName, locate
from dual_brain_gate.llm.response import Response, count, dig

if TYPE_CHECKING:
    from dual_brain_gate.llm.transport import Transport

# Before each retry, unless the server names a time. A rate limit takes longer to pass than a glitch.
_PAUSES = {"outage": (0.25, 1.0), "busy": (2.0, 8.0)}
_LONGEST_PAUSE = 120
_INQUIRY_SECONDS = 15
_FALLBACK = "add a fallback under `reviewers`"
_ANOTHER_MODEL = f"Name another model with `--model`, or {_FALLBACK}."
# Tokenizers first split text about like this, and make at least one token of each piece.
_PIECE = r"[^\r\n\w]?[^\W\d]+|\d{1,3}| ?[^\s\w]+[\r\n]*|\s+"
# No context is this small, so a lower count is a constant or leaves out what was cached.
_SMALLEST_CONTEXT = 1000


class ServerReviewer(BaseReviewer):
    def __init__(self, caller: Caller, spec: ReviewerSpec) -> None:
        endpoint = self._endpoint = locate(spec, caller.settings)
        super().__init__(caller, spec, f"{endpoint.model} {endpoint.address}", endpoint.secrets)
        self._negotiation = Negotiation(caller.repo, self.identity, endpoint.provider, spec.max_output_tokens)
        self._transport: Transport | None = None
        self._connecting = threading.Lock()
        self._asked: list[Prompt] = []

    def check(self) -> Setup:
        """A server of the user's own may not be running, or lack the model. A provider is not contacted."""
        self.require_access()
        endpoint = self._endpoint
        key = f"the key in {endpoint.key_variable}" if endpoint.key else "no key"
        setup = Setup(f"at {endpoint.address}, with {key}")
        if endpoint.provider is OLLAMA:
            response = self._inquire("/api/show", {"model": endpoint.model})
            if response.status != 200 or not isinstance(response.body, dict):
                raise self._explain(response)
        elif endpoint.provider is COMPATIBLE or endpoint.is_local:
            response = self._inquire("/models")
            if response.fault in ("key", "redirect"):
                raise self._explain(response)
            names = _model_names(response)
            if endpoint.provider is COMPATIBLE and names and endpoint.model not in names:
                return setup._replace(doubt=f"That server lists only {self._quote(some(names))}.")
        return setup

    def models(self) -> list[str]:
        """What the server offers, the newest first. This is not billed."""
        self.require_access()
        response = self._inquire(self._endpoint.provider.models_path)
        if response.status != 200:
            raise self._explain(response)
        return _model_names(response)

    def warm_up(self) -> None:
        Background(lambda: import_module("dual_brain_gate.llm.transport"))

    def _inquire(self, path: str, body: Body | None = None) -> Response:
        api, deadline = self._endpoint.provider.apis[0], Deadline(_INQUIRY_SECONDS)
        try:
            return Background(lambda: self._send(api, path, body, deadline)).result(deadline.remaining)
        except (TimeoutError, ConnectionResetError):
            message = f"The server at {self._endpoint.address} gives no answer."
            raise UnavailableError(message, f"Check its log and {self._endpoint.url_source}.") from None

    def _ask(self, prompt: Prompt, deadline: Deadline) -> Reply:
        self.require_access()
        # The SDK's timeout is for each read, so a trickle would outlast it.
        return Background(lambda: self._exchange(prompt, deadline)).result(deadline.remaining)

    def _exchange(self, prompt: Prompt, deadline: Deadline) -> Reply:
        endpoint, trial, retries = self._endpoint, self._negotiation.begin(), 0
        earlier_ends = self._earlier_ends(prompt)
        while True:
            dialect, api = trial.dialect, APIS[trial.dialect.api]
            call = Call(endpoint, dialect, prompt, self._caller.settings.context_tokens, earlier_ends)
            body = {"model": endpoint.model, **api.write(call), **endpoint.provider.extra}
            if dialect.streams:
                body["stream"] = True
            try:
                response = self._send(dialect.api, api.path, body, deadline)
            except ConnectionResetError as error:
                if not _paused("outage", retries, None, deadline):
                    message = f"{self.name} broke off its answer ({self._quote(str(error))})."
                    hint = f"Check the server's log and {endpoint.url_source}, then run it again."
                    raise UnavailableError(message, hint) from None
            else:
                if completion := api.completion(response):
                    needed_tokens = completion.reply.output_tokens if completion.ending == "whole" else 0
                    self._negotiation.settle(trial, needed_tokens)
                    if defect := self._defect(completion, prompt, dialect.output_tokens):
                        raise self._charged(defect, completion.reply)
                    return completion.reply
                if trial.adapt(response):
                    continue
                if not _paused(response.fault, retries, response.retry_after, deadline):
                    raise self._explain(response)
            retries += 1

    def _earlier_ends(self, prompt: Prompt) -> list[int]:
        earlier = [each.user for each in self._asked if each.system == prompt.system]
        self._asked.append(prompt)
        return sorted({len(text) for text in earlier if prompt.user.startswith(text)} - {len(prompt.user)})

    def _send(self, api: ApiName, path: str, body: Body | None, deadline: Deadline) -> Response:
        from dual_brain_gate.llm.transport import Transport

        try:
            with self._connecting:
                transport = self._transport = self._transport or Transport(self._endpoint)
            if deadline.expired:
                raise TimeoutError
            return transport.send(path, body, key_headers(self._endpoint, api), deadline.remaining + 1)
        except NotAskedError as error:
            message = f"Cannot reach {self.name} at {self._endpoint.address} ({self._quote(error.message)})."
            raise NotAskedError(message, error.hint) from None

    def require_access(self) -> None:
        endpoint, key = self._endpoint, self._endpoint.key
        if not endpoint.url:
            raise NotAskedError(f"{self.name} has no address.", f"Set {endpoint.url_source}.")
        if not key and (endpoint.provider.needs_key or self._spec.api_key_env):
            raise NotAskedError(f"{self.name} has no key.", f"Set {endpoint.key_variable}.")
        if not (key.isascii() and key.isprintable()):
            message = f"The key for {self.name} holds a line break or another character that no key has."
            raise NotAskedError(message, f"Set {endpoint.key_variable} to the key alone.")

    def _defect(self, completion: Completion, prompt: Prompt, limit: int) -> ReviewerError | None:
        """Why a reply is not whole."""
        reply, ending = completion.reply, completion.ending
        is_full = reply.output_tokens < limit and _is_context_size(reply.input_tokens + reply.output_tokens)
        if ending == "refused":
            why = self._quote(completion.refusal)
            return ReviewerError(f"{self.name} refused to review: {why}", _ANOTHER_MODEL)
        if _was_cut(prompt, reply.input_tokens):
            return self._too_long("it silently cut the prompt short")
        if ending == "no_context" or (ending == "cut_off" and is_full):
            return self._too_long("it ran out of context while replying")
        if ending == "cut_off":
            self._negotiation.raise_limit(limit)
            hint = "Raise its `max_output_tokens` in the config, or name another model with `--model`."
            return CutOffError(f"The reply of {self.name} was cut off (the limit is {limit:,} tokens).", hint)
        if ending == "failed":
            return ReviewerError(f"{self.name} failed partway through its reply.", "Run it again.")
        return None

    def _explain(self, response: Response) -> ReviewerError:
        endpoint, fault, source = self._endpoint, response.fault, self._endpoint.url_source
        said = f"HTTP {response.status}: {self._quote(response.complaint)}"
        if fault == "overflow":
            return self._too_long(said)
        if fault == "redirect":
            said = f"HTTP {response.status} to {self._quote(response.headers.get('location', 'nowhere'))}"
        where = f"Set {endpoint.key_variable} to" if endpoint.key_variable else "With `api_key_env`, give it"
        wait = f"in {response.retry_after:.0f} s" if response.retry_after else "later"
        missing = f"was not found at {endpoint.address}"
        check_name = "Check the model's name and that address. A provider may have retired the model."
        get_model, check_address = check_name, f"Check {source}, which usually ends in /v1."
        if endpoint.provider is OLLAMA:
            get_model, check_address = f"Run `ollama pull {endpoint.model}`.", f"Check {source}."
        no_credit = ("is out of quota or credit", f"Check the account's billing and limits, or {_FALLBACK}.")
        problem, hint = {
            "filter": ("refused to review", _ANOTHER_MODEL),
            "redirect": ("redirects, and a key never follows", f"Put the final address in {source}."),
            "key": ("refused the key" if endpoint.key else "wants a key", f"{where} a key for this model."),
            "forbidden": ("denied access", f"Mend what it says. {where} a key that may use this model here."),
            "quota": no_credit,
            "too_dear": no_credit,
            "busy": ("is rate-limited", f"Run it again {wait}, or {_FALLBACK}."),
            "outage": ("is failing", f"Run it again {wait}, or {_FALLBACK}."),
            "missing": (missing, get_model),
            "no_path": (missing, check_name),
            "foreign": (f"sent no chat completion from {endpoint.address}", check_address),
            "limit": ("refused the reply's limit", "Set its `max_output_tokens` in the config."),
        }.get(fault, ("answered with an error", f"Mend what it says, or {_FALLBACK}."))
        # What one prompt is rejected for, another may not be.
        failure = ReviewerError if fault in ("filter", "rejected", "too_dear") else UnavailableError
        return failure(f"{self.name} {problem} ({said}).", hint)


def _paused(fault: str, retries: int, asked: float | None, deadline: Deadline) -> bool:
    """Wait before a retry. False when none is left, or the wait would leave no time for it."""
    pauses = _PAUSES.get(fault, ())[retries:]
    if not pauses:
        return False
    seconds = pauses[0] if asked is None else max(asked, _PAUSES["outage"][retries])
    if seconds > min(_LONGEST_PAUSE, 0.8 * deadline.remaining):
        return False
    time.sleep(seconds)
    return True


def _model_names(response: Response) -> list[str]:
    entries = dig(response.body, "data") or dig(response.body, "models")
    entries = sorted(entries if isinstance(entries, list) else [], key=lambda each: -count(each, "created"))
    names = (dig(entry, "id") or dig(entry, "name") for entry in entries)
    return [name for name in names if isinstance(name, str) and name.isprintable()]


def _was_cut(prompt: Prompt, read: int) -> bool:
    """Whether the server read less than the fewest tokens that the prompt can make."""
    if _is_context_size(read):
        return read < 0.95 * _fewest_tokens(prompt.system + prompt.user)
    # With no other sign, more room for doubt: a cached system message may go uncounted.
    return _SMALLEST_CONTEXT < read < 0.8 * _fewest_tokens(prompt.user)


def _fewest_tokens(text: str) -> int:
    return min(len(text) // 4, len(re.findall(_PIECE, text)))


def _is_context_size(tokens: int) -> bool:
    """Contexts are multiples of 1,024, and servers stop within a few tokens of their end."""
    return tokens > 2 * _SMALLEST_CONTEXT and (tokens + 8) % 1024 <= 16
