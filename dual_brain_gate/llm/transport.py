"""One request through the openai SDK, which is slow to import, so this is loaded late.

Most of that time goes to hundreds of modules of typed replies that the gate never uses. So its packages run
their `__init__` only when a name is asked for that the client's own modules lack. A release with another
layout is slower, but works.
"""

import json
import ssl
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2
from socksio import SOCKSError

from dual_brain_gate import __version__
from dual_brain_gate.llm import NotAskedError
from dual_brain_gate.llm.providers import OPENAI, Endpoint
from dual_brain_gate.llm.response import Response, read_json

_COSTLY_PACKAGES = ("openai", "openai.lib", "openai.types", "openai.types.shared")
_NAMES_BY_MODULE = {
    "_client": ("OpenAI",),
    "_exceptions": ("APIConnectionError", "APIStatusError"),
    "_httpx2": ("DefaultHttpx2Client",),
    "_types": ("Omit", "omit"),
}
_CONNECT_SECONDS = 10.0
_MAX_BYTES = 32 * 2**20  # a stream spends some 300 on each token
_HEADERS = {
    "Accept": "application/json",
    "Content-Type": "application/json",
    "User-Agent": f"dual-brain-gate/{__version__}",
}
_NETWORK_ERRORS = (httpx2.HTTPError, httpx2.InvalidURL, SOCKSError, UnicodeError)
_CHECK_PROXY = "Check the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY, or put this host in NO_PROXY."


def _defer(name: str) -> None:
    spec = find_spec(name)
    if not (spec and (loader := spec.loader)):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        if find_spec(f"{name}.{attribute}"):
            return import_module(f"{name}.{attribute}")
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load


def _load_client_alone() -> None:
    for package in _COSTLY_PACKAGES:
        _defer(package)
    with suppress(ImportError, AttributeError):
        for module, names in _NAMES_BY_MODULE.items():
            for name in names:
                setattr(sys.modules["openai"], name, getattr(import_module(f"openai.{module}"), name))


# Only in the gate's own process: a program that calls the gate's API may have its own use for the package.
if "dual_brain_gate.frontends.cli" in sys.modules and "openai" not in sys.modules:
    _load_client_alone()

import openai  # noqa: E402


class _NeutralClient(openai.OpenAI):
    """Without the organization, project and custom headers that the SDK takes from OPENAI_* variables."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {**_HEADERS}


class Transport:
    def __init__(self, endpoint: Endpoint) -> None:
        assert endpoint.url
        self._endpoint, self._url = endpoint, endpoint.url
        try:
            http = self._http_client()
        except (ValueError, httpx2.InvalidURL):  # not quoted: its address may hold a password
            raise NotAskedError("its proxy is no http, https or socks5 URL", _CHECK_PROXY) from None
        except OSError as error:
            hint = "Check SSL_CERT_FILE and SSL_CERT_DIR."
            raise NotAskedError(f"the certificates cannot be loaded: {error}", hint) from None
        self._client = (openai.OpenAI if endpoint.provider is OPENAI else _NeutralClient)(
            base_url=endpoint.address, api_key=endpoint.key or "unused", max_retries=0, http_client=http
        )

    def send(
        self, path: str, body: Mapping[str, object] | None, headers: Mapping[str, str], seconds: float
    ) -> Response:
        """GET without a body. Raises NotAskedError, TimeoutError, or ConnectionResetError midway."""
        options: openai.RequestOptions = {
            "timeout": httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            "headers": {"Authorization": openai.omit, **headers},
        }
        url = self._url._replace(path=self._url.path + path).geturl()
        request = self._client.get
        if body is not None:
            request = partial(self._client.post, content=json.dumps(body).encode())
        try:
            return _read(request(url, cast_to=httpx2.Response, options=options, stream=True))
        except openai.APIStatusError as error:
            return _read(error.response)
        except (openai.APIConnectionError, *_NETWORK_ERRORS) as error:
            cause = error.__cause__ or error if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
                raise TimeoutError from None
            if isinstance(cause, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError):
                raise ConnectionResetError(str(cause)) from None
            raise NotAskedError(str(cause) or "no connection", self._remedy(cause)) from None

    def _http_client(self) -> httpx2.Client:
        if not self._endpoint.is_local:
            try:
                return openai.DefaultHttpx2Client(follow_redirects=False)
            except (ValueError, httpx2.InvalidURL):
                pass  # httpx2 refuses any proxy that it cannot use, also one that this host does not need
        proxy = self._proxy()
        needs_certificates = bool(proxy) or self._url.scheme == "https"
        transport = httpx2.HTTPTransport(proxy=proxy, verify=needs_certificates)
        return openai.DefaultHttpx2Client(follow_redirects=False, transport=transport)

    def _proxy(self) -> str | None:
        """None for this machine's own ports, which a proxy cannot reach."""
        if self._endpoint.is_local or proxy_bypass(self._url.netloc.rpartition("@")[2]):
            return None
        proxy = getproxies().get(self._url.scheme) or getproxies().get("all")
        if proxy and "://" not in proxy:
            return f"http://{proxy}"
        return proxy and proxy.replace("socks://", "socks5://")  # as desktops write it

    def _remedy(self, error: BaseException) -> str:
        source, causes = self._endpoint.url_source, list(_causes(error))
        if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
            return (
                "If a company's or your own authority signed its certificate, set SSL_CERT_FILE to that"
                f" authority's PEM file. Else renew the certificate, or correct {source}."
            )
        if any(isinstance(cause, ssl.SSLError) for cause in causes):
            return f"The server may not speak https: check the start and the port of {source}."
        if self._proxy():
            return _CHECK_PROXY
        step = "Start the server" if self._endpoint.is_local else "Check the network"
        return f"{step}, or correct {source}."


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _read(response: httpx2.Response) -> Response:
    data = bytearray()
    with closing(response):
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > _MAX_BYTES:
                break
    status, headers, text = response.status_code, dict(response.headers), data.decode("utf-8-sig", "replace")
    # By the text, because servers that stream unasked also mislabel it.
    if not text.lstrip().startswith(("data:", "event:", "id:", ":")):
        return Response.parse(status, headers, text.rstrip().removesuffix("data: [DONE]"))
    stream = httpx2.Response(
        status, headers={"content-type": "text/event-stream"}, text=text + "\n\n", request=response.request
    )
    events = httpx2.EventSource(stream, max_event_size=None)
    return Response.of_stream(status, headers, [read_json(event.data) for event in events])
