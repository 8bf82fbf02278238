"""The coding agents whose hooks the gate knows."""

from typing import NamedTuple


class Agent(NamedTuple):
    hooks_file: str
    on_prompt: str
    on_stop: str


AGENTS = {
    "claude": Agent(".claude/settings.json", "UserPromptSubmit", "Stop"),
    "codex": Agent(".codex/hooks.json", "UserPromptSubmit", "Stop"),
    "gemini": Agent(".gemini/settings.json", "BeforeAgent", "AfterAgent"),
    "cursor": Agent(".cursor/hooks.json", "beforeSubmitPrompt", "stop"),
}
