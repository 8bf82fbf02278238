"""GitHub's REST API for one repository: paging, rate limits, and errors that say what to change."""

import json
import time
from email.message import Message
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import HTTPRedirectHandler, Request, build_opener

from dual_brain_gate import __version__
from dual_brain_gate.domain.errors import GateError

MAX_BODY = 65_536
_ATTEMPTS = 3
_TIMEOUT = 30
_PATIENCE = 180.0  # seconds that one run may spend waiting to try again


class ApiError(GateError):
    """`status` is 0 when there was no answer, and 429 for every kind of rate limit."""

    def __init__(self, message: str, hint: str = "", status: int = 0) -> None:
        super().__init__(message, hint)
        self.status = status


class _NoRedirects(HTTPRedirectHandler):
    """urllib would hand the token to whatever host a redirect names."""

    def redirect_request(self, *args: object, **kwargs: object) -> None:
        return None


class Api:
    def __init__(self, url: str, repository: str, token: str) -> None:
        self._root = f"{url.rstrip('/')}/repos/{repository}"
        self._headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "User-Agent": f"dual-brain-gate/{__version__}",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        self._opener = build_opener(_NoRedirects)
        self._patience = _PATIENCE

    def get(self, path: str, /, **query: str | int) -> Any:
        return self._call("GET", f"{path}?{urlencode(query)}" if query else path)[0]

    def list(self, path: str) -> list[Any]:
        items = []
        for page in count(1):
            found, headers = self._call("GET", f"{path}?per_page=100&page={page}")
            items += found
            if 'rel="next"' not in headers.get("Link", ""):
                break
        return items

    def post(self, path: str, /, **body: object) -> Any:
        return self._call("POST", path, body)[0]

    def patch(self, path: str, /, **body: object) -> Any:
        return self._call("PATCH", path, body)[0]

    def _call(self, method: str, path: str, body: object = None) -> tuple[Any, Message]:
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self._root}/{path}", data, self._headers, method=method)
        what = f"{method} {path.partition('?')[0]}"
        attempt = 0
        while True:
            attempt += 1
            try:
                with self._opener.open(request, timeout=_TIMEOUT) as response:
                    return json.loads(response.read() or b"{}"), response.headers
            except HTTPError as error:
                failure = _refusal(what, error)
                pause = _pause(error.headers, 60 if failure.status == 429 else attempt)
            except (OSError, HTTPException, ValueError) as error:
                failure = ApiError(f"GitHub gave no usable answer to {what} ({error}).", "Run the job again.")
                pause = attempt
            # A POST that failed may have taken effect all the same, and must not be made twice.
            passing = failure.status == 429 or (method != "POST" and not 0 < failure.status < 500)
            if not passing or attempt == _ATTEMPTS or pause > self._patience:
                raise failure
            self._patience -= pause
            time.sleep(pause)


def _refusal(what: str, error: HTTPError) -> ApiError:
    try:
        said = str(json.loads(error.read())["message"])[:300].rstrip(".")
    except (OSError, HTTPException, ValueError, LookupError, TypeError):
        said = error.reason
    status, hint = error.code, ""
    is_limit = "Retry-After" in error.headers or error.headers.get("X-RateLimit-Remaining") == "0"
    if status == 429 or (status == 403 and (is_limit or "rate limit" in said.lower())):
        status, hint = 429, "Run the job again once the rate limit has lifted."
    elif status in (401, 403):
        hint = "Check the token, and the job's `permissions:`."
    elif status >= 500:
        hint = "Run the job again."
    return ApiError(f"GitHub answered {error.code} to {what}: {said}.", hint, status)


def _pause(headers: Message, otherwise: float) -> float:
    if (after := headers.get("Retry-After", "")).isdigit():
        return int(after)
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdigit():
        return max(0, int(reset) - time.time()) + 1
    return otherwise
