"""A server's answer, and what went wrong in it. Servers word the same fault in many ways."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Fault = Literal[
    "redirect", "key", "forbidden", "quota", "too_dear", "overflow", "busy", "other_api", "no_stream",
    "limit_field", "limit", "filter", "format", "missing", "no_path", "outage", "rejected", "foreign",
]  # fmt: skip

OVERFLOW = (
    r"(?i)context.(length|window|size|limit)|exceed\w* (the )?(available )?context|n_ctx"
    r"|(prompt|input) is too long|(prompt|input).{0,40}longer than|too many (input )?tokens"
    r"|input token count.{0,40}exceeds|maximum (prompt|model) length|request.too.large"
)
_QUOTA = (
    r"(?i)insufficient.(quota|credits|balance)|credit balance|billing.hard.limit|PerDay|usage limit"
    r"|(budget|key).(limit.)?exceeded|openrouter_\w+_(budget|limit)"
)
_TOO_DEAR = r"(?i)fewer max_tokens|weight_exceeds_budget"  # the credit would cover a lower reply limit
_OTHER_API = (
    r"(?i)v1/responses|responses (api|endpoint)|not a chat model|unsupported_api_for_model"
    r"|chatCompletion operation does not work|requested operation is unsupported"
)
_NO_STREAM = (
    r"(?i)stream(ing)?\W{0,4}(must be|is required|=\W?true)|must be streamed|only supports? stream"
    r"|enable the stream|non-?stream"
)
_BLOCKED = r"(?i)guardrail|moderation|flagged|request blocked"
_KEY = r"(?i)api.key.(is )?(not valid|invalid|expired)|(invalid|incorrect).(x-)?api.key"
_LIMIT_FIELD = r"(?i)(unsupported|unknown|unrecognized|not supported|extra).{0,80}max_(completion_)?tokens"
_LIMIT = r"(?i)max\w{0,12}tokens.{0,80}(too large|maximum|at most|less than|exceed|range|<=)"
_FILTER = r"(?i)content.(filter|policy|management)"
_FORMAT = r"(?i)response.?format|json.?schema|json_object|structured.output|grammar|requested parameters"
_MISSING = r"(?i)model.not.found|model.{0,100}(not exist|not found|not a valid)|(invalid|unknown).model"


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str
    body: Any  # None unless the text is JSON
    events: Sequence[Any] = ()  # of a stream

    @classmethod
    def parse(cls, status: int, headers: Mapping[str, str], text: str) -> "Response":
        body = read_json(text)
        return cls(status, headers, text, body[0] if isinstance(body, list) and body else body)  # Gemini

    @classmethod
    def of_stream(cls, status: int, headers: Mapping[str, str], events: Sequence[Any]) -> "Response":
        for event in events:
            failed = cls(status, headers, "", dig(event, "response") or event)
            if error := failed.error or (dig(event, "type") == "error" and event):
                return cls.parse(status, headers, json.dumps({"error": error}))
        return cls(status, headers, "a stream that ended early", None, events)

    @property
    def error(self) -> Any:
        """Gateways also report errors under HTTP 200."""
        return dig(self.body, "error") or dig(self.body, "choices", 0, "error")

    @property
    def complaint(self) -> str:
        """The part that is meant for a person."""
        said = (dig(self.error, "message"), self.error, dig(self.body, "message"), dig(self.body, "detail"))
        if message := next((each for each in said if each and isinstance(each, str)), ""):
            # OpenRouter's own message may only say that its provider failed.
            if not (raw := dig(self.error, "metadata", "raw")):
                return message
            cause = Response.parse(self.status, {}, raw if isinstance(raw, str) else json.dumps(raw))
            return f"{message}: {dig(cause.error, 'message') or cause.text}"
        if self.text.lstrip().startswith("<"):
            title = re.search(r"(?i)<title>([^<]{1,200})", self.text)
            return "an HTML page" + (f", {title[1].strip()!r}" if title else "")
        return self.text or "an empty body"

    @property
    def retry_after(self) -> float | None:
        value = self.headers.get("retry-after", "").strip()
        in_body = re.search(r'"retryDelay":\s*"(\d+(\.\d+)?)s', self.text)  # Gemini
        if number := re.fullmatch(r"(\d+(\.\d+)?)", value) or in_body:
            return float(number[1])
        from email.utils import mktime_tz, parsedate_tz

        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date and date[0] < 10_000 else None

    @property
    def fault(self) -> Fault:
        """Why this is not a reply. The first row that fits wins."""
        code = dig(self.error, "code")
        status = code if self.status < 300 and isinstance(code, int) and code >= 400 else self.status
        # A validation error may repeat the request, and with it any word that the change holds.
        text = re.split(r"""['"]input['"]: ?[{\[]|"flagged_input":""", self.text[:4000])[0]

        def says(pattern: str) -> bool:
            return re.search(pattern, text) is not None

        rows: tuple[tuple[Fault, bool], ...] = (
            ("redirect", 300 <= status < 400),
            ("outage", status < 300 and bool(self.events)),
            ("foreign", status < 300 and not self.error),
            ("busy", status == 402 and (self.retry_after is not None or says("in_flight_budget_exhausted"))),
            ("too_dear", status == 402 and says(_TOO_DEAR)),
            ("quota", status == 402 or says(_QUOTA)),
            ("filter", says(_FILTER) or (status == 403 and says(_BLOCKED))),
            ("key", status == 401 or says(_KEY)),
            ("forbidden", status == 403),
            ("overflow", status == 413 or (status == 429 and says("(?i)request too large"))),
            ("busy", status == 429 or says("rate_limit")),
            ("overflow", says(OVERFLOW)),
            ("no_stream", status < 500 and says(_NO_STREAM)),
            ("limit_field", says(_LIMIT_FIELD)),
            ("limit", says(_LIMIT)),
            ("format", status <= 501 and says(_FORMAT)),
            ("other_api", status < 500 and says(_OTHER_API)),
            ("missing", says(_MISSING) or (status == 404 and says("(?i)model"))),
            ("no_path", status in (404, 405)),
            ("outage", status >= 500 or status == 408),
            ("outage", status < 300 and says("(overloaded|server|api)_error")),
        )
        return next((fault for fault, fits in rows if fits), "rejected")

    def stated_limit(self, asked: int) -> int:
        """After a refused reply limit: the highest lower one that the server names, or 0."""
        numbers = map(int, re.findall(r"(?<![\w.-])\d{4,6}(?![\w-])", self.complaint[:4000]))
        return max((number for number in numbers if number < asked), default=0)

    def room_for_reply(self, asked: int) -> int:
        """After an overflow: what the prompt leaves for a reply, where the server gives the sizes, or 0."""
        said = self.complaint[:4000]
        if per_minute := re.search(r"Limit (\d{1,9}), Requested (\d{1,9})", said):
            return asked + int(per_minute[1]) - int(per_minute[2])
        context = re.search(r"(?:context length (?:is|of only)|\d >) (\d{1,9})", said)
        prompt = re.search(r"(\d{1,9}) (?:in the messages|input tokens|of text input|\+ \d)", said)
        return int(context[1]) - int(prompt[1]) if context and prompt else 0


def read_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def dig(value: Any, *path: str | int) -> Any:
    """None where the JSON has another shape."""
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def count(value: Any, *path: str) -> int:
    number = dig(value, *path)
    return int(number) if isinstance(number, int | float) and 0 < number < 1e12 else 0


def text_in(content: Any) -> str:
    """A string as it is, or the text of a list of parts."""
    parts = [dig(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))
