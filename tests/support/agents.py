"""A conversation with a coding agent, as its hooks see it. The payloads follow each agent's documentation."""

import json

SAID = "I am sure that my clamping is right."
TOKEN = "ghp_" + "q7Lm2Xv9Rt4Bn8Kc1Zs6Wd3Fh5Jy0PgAe2Uo"
MODELS = {"claude": "claude-opus-4-5", "codex": "gpt-5.1-codex", "gemini": "gemini-3-pro", "cursor": "grok-4"}
_EVENTS = {"gemini": ("BeforeAgent", "AfterAgent"), "cursor": ("beforeSubmitPrompt", "stop")}


class Conversation:
    def __init__(self, project, agent="codex", name="c-1"):
        self.project, self.agent, model = project, agent, MODELS[agent]
        self.events = _EVENTS.get(agent, ("UserPromptSubmit", "Stop"))
        transcript = project.home / f"{name}.jsonl"
        entry = {"model": model, "content": SAID}
        transcript.write_text(json.dumps({"message": entry} if agent == "claude" else entry) + "\n")
        self.common = {"session_id": name, "cwd": str(project.root), "transcript_path": str(transcript)}
        self.ending = {"stop_hook_active": False, "last_assistant_message": SAID, "prompt_response": SAID}
        if agent == "codex":
            self.common |= {"model": model, "turn_id": "1", "transcript_path": None}
        if agent == "cursor":
            self.common = {"conversation_id": name, "model": model, "cursor_version": "3.7.21"}
            self.common["workspace_roots"] = [str(project.root)]
            self.ending = {"status": "completed", "loop_count": 0}

    def prompt(self, words, **fields):
        return self.fire({"hook_event_name": self.events[0], "prompt": words} | fields)

    def stop(self, **fields):
        return self.fire({"hook_event_name": self.events[1]} | self.ending | fields)

    def turn(self, words, files):
        self.prompt(words)
        self.project.write(files)
        return self.stop()

    def fire(self, event):
        """The answer, or None for silence."""
        result = self.project.gate("agent-hook", self.agent, stdin=json.dumps(self.common | event))
        assert result.code == 0
        return result.json if result.out else None
