"""Finding the API, the reply format and the token limit that a server accepts, once."""

import time

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.llm.apis import Dialect
from dual_brain_gate.llm.providers import COMPATIBLE, REASONING_TOKENS, Provider
from dual_brain_gate.llm.response import Response
from dual_brain_gate.store.cache import Cache

_REMEMBERED_SECONDS = 7 * 24 * 3600  # servers get upgraded
_SHORTEST_REPLY = 1024
_OTHER_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Trial:
    """One call's way from the known dialect to one that works. No step is taken back, so it ends."""

    def __init__(self, provider: Provider, known: Dialect, usual_limit: int) -> None:
        self.dialect = known
        self.model_limit: int | None = None  # once the server has refused a higher one for any prompt
        self.server_errors = 0
        self._provider = provider
        self._known = known
        self._usual_limit = usual_limit

    def adapt(self, response: Response) -> bool:
        """Whether the request has been changed so that it is worth sending again at once."""
        dialect, fault = self.dialect, response.fault
        limit = dialect.output_tokens
        may_lack_path = dialect.api == "messages" or self._provider is COMPATIBLE
        if fault == "other_api" or (fault == "no_path" and may_lack_path):
            self.dialect = dialect._replace(api=self._provider.apis[-1])
        elif fault == "no_stream" and dialect.api != "ollama":
            self.dialect = dialect._replace(streams=True)
        elif fault == "limit_field" and dialect.limit_field == self._known.limit_field:
            self.dialect = dialect._replace(limit_field=_OTHER_FIELD[dialect.limit_field])
        elif fault == "limit":
            self._lower_limit(response.stated_limit(limit) or limit // 2)
            self.model_limit = self.dialect.output_tokens
        elif fault == "too_dear":
            self._lower_limit(limit // 2)
        elif fault == "overflow":
            room = response.room_for_reply(limit)
            self._lower_limit(min(limit // 2, room) if room else self._usual_limit)
        elif fault == "format" or (fault == "rejected" and response.status in (400, 422)):
            self._next_format()
        elif fault == "outage" and response.status == 500 and self._provider is COMPATIBLE:
            # Some servers crash on a format without a word. An outage's last retry tries that out for free.
            self.server_errors += 1
            if self.server_errors == 2:
                self._next_format()
            return False
        return self.dialect != dialect

    def _lower_limit(self, limit: int) -> None:
        if _SHORTEST_REPLY <= limit < self.dialect.output_tokens:
            self.dialect = self.dialect._replace(output_tokens=limit)

    def _next_format(self) -> None:
        formats = self._provider.formats
        following = formats[min(formats.index(self.dialect.format) + 1, len(formats) - 1)]
        self.dialect = self.dialect._replace(format=following)


class Negotiation:
    def __init__(self, repo: Repository, server: str, provider: Provider, users_limit: int) -> None:
        self._provider = provider
        self._users_limit = users_limit
        self._usual_limit = users_limit or provider.output_tokens
        self._raised_limit = 0
        self._known = Dialect(provider.apis[0], provider.formats[0], provider.limit_field, self._usual_limit)
        self._cache = Cache(repo, "dialects")
        self._key = (server, repr(self._known), str(users_limit))
        self._suspected: Dialect | None = None
        match self._cache.get(*self._key):
            case [float(when), api, form, str(field), int(limit), bool(streams)]:
                is_fresh = time.time() - when < _REMEMBERED_SECONDS
                if is_fresh and api in provider.apis and form in provider.formats and field in _OTHER_FIELD:
                    self._known = Dialect(api, form, field, limit, streams)

    def begin(self) -> Trial:
        limit = max(self._known.output_tokens, self._raised_limit)
        return Trial(self._provider, self._known._replace(output_tokens=limit), self._usual_limit)

    def raise_limit(self, too_low: int) -> None:
        """For the rest of this run. A limit that the user set caps their cost, and stays."""
        if not self._users_limit:
            self._raised_limit = REASONING_TOKENS if too_low < REASONING_TOKENS else 2 * REASONING_TOKENS

    def settle(self, trial: Trial, needed_tokens: int) -> None:
        """Remember what worked: a higher limit only if a whole reply needed it, since models also ramble."""
        limit = self._known.output_tokens
        if trial.model_limit:
            self._raised_limit = min(self._raised_limit, trial.model_limit)
            limit = min(limit, trial.model_limit)
        if needed_tokens > limit:
            limit = max(limit, trial.dialect.output_tokens)
        worked = trial.dialect._replace(output_tokens=limit)
        if trial.server_errors and worked != self._suspected:
            self._suspected = worked  # an outage may just have ended; a second time it is no chance
        elif worked != self._known:
            self._known = worked
            self._cache.put(*self._key, value=[time.time(), *worked])
