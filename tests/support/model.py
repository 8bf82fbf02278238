"""A scripted OpenAI-compatible server on loopback. It tests the plumbing, never review quality."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelServer:
    """Answers by the name of the reply that is asked for.

    A script's entries are used in order, and the last one is repeated. An entry is a dict (sent as JSON),
    a string (sent as it is), or a function of the request that returns either. `intercept` may answer a
    request itself, through the handler, and then returns True.
    """

    def __init__(self):
        self.requests = []
        self.listings, self.listing = [], (404, "Not found")  # the GET requests, and the answer to each
        self.scripts = {"questions": [{"questions": []}], "findings": [{"findings": []}]}
        self.rules("defect")
        self.intercept = lambda handler, request: False
        self.stopping = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"DUAL_BRAIN_MODEL": "scripted", "DUAL_BRAIN_BASE_URL": self.url}
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def finds(self, *findings, **fields):
        self.scripts["findings"] = [{"findings": list(findings), **fields}]

    def asks(self, *questions, **fields):
        self.scripts["questions"] = [{"questions": list(questions), **fields}]

    def rules(self, *verdicts, why="It goes wrong in ordinary use."):
        """One verdict a finding; the last stands for all the rest."""

        def rulings(request):
            numbers = map(int, re.findall(r"<data finding (\d+)>", request["messages"][-1]["content"]))
            given = ((number, verdicts[min(number, len(verdicts)) - 1]) for number in numbers)
            return {"rulings": [{"finding": number, "verdict": each, "why": why} for number, each in given]}

        self.scripts["rulings"] = [rulings]

    def prompts(self, name=None):
        """The text of each request, or of those for one kind of reply."""
        chosen = (request for request in self.requests if name in (None, reply_name(request)))
        return ["\n".join(message["content"] for message in request["messages"]) for request in chosen]

    def serve_https(self, context):
        """From now on. Returns the new address."""
        accept = self._server.get_request
        self._server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("", 0))
        return self.url.replace("http:", "https:")

    def stop(self):
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()


def reply_name(request):
    named = (request.get("response_format") or {}).get("json_schema", {}).get("name")
    outlined = re.search(r'(?m)^{"(questions|rulings)":', request["messages"][0]["content"])
    return named or (outlined[1] if outlined else "findings")


def completion(content, request, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    usage = {"prompt_tokens": len(json.dumps(request["messages"])) // 4, "completion_tokens": 10}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}], "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        model = self.server.model
        model.listings.append({"path": self.path, "headers": dict(self.headers)})
        self.reply(*model.listing)

    def do_POST(self):
        model = self.server.model
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(request | {"path": self.path, "headers": dict(self.headers)})
        with suppress(ConnectionError):
            if model.intercept(self, request):
                return
            script = model.scripts[reply_name(request)]
            entry = script.pop(0) if len(script) > 1 else script[0]
            entry = entry(request) if callable(entry) else entry
            self.reply(200, completion(entry if isinstance(entry, str) else json.dumps(entry), request))

    def reply(self, status, body, headers=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
        return True

    def log_message(self, *args):
        pass
