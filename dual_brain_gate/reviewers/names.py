"""What a model's name says, however a gateway, a cloud or a commit trailer spells it."""

import re
from typing import NamedTuple

from dual_brain_gate.config.settings import ReviewerSpec

_FAMILIES = {
    "anthropic": "claude opus sonnet haiku",
    "openai": r"gpt chatgpt codex o\d",
    "google": "gemini gemma codegemma",
    "meta": "llama codellama",
    "mistral": "mistral mixtral codestral devstral magistral ministral",
    "deepseek": "deepseek",
    "alibaba": "qwen qwq",
    "xai": "grok",
    "moonshot": "kimi",
    "zhipu": "glm",
    "microsoft": "phi",
}
_TOOLS = r"(claude|codex|gemini|copilot|cursor|aider|chatgpt|gpt)([ _-](code|cli|agent))?"
_DECORATIONS = (
    r"\(.*?\)|\[.*?\]|@.*",  # `(1M context)`, `[1m]`, Vertex's `@20250929`
    r"^([a-z-]+\.)?(anthropic|openai|meta|mistral|deepseek|google|qwen)\.|-v\d+:\d+$|-\d:\d$",  # Bedrock
    r"^(anthropic|openai|google|azure|openrouter|ollama|github copilot|claude code)[: ]+",
    r"[-_.:]i?q\d\w*|[-_.:](fp|bf|int)\d+",  # a quantization is the same model
    r"[-_ ](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4}|0\d\d)(?![\da-z])",  # dates and snapshots
)
# Release channels, routing and effort: none makes another model.
_NOISE = (
    "latest preview exp beta instruct chat it thinking low high xhigh free nitro floor online cloud gguf v"
)
_IMPLIED = {"opus": "claude", "sonnet": "claude", "haiku": "claude", "chatgpt": "gpt"}


class _Fingerprint(NamedTuple):
    words: frozenset[str]
    version: str
    size: str


def is_program(spec: ReviewerSpec) -> bool:
    return bool(spec.command) or spec.model.startswith("cli/")


def names_a_model(name: str) -> bool:
    """False for the name of a vendor or a tool, which may run any of several models."""
    plain = name.lower().removeprefix("cli/")
    return not re.fullmatch(rf"({'|'.join(_FAMILIES)})|((openai|github|google) )?{_TOOLS}", plain)


def vendor_of(name: str) -> str:
    """Empty when the name does not tell. The model's own name counts before its gateway's."""
    for part in reversed(name.lower().split("/")):
        for word in re.split(r"[^a-z\d]+", part):
            for vendor, families in _FAMILIES.items():
                if re.fullmatch(rf"{vendor}|({families.replace(' ', '|')})(\d\w*)?", word):
                    return vendor
    return ""


def same_model(first: str, second: str) -> bool:
    """An alias without a version, such as `sonnet`, may stand for any version."""
    a, b = _fingerprint(first), _fingerprint(second)
    if a == b:
        return any(a) or first == second
    if a.words != b.words or not (vendor_of(first) and vendor_of(second)):
        return False
    return all(x == y or not (x and y) for x, y in ((a.version, b.version), (a.size, b.size)))


def _fingerprint(name: str) -> _Fingerprint:
    path, _, text = name.lower().strip().rpartition("/")
    for decoration in _DECORATIONS:
        text = re.sub(decoration, "", text)
    text = re.sub(r"(?<=\d)p(?=\d)", ".", text.replace("meta-llama", "llama"))  # Fireworks writes `v3p1`
    size = re.search(r"(?<![a-z\d.])[\dx.]*\db\b", text)
    text = text.replace(size[0], " ") if size else text
    words = set(re.findall(r"[^\W\d_]+", text)).difference(_NOISE.split())
    words = (words | {_IMPLIED[word] for word in words if word in _IMPLIED}) - {"chatgpt"}
    if path == "cli/gemini":
        words.add("gemini")
    # Joined, because 3.5 is also written 3-5 and 35; and 4.0 is 4.
    version = "".join(re.findall(r"\d+", re.sub(r"(?<=\d)[.-]0(?!\d)", "", text)))
    return _Fingerprint(frozenset(words), version, size[0] if size else "")
