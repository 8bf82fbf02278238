"""Which models wrote a change, as far as the user, the commits and the environment tell."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from dual_brain_gate.domain.report import Request
from dual_brain_gate.llm.names import names_a_model, same_model, vendor_of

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
    return Authorship(
        tuple(dict.fromkeys(model for model, _ in signs if model)), vendors or _running_agents()
    )


def _signs(message: str) -> Iterator[tuple[str, str]]:
    """A model and a vendor for each trailer that names an agent. Either may be empty."""
    for key, name, address in re.findall(_TRAILER, message):
        key, name = key.lower(), name.strip()
        bots = [vendor for bot, vendor in _BOT_ADDRESSES.items() if re.fullmatch(bot, address.lower())]
        # People are called Claude and Gemma too, but have no version number.
        if key in ("author", "co-authored-by") and not bots and not _has_version(name):
            continue
        model = name if key.endswith("model") and names_a_model(name) else _model_in(name)
        yield model, vendor_of(model or name) or "".join(bots)


def _has_version(name: str) -> bool:
    return bool(vendor_of(name) and re.search(r"[ -]\d", name))


def _model_in(name: str) -> str:
    """From `Claude Opus 4.5`, aider's `aider (MODEL)`, or the Linux kernel's `AGENT:MODEL TOOL...`."""
    if aider := re.fullmatch(r"aider \((.+)\)", name):
        return aider[1]
    inner = re.search(r"^[\w -]+:([A-Za-z]\S*)|\((.+)\)$", name)
    model = inner[1] or inner[2] if inner else ""
    if not (inner and inner[1]) and not vendor_of(model):
        model = re.sub(r"\s*\(.*", "", name)
    has_tier = re.search(r"(?i)\b(opus|sonnet|haiku|claude[ -]\w+)\b", model)
    # In `Claude Code 2.1`, the number is the tool's.
    is_tool = re.match(
        r"(?i)(claude[ -](code|cli|agent)|(codex|gemini|copilot)[ -]cli|aider|cursor)[ v\d.]*$", model
    )
    return model if (has_tier or re.search(r"\d", model)) and not is_tool else ""


def _running_agents() -> frozenset[str]:
    """These show who runs the commit, not who wrote the code, so they only order the list."""
    found = {vendor for vendor, names in _AGENT_VARIABLES.items() if any(map(os.environ.get, names))}
    return frozenset(found | {vendor_of(os.environ.get("AI_AGENT", ""))}) - {""}
