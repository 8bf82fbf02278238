"""Which models wrote a change, and whether a reviewer is one of them under another name."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from dual_brain_gate.domain.report import Request
from dual_brain_gate.domain.settings import ReviewerSpec

_TRAILER = (
    r"(?im)^(co-authored-by|author|(?:assisted|generated|co-generated)-(?:by|with)|(?:ai|author)-model)"
    r":[ \t]*([^<\n]{1,200})(?:<([^>\n]{0,200})>)?[ \t\r]*$"
)
_BOT_ADDRESSES = {
    r"(noreply|claude)@anthropic\.com|(\d+\+)?claude\[bot\]@.*": "anthropic",
    r"(noreply|codex)@openai\.com|(\d+\+)?(chatgpt-)?codex[\w-]*\[bot\]@.*": "openai",
    r"(noreply|gemini[\w-]*)@google\.com|(\d+\+)?(gemini|google-labs-jules)[\w-]*\[bot\]@.*": "google",
    # These run any vendor's models.
    r"(aider|noreply)@aider\.chat|cursoragent@cursor\.com|(\d+\+)?copilot@.*github\.com": "",
}
_AGENT_VARIABLES = {
    "anthropic": ("CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION"),
    "openai": ("CODEX_THREAD_ID", "CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED"),
    "google": ("GEMINI_CLI",),
}
_FAMILIES = {
    "anthropic": "claude opus sonnet haiku fable mythos",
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
_TOOL_WITH_VERSION = r"(?i)(claude[ -](code|cli|agent)|(codex|gemini|copilot)[ -]cli|aider|cursor)[ v\d.]*$"
_DECORATIONS = (
    r"\(.*?\)|\[.*?\]|@.*",  # `(1M context)`, `[1m]`, Vertex's `@20250929`
    r"^([a-z-]+\.)?(anthropic|openai|meta|mistral|deepseek|google|qwen)\.|-v\d+:\d+$|-\d:\d$",  # Bedrock
    r"^(anthropic|openai|google|azure|openrouter|ollama|github copilot|claude code)[: ]+",
    r"[-_.:]i?q\d\w*|[-_.:](fp|bf|int)\d+|[-_ ]\d+(k|m|-?bit)\b",  # a quantization or a context size
    r"[-_ ](20\d\d-?\d\d-?\d\d|\d\d-20\d\d|\d\d-\d\d|\d{4}|0\d\d)(?![\da-z])",  # dates and snapshots
)
# Release channels, routing and effort: none makes another model.
_NOISE = (
    "latest preview exp beta instruct chat it thinking reasoning minimal low high xhigh fast"
    " auto free nitro floor online cloud gguf v"
)
# Two names are taken for one model unless they show a difference. These lists only add differences, so a
# word that they lack can cause a refusal, but never a review by the author.
_TIERS = {"opus", "sonnet", "haiku", "fable", "mythos", "pro", "flash", "large", "medium", "small"}
_OFFSHOOTS = {"mini", "nano", "lite", "air", "turbo", "codex", "coder", "oss", "vl", "o"}
_FAMILY_WORDS = set(" ".join(_FAMILIES.values()).split()) - _TIERS - _OFFSHOOTS


class Authorship(NamedTuple):
    models: tuple[str, ...] = ()  # these may not review
    vendors: frozenset[str] = frozenset()  # their other models review last
    tools: tuple[str, ...] = ()  # what the user named in place of a model

    def could_be(self, reviewer: str) -> str:
        """The author that this reviewer is, or may turn out to be; empty when there is none."""
        if not (self.models or self.tools):
            return ""
        vendor = vendor_of(reviewer)
        if vendor and not names_a_model(reviewer):
            alike = (author for author in self.models + self.tools if vendor_of(author) == vendor)
        else:
            alike = (author for author in self.models if same_model(reviewer, author))
        return next(alike, "")


def authorship(request: Request) -> Authorship:
    if given := [name.strip() for name in request.author_model.split(",") if name.strip()]:
        models = tuple(filter(names_a_model, given))
        tools = tuple(name for name in given if name not in models)
        return Authorship(models, frozenset(filter(None, map(vendor_of, given))), tools)
    signs = [sign for message in request.messages for sign in _signs(message)]
    vendors = frozenset(vendor for _, vendor in signs if vendor)
    models = tuple(dict.fromkeys(model for model, _ in signs if model))
    return Authorship(models, vendors or _running_agents())


def _signs(message: str) -> Iterator[tuple[str, str]]:
    """A model and a vendor for each trailer that names an agent. Either may be empty."""
    for key, name, address in re.findall(_TRAILER, message):
        key, name = key.lower(), name.strip()
        bots = [vendor for bot, vendor in _BOT_ADDRESSES.items() if re.fullmatch(bot, address.lower())]
        # People are called Claude and Gemma too, but have no version number.
        has_version = vendor_of(name) and re.search(r"[ -]\d", name)
        if key in ("author", "co-authored-by") and not (bots or has_version):
            continue
        model = name if key.endswith("model") and names_a_model(name) else _model_in(name)
        yield model, vendor_of(model or name) or "".join(bots)


def _model_in(name: str) -> str:
    """From `Claude Opus 4.5`, aider's `aider (MODEL)`, or the Linux kernel's `AGENT:MODEL TOOL...`."""
    if aider := re.fullmatch(r"aider \((.+)\)", name):
        return aider[1]
    inner = re.search(r"^[\w -]+:([A-Za-z]\S*)|\((.+)\)$", name)
    model = inner[1] or inner[2] if inner else ""
    if not (inner and inner[1]) and not vendor_of(model):
        model = re.sub(r"\s*\(.*", "", name)
    has_tier = re.search(r"(?i)\b(opus|sonnet|haiku|claude[ -]\w+)\b", model)
    is_tool = re.match(_TOOL_WITH_VERSION, model)  # in `Claude Code 2.1`, the number is the tool's
    return model if (has_tier or re.search(r"\d", model)) and not is_tool else ""


def _running_agents() -> frozenset[str]:
    """These show who runs the commit, not who wrote the code, so they only order the list."""
    found = {vendor for vendor, names in _AGENT_VARIABLES.items() if any(map(os.environ.get, names))}
    return frozenset(found | {vendor_of(os.environ.get("AI_AGENT", ""))}) - {""}


class _Fingerprint(NamedTuple):
    vendor: str
    family: set[str]  # claude, gpt
    variant: set[str]  # all other words: opus, mini, sol
    version: str
    size: str

    @property
    def is_open(self) -> bool:
        """An alias such as `best` or `opusplan`, which may run any model of its vendor."""
        is_understood = self.variant and self.variant <= _TIERS | _OFFSHOOTS
        return bool(self.vendor) and not (self.version or self.size or is_understood)


def is_program(spec: ReviewerSpec) -> bool:
    return bool(spec.command) or spec.model.startswith("cli/")


def names_a_model(name: str) -> bool:
    """False for the name of a vendor or a tool, which may run any of several models."""
    plain = name.lower().removeprefix("cli/")
    return not re.fullmatch(rf"({'|'.join(_FAMILIES)})|((openai|github|google) )?{_TOOLS}", plain)


def stands_for_any_model(name: str) -> bool:
    """Of its vendor: a tool's name, or an alias that shows neither a version nor a tier."""
    return not names_a_model(name) or _fingerprint(name).is_open


def vendor_of(name: str) -> str:
    """Empty when the name does not tell. The model's own name counts before its gateway's."""
    for part in reversed(name.lower().split("/")):
        for word in re.split(r"[^a-z\d]+", part):
            for vendor, families in _FAMILIES.items():
                if re.fullmatch(rf"{vendor}|({families.replace(' ', '|')})(\d\w*|(?<=\w{{4}})\w+)?", word):
                    return vendor
    return ""


def same_model(first: str, second: str) -> bool:
    """Whether they may be one model. What a name leaves out, such as the version, may be anything."""
    a, b = _fingerprint(first), _fingerprint(second)
    if not (any(a) and any(b)):
        return first == second
    if a.vendor == b.vendor and (a.is_open or b.is_open):
        return True
    stated = ((a.vendor, b.vendor), (a.family, b.family), (a.version, b.version), (a.size, b.size))
    if any(x and y and x != y for x, y in stated) or (a.variant ^ b.variant) & _OFFSHOOTS:
        return False
    if a.vendor and b.vendor:
        ours, theirs = a.variant - _OFFSHOOTS, b.variant - _OFFSHOOTS
        return not (ours and theirs) or bool(ours & theirs)
    shorter, longer = sorted((a.family | a.variant, b.family | b.variant), key=len)
    return shorter <= longer and bool(shorter or not longer)


def _fingerprint(name: str) -> _Fingerprint:
    path, _, text = name.lower().strip().rpartition("/")
    for decoration in _DECORATIONS:
        text = re.sub(decoration, "", text)
    text = re.sub(r"(?<=\d)p(?=\d)", ".", text.replace("meta-llama", "llama"))  # Fireworks writes `v3p1`
    size = "".join(re.findall(r"(?<![a-z\d.])[\dx.]*\db\b", text)[:1])
    text = text.replace(size, " ") if size else text
    words = set(re.findall(r"[^\W\d_]+", text.replace("chatgpt", "gpt"))).difference(_NOISE.split())
    # A program runs its own vendor's models; a gateway's prefix says nothing.
    vendor = vendor_of(text) or (vendor_of(path) if path.startswith("cli/") else "")
    # Joined, because 3.5 is also written 3-5 and 35; and 4.0 is 4.
    # A later number is a region's, a revision's or a deployment's.
    first = re.search(r"\d+([-._]\d+)*", re.sub(r"(?<=\d)[.-]0(?!\d)", "", text))
    version = re.sub(r"\D", "", first[0]) if first else ""
    return _Fingerprint(vendor, words & _FAMILY_WORDS, words - _FAMILY_WORDS, version, size)
