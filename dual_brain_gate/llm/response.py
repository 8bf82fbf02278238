"""A server's answer, and what went wrong in it. Servers word the same fault in many ways."""

import json
import re
import time
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

Fault = Literal[
    "redirect", "key", "quota", "overflow", "busy", "limit_field", "limit", "filter", "format", "missing",
    "outage", "rejected", "foreign",
]  # fmt: skip

OVERFLOW = (
    r"(?i)context.(length|window|size|limit)|exceed\w* (the )?(available )?context|n_ctx"
    r"|(prompt|input) is too long|(prompt|input).{0,40}longer than|too many (input )?tokens"
    r"|input token count.{0,40}exceeds|maximum (prompt|model) length|request.too.large"
)
_QUOTA = r"(?i)insufficient.(quota|credits|balance)|credit balance|billing.hard.limit|PerDay|usage limit"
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

    @classmethod
    def parse(cls, status: int, headers: Mapping[str, str], text: str) -> "Response":
        body = read_json(text)
        return cls(status, headers, text, body[0] if isinstance(body, list) and body else body)  # Gemini

    @property
    def error(self) -> Any:
        """Gateways also report errors under HTTP 200."""
        return dig(self.body, "error") or dig(self.body, "choices", 0, "error")

    @property
    def complaint(self) -> str:
        """The part that is meant for a person."""
        said = (dig(self.error, "message"), self.error, dig(self.body, "message"), dig(self.body, "detail"))
        if message := next((each for each in said if each and isinstance(each, str)), ""):
            return message
        if self.text.lstrip().startswith("<"):
            title = re.search(r"(?i)<title>([^<]{1,200})", self.text)
            return "an HTML page" + (f", {title[1].strip()!r}" if title else "")
        return self.text or "an empty body"

    @property
    def retry_after(self) -> float | None:
        value = self.headers.get("retry-after", "").strip()
        # Gemini gives it in the body.
        number = re.fullmatch(r"(\d+(\.\d+)?)", value) or re.search(
            r'"retryDelay":\s*"(\d+(\.\d+)?)s', self.text
        )
        if number:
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
        text = re.split(r"""['"]input['"]: ?[{\[]""", self.text[:4000])[0]

        def says(pattern: str) -> bool:
            return re.search(pattern, text) is not None

        rows: tuple[tuple[Fault, bool], ...] = (
            ("redirect", 300 <= status < 400),
            ("foreign", status < 300 and not self.error),
            ("quota", status == 402 or says(_QUOTA)),
            ("filter", says(_FILTER)),
            ("key", status in (401, 403) or says(_KEY)),
            ("overflow", status == 413 or (status == 429 and says("(?i)request too large"))),
            ("quota", status == 429 and says("(?i)quota") and self.retry_after is None),
            ("busy", status == 429),
            ("overflow", says(OVERFLOW)),
            ("limit_field", says(_LIMIT_FIELD)),
            ("limit", says(_LIMIT)),
            ("format", status <= 501 and says(_FORMAT)),
            ("missing", status in (404, 405) or says(_MISSING)),
            ("outage", status >= 500 or status == 408),
        )
        return next((fault for fault, fits in rows if fits), "rejected")

    @property
    def room_for_reply(self) -> int:
        """After an overflow: what the prompt leaves of the context, where the server gives both sizes."""
        context = re.search(r"context length (?:is|of only) (\d{1,9})", self.text)
        prompt = re.search(r"(\d{1,9}) (?:in the messages|input tokens|of text input)", self.text)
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
