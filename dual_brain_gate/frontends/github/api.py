"""GitHub's REST API for one repository: typed replies, paging and rate limits."""

import re
import time
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError, ValidationInfo, field_validator

from dual_brain_gate import __version__
from dual_brain_gate.domain.errors import GateError

MAX_BODY = 65_536
_ATTEMPTS = 3
_MAX_PAGES = 100
_UNPACED_WRITES = 3  # GitHub asks for a second between writes, where there are many
_PATIENCE = 180.0  # seconds that one run may spend waiting to try again


class Reply(BaseModel):
    """A field that is missing, null or of another type takes its default, which never grants anything."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _or_default(cls, value: Any, read: Any, field: ValidationInfo) -> Any:
        try:
            return read(value)
        except ValidationError:
            return cls.model_fields[field.field_name or ""].default


class User(Reply):
    login: str = ""
    type: str = ""


class Comment(Reply):
    id: int = 0
    user: User = User()
    author_association: str = ""
    body: str = ""
    html_url: str = ""
    created_at: str = ""
    updated_at: str = ""
    in_reply_to_id: int | None = None
    start_line: int = 0
    line: int = 0  # 0 once a push has outdated it


class _Refusal(Reply):
    message: str = ""
    errors: tuple[object, ...] = ()  # sentences, or records with a `code`


R = TypeVar("R", bound=Reply)


class ApiError(GateError):
    """`status` is 0 when there was no usable answer, and 429 for every kind of rate limit."""

    def __init__(self, message: str, hint: str = "", status: int = 0) -> None:
        super().__init__(message, hint)
        self.status = status


class Api:
    def __init__(self, url: str, repository: str, token: str) -> None:
        self._root, self._token = f"{url.rstrip('/')}/repos/{repository}", token
        self._patience, self._writes = _PATIENCE, 0

    def get(self, shape: type[R], path: str, **query: str) -> R:
        return _decoded(shape, self._call("GET", path, params=query)[0])

    def list(self, shape: type[R], path: str) -> list[R]:
        items: list[R] = []
        for page in range(1, _MAX_PAGES + 1):
            found, has_more = self._call("GET", path, params={"per_page": 100, "page": page})
            if not isinstance(found, list):  # taken for an empty one, it would lift what blocks
                raise ApiError(f"GitHub's answer to GET {path} is not a list.", "Run the job again.")
            items += (_decoded(shape, each) for each in found)
            if not has_more:
                return items
        raise ApiError(f"GET {path} has over {_MAX_PAGES} pages.", "Open a new pull request.")

    def write(self, method: str, path: str, /, **body: object) -> Comment:
        self._writes += 1
        if self._writes > _UNPACED_WRITES:
            time.sleep(1)
        return _decoded(Comment, self._call(method, path, json=body)[0])

    @cached_property
    def _client(self) -> httpx2.Client:
        """It follows no redirect, so the token goes to no other host."""
        headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {self._token}",
            "User-Agent": f"dual-brain-gate/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        return httpx2.Client(headers=headers, timeout=30)

    def _call(self, method: str, path: str, **content: Any) -> tuple[Any, bool]:
        """The reply's JSON, and whether a further page follows."""
        for attempt in count(1):
            try:
                response = self._client.request(method, f"{self._root}/{path}", **content)
                if response.is_success:
                    return response.json() if response.content else None, "next" in response.links
                failure = _refusal(f"{method} {path}", response)
                pause = _pause(response.headers, 60 if failure.status == 429 else attempt)
            except (httpx2.HTTPError, httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
                message = f"GitHub gave no usable answer to {method} {path} ({error})."
                failure, pause = ApiError(message, "Run the job again."), attempt
            # A POST that failed may have taken effect all the same, and must not be made twice.
            passing = failure.status == 429 or (method != "POST" and not 0 < failure.status < 500)
            if not passing or attempt == _ATTEMPTS or pause > self._patience:
                break
            self._patience -= pause
            time.sleep(pause)
        raise failure


def _decoded(shape: type[R], data: object) -> R:
    return shape.model_validate(data if isinstance(data, dict) else {})


def _refusal(what: str, response: httpx2.Response) -> ApiError:
    refusal, status, headers = _Refusal(), response.status_code, response.headers
    with suppress(ValueError):
        refusal = _decoded(_Refusal, response.json())
    said = "; ".join(map(str, (refusal.message or response.reason_phrase, *refusal.errors))).rstrip(".")
    is_limit = "Retry-After" in headers or re.search(r"(?i)rate limit|\babuse\b|too quickly", said)
    is_spent = status == 403 and headers.get("X-RateLimit-Remaining") == "0"
    hint = "Run the job again." if status >= 500 else ""
    if status == 429 or is_spent or (status in (403, 422) and is_limit):
        status, hint = 429, "Run the job again once the rate limit has lifted."
    elif status in (401, 403):
        hint = "Check the token, and the job's `permissions:`."
    return ApiError(f"GitHub answered {response.status_code} to {what}: {said}.", hint, status)


def _pause(headers: httpx2.Headers, otherwise: float) -> float:
    if (after := headers.get("Retry-After", "")).isdecimal():
        return int(after)
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(0, int(reset) - time.time()) + 1
    return otherwise
