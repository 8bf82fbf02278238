"""The providers that can be named by a prefix, and what each one's API wants."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

Format = Literal["json_schema", "object_with_schema", "json_object", "none"]


class Provider(NamedTuple):
    url: str = ""
    url_variable: str = ""  # the variable by which its own tools are pointed elsewhere
    path: str = ""  # added to that variable's value, unless it ends so
    key_variables: tuple[str, ...] = ()
    needs_key: bool = True
    limit_field: str = "max_tokens"
    output_tokens: int = 16_384  # reasoning counts toward this
    formats: tuple[Format, ...] = ("json_schema", "json_object", "none")  # in the order to try them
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
)
PROVIDERS = {
    "openai": OPENAI,
    "anthropic": Provider(
        "https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL", "/v1", ("ANTHROPIC_API_KEY",)
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        key_variables=("OPENROUTER_API_KEY",),
        # Otherwise it drops a format that the host lacks, and cuts the middle out of a long prompt.
        extra={
            "provider": {"require_parameters": True},
            "plugins": [{"id": "context-compression", "enabled": False}],
        },
    ),
    "azure": Provider(
        "",
        "AZURE_OPENAI_ENDPOINT",
        "/openai/v1",
        ("AZURE_OPENAI_API_KEY",),
        limit_field="max_completion_tokens",
    ),
    "ollama": OLLAMA,
}
COMPATIBLE = Provider(
    needs_key=False,
    output_tokens=8192,
    formats=("json_schema", "object_with_schema", "json_object", "none"),
)
