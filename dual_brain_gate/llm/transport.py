"""One POST through the openai SDK. Importing this takes a second, so it is loaded late."""

import json
from collections.abc import Mapping

import httpx2
import openai

from dual_brain_gate import __version__
from dual_brain_gate.llm.providers import OPENAI, Endpoint
from dual_brain_gate.llm.response import Response

_CONNECT_SECONDS = 10.0
_MAX_BYTES = 16 * 2**20
_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": f"dual-brain-gate/{__version__}",
}


class _NeutralClient(openai.OpenAI):
    """Without the organization, project and custom headers that the SDK takes from OPENAI_* variables."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {**_HEADERS}


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        try:
            # A proxy cannot reach this machine's own ports, and plain HTTP needs no certificates loaded.
            direct = endpoint.is_local and endpoint.address.startswith("http:")
            http = openai.DefaultHttpx2Client(follow_redirects=False, trust_env=not direct, verify=not direct)
        except (ImportError, OSError, ValueError, httpx2.InvalidURL) as error:
            raise ConnectionRefusedError(f"the proxy or certificate settings are unusable: {error}") from None
        self._client = (openai.OpenAI if endpoint.provider is OPENAI else _NeutralClient)(
            base_url=endpoint.address, api_key=endpoint.key or "unused", max_retries=0, http_client=http
        )

    def post(self, path: str, body: Mapping[str, object], seconds: float) -> Response:
        """Raises ConnectionRefusedError if nothing was sent, ConnectionResetError if it broke off."""
        base, key = self._endpoint.url, self._endpoint.key
        assert base
        options: openai.RequestOptions = {
            "timeout": openai.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            "headers": {"Authorization": f"Bearer {key}" if key else openai.omit},
        }
        url = base._replace(path=base.path + path).geturl()
        content = json.dumps(body).encode()
        try:
            return _read(
                self._client.post(url, cast_to=httpx2.Response, content=content, options=options, stream=True)
            )
        except openai.APIStatusError as error:
            return _read(error.response)
        except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
                raise TimeoutError from None
            broke_off = isinstance(cause, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError)
            failure = ConnectionResetError if broke_off else ConnectionRefusedError
            raise failure(str(cause or error) or "no connection") from None


def _read(response: httpx2.Response) -> Response:
    data = bytearray()
    try:
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > _MAX_BYTES:
                break
    finally:
        response.close()
    return Response.parse(response.status_code, dict(response.headers), data.decode("utf-8-sig", "replace"))
