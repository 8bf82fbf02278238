"""Finding the reply format and the token limit that a server accepts, once."""

import time

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.llm.chat import Dialect
from dual_brain_gate.llm.providers import COMPATIBLE, Provider
from dual_brain_gate.llm.response import Response
from dual_brain_gate.store.cache import Cache

_REMEMBERED_SECONDS = 7 * 24 * 3600  # servers get upgraded
_USUAL_CAP = 4096
_SHORTEST_REPLY = 1024
_OTHER_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Trial:
    """One call's way from the known dialect to one that works. Every step goes down, so it ends."""

    def __init__(self, provider: Provider, known: Dialect) -> None:
        self.dialect = known
        self.lasting_limit = known.output_tokens  # without what only this prompt's length took away
        self.server_errors = 0
        self._provider = provider
        self._known = known

    def adapt(self, response: Response) -> bool:
        """Whether the request has been changed so that it is worth sending again at once."""
        dialect, fault = self.dialect, response.fault
        if fault == "limit_field" and dialect.limit_field == self._known.limit_field:
            self.dialect = dialect._replace(limit_field=_OTHER_FIELD[dialect.limit_field])
        elif fault in ("limit", "overflow"):
            limit = min(
                dialect.output_tokens // 2, _USUAL_CAP if fault == "limit" else response.room_for_reply
            )
            if limit >= _SHORTEST_REPLY:
                self.dialect = dialect._replace(output_tokens=limit)
                self.lasting_limit = limit if fault == "limit" else self.lasting_limit
        elif fault == "format" or (fault == "rejected" and response.status in (400, 422)):
            self._next_format()
        elif fault == "outage" and response.status == 500 and self._provider is COMPATIBLE:
            # Some servers crash on a format without a word. An outage's last retry tries that out for free.
            self.server_errors += 1
            if self.server_errors == 2:
                self._next_format()
            return False
        return self.dialect != dialect

    def _next_format(self) -> None:
        formats = self._provider.formats
        following = formats[min(formats.index(self.dialect.format) + 1, len(formats) - 1)]
        self.dialect = self.dialect._replace(format=following)


class Negotiation:
    def __init__(self, repo: Repository, server: str, provider: Provider, output_tokens: int) -> None:
        self._provider = provider
        self._known = Dialect(
            provider.formats[0], provider.limit_field, output_tokens or provider.output_tokens
        )
        self._cache = Cache(repo, "dialects")
        self._key = (server, repr(self._known))
        self._suspected: Dialect | None = None
        match self._cache.get(*self._key):
            case [float(when), form, field, int(limit)] if time.time() - when < _REMEMBERED_SECONDS:
                if form in provider.formats and field in _OTHER_FIELD:
                    self._known = Dialect(form, field, limit)

    def begin(self) -> Trial:
        return Trial(self._provider, self._known)

    def settle(self, trial: Trial) -> None:
        """Remember what worked."""
        worked = trial.dialect._replace(output_tokens=trial.lasting_limit)
        if trial.server_errors and worked != self._suspected:
            self._suspected = worked  # an outage may just have ended; a second time it is no chance
        elif worked != self._known:
            self._known = worked
            self._cache.put(*self._key, value=[time.time(), *worked])
