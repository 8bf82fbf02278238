"""A server on loopback that answers at once, as a model and as GitHub. It measures cost, never quality."""

import json
import re
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]
Answer = Callable[[Json], str | Json]  # from a request to the reply's text, or to its whole message


def gate_answer(findings: Json) -> Answer:
    def answer(request: Json) -> str:
        wanted = request["response_format"]["json_schema"]["name"]
        numbers = re.findall(r"<data finding (\d+)>", text_of(request))
        rulings = [{"finding": int(number), "verdict": "defect", "why": ""} for number in numbers]
        return json.dumps(
            {"questions": {"questions": []}, "rulings": {"rulings": rulings}}.get(wanted, findings)
        )

    return answer


class StandIn(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.gate_env = {"DUAL_BRAIN_MODEL": "gpt-4o", "DUAL_BRAIN_BASE_URL": f"{self.url}/v1"}
        self.pages: dict[str, object] = {}  # GitHub's answers, by the last part of the path
        self.begin(gate_answer({"findings": []}))
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def begin(self, answer: Answer) -> None:
        """Forget what was received, and answer like this from now on."""
        self.answer = answer
        self.prompts: list[str] = []  # the text of each call's messages
        self.request_sizes: list[int] = []  # with schemas and tool definitions
        self.comments: list[str] = []

    @property
    def message_bytes(self) -> int:
        return sum(len(prompt.encode()) for prompt in self.prompts)


def text_of(request: Json) -> str:
    contents = (message.get("content") or "" for message in request["messages"])
    return "".join(c if isinstance(c, str) else "".join(part["text"] for part in c) for c in contents)


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._send(self.server.pages.get(self.path.partition("?")[0].rpartition("/")[2], []))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        if "messages" not in request:
            self.server.comments.append(request["body"])
            self._send({"id": 1, "body": request["body"]})
            return
        self.server.prompts.append(prompt := text_of(request))
        self.server.request_sizes.append(len(body))
        answer = self.server.answer(request)
        message = {"role": "assistant", **({"content": answer} if isinstance(answer, str) else answer)}
        reason = "tool_calls" if "tool_calls" in message else "stop"
        tokens = len(prompt) // 3
        self._send(
            {
                "id": "stand-in",
                "object": "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10},
            }
        )

    def _send(self, value: object) -> None:
        data = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass
