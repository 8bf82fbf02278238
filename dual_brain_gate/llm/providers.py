"""The providers that a prefix names, and where a model's requests go, with which key."""

import os
import re
from collections.abc import Mapping
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.settings import ReviewerSpec, Settings
from dual_brain_gate.llm.authors import is_program, vendor_of

ApiName = Literal["chat", "responses", "messages", "ollama"]
Format = Literal["json_schema", "object_with_schema", "json_object", "none"]
REASONING_TOKENS = 32_000  # a reply limit with room to think, which counts toward it
_OWN_KEY = "DUAL_BRAIN_API_KEY"
_PREFIX_OF_VENDOR = {"openai": "openai", "anthropic": "anthropic", "google": "gemini"}


class Provider(NamedTuple):
    url: str = ""
    url_variable: str = ""  # the variable by which its own tools are pointed elsewhere
    path: str = ""  # added to that variable's value, unless it ends so
    key_variables: tuple[str, ...] = ()
    needs_key: bool = True
    limit_field: str = "max_tokens"
    output_tokens: int = REASONING_TOKENS
    formats: tuple[Format, ...] = ("json_schema", "json_object", "none")  # in the order to try them
    apis: tuple[ApiName, ...] = ("chat", "responses")  # the second, if the server turns the first down
    models_path: str = "/models"  # empty if a key cannot list them
    extra: Mapping[str, object] = {}  # further fields of each request


OPENAI = Provider(
    "https://api.openai.com/v1",
    "OPENAI_BASE_URL",
    key_variables=("OPENAI_API_KEY",),
    limit_field="max_completion_tokens",
    extra={"store": False},
)
# Its own API, because its OpenAI-compatible one cannot set the context size and cuts prompts silently.
OLLAMA = Provider(
    "http://127.0.0.1:11434",
    "OLLAMA_HOST",
    key_variables=("OLLAMA_API_KEY",),
    needs_key=False,
    output_tokens=8192,
    apis=("ollama",),
    models_path="/api/tags",
)
OPENROUTER = Provider(
    "https://openrouter.ai/api/v1",
    "OPENROUTER_BASE_URL",
    key_variables=("OPENROUTER_API_KEY",),
    # Otherwise it drops a format that the host lacks, and cuts the middle out of a long prompt.
    extra={
        "provider": {"require_parameters": True},
        "plugins": [{"id": "context-compression", "enabled": False}],
    },
)
PROVIDERS = {
    "openai": OPENAI,
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_BASE_URL",
        "/v1",
        ("ANTHROPIC_API_KEY",),
        formats=("json_schema", "none"),
        apis=("messages", "chat"),  # a gateway may have only the second
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "openrouter": OPENROUTER,
    "azure": Provider(
        "",
        "AZURE_OPENAI_ENDPOINT",
        "/openai/v1",
        ("AZURE_OPENAI_API_KEY",),
        limit_field="max_completion_tokens",
        models_path="",
    ),
    "ollama": OLLAMA,
}
COMPATIBLE = Provider(
    needs_key=False,
    output_tokens=8192,
    formats=("json_schema", "object_with_schema", "json_object", "none"),
)


class Endpoint(NamedTuple):
    provider: Provider
    model: str  # as the server knows it
    url: SplitResult | None  # None: the provider has no fixed address, and its variable is not set
    url_source: str  # what to change when the address is wrong
    key_variable: str  # where the key is, or where to put one; empty when only `api_key_env` can give one

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def address(self) -> str:
        """For messages, so without the user name, password and query."""
        url = self.url
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}" if url else ""

    @property
    def is_local(self) -> bool:
        host = self.url.hostname if self.url else ""
        return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", host or ""))

    @property
    def secrets(self) -> tuple[str, ...]:
        password = (self.url.password if self.url else "") or ""
        return self.key, password, unquote(password), self.url.query if self.url else ""


def locate(spec: ReviewerSpec, settings: Settings) -> Endpoint:
    if base_url := spec.base_url or settings.base_url:
        source = "its `base_url`" if spec.base_url else "`--base-url`"
        url = _parse(base_url, source)
        own = (provider for provider in PROVIDERS.values() if provider.url == url.geturl())
        provider = next((provider for provider in own if provider is not OLLAMA), COMPATIBLE)
        return Endpoint(provider, spec.model, url, source, _key_variable(spec, settings, provider))
    prefix, _, model = spec.model.partition("/")
    if prefix not in PROVIDERS or not model:
        raise UsageError(f"No provider is known for the model {spec.model!r}.", _naming_hint(spec.model))
    provider = PROVIDERS[prefix]
    key_variable = _key_variable(spec, settings, provider)
    return Endpoint(provider, model, _address_of(provider), provider.url_variable, key_variable)


def _key_variable(spec: ReviewerSpec, settings: Settings, provider: Provider) -> str:
    if spec.api_key_env:
        if not re.fullmatch(r"[A-Za-z_]\w*", spec.api_key_env):  # not quoted: it may be the key itself
            message = f"The `api_key_env` of {spec.model} is not a variable's name."
            raise UsageError(message, "Put the key in an environment variable, and give its name there.")
        return spec.api_key_env
    names = (*provider.key_variables, *([_OWN_KEY] if _server(spec, settings) == _keyed(settings) else []))
    return next((name for name in names if os.environ.get(name, "").strip()), names[0] if names else "")


def _server(spec: ReviewerSpec, settings: Settings) -> str:
    return spec.base_url or settings.base_url or spec.model.partition("/")[0]


def _keyed(settings: Settings) -> str:
    """The one server that DUAL_BRAIN_API_KEY is for; empty when that is in doubt."""
    named = (*settings.reviewers, *settings.stand_ins)
    specs = [spec for spec in named if not (is_program(spec) or spec.api_key_env)]
    servers = {_server(spec, settings) for spec in specs}
    addressed = settings.base_url or next((spec.base_url for spec in specs if spec.base_url), "")
    return addressed or (servers.pop() if len(servers) == 1 else "")


def _address_of(provider: Provider) -> SplitResult | None:
    text = os.environ.get(provider.url_variable, "").strip() or provider.url
    if not text:
        return None
    if provider is OLLAMA and "://" not in text:  # it also takes `host`, `host:port` and `:port`
        text = "http://" + re.sub(r"^(0\.0\.0\.0)?(?=:|$)", "127.0.0.1", text.rstrip("/"))
        text += "" if re.search(r":\d+$", text) else ":11434"
    url = _parse(text, provider.url_variable)
    path = url.path.removesuffix("/v1") if provider is OLLAMA else url.path
    return url._replace(path=path.removesuffix(provider.path) + provider.path)


def _parse(text: str, source: str) -> SplitResult:
    try:
        url = urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and " " not in url.netloc:
            path = re.sub(r"/(chat/completions|responses)$", "", url.path.rstrip("/"))
            return url._replace(path=path, fragment="")
    except ValueError:
        pass
    message = f"The server's address in {source} is not an http or https URL."
    raise UsageError(message, "Write it like http://localhost:8080/v1.")


def _naming_hint(model: str) -> str:
    from difflib import get_close_matches

    prefix, slash, name = model.partition("/")
    close = get_close_matches(prefix.lower(), [*PROVIDERS, "cli"], n=1, cutoff=0.75) if name else []
    vendor = _PREFIX_OF_VENDOR.get(vendor_of(model))
    known = ", ".join(PROVIDERS)
    hint = f"Write PROVIDER/NAME with one of {known} or cli, or give a server with `--base-url`."
    if model in ("claude", "codex", "gemini"):
        return f"Did you mean cli/{model}? {hint}"
    if close:
        return f"Did you mean {close[0]}/{name}? {hint}"
    if vendor and (name or not slash) and model not in PROVIDERS:
        return f"Did you mean {vendor}/{name or model}? {hint}"
    return hint
