"""A stand-in for GitHub on loopback: one private repository, with pull request 7.

It serves real git, checks each API request against the OpenAPI description where that is installed, and
adds the rules that the description lacks: lines within the diff, the size of a body, and paging.
"""

import json
import re
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlsplit

from unidiff import PatchSet

from tests.support import github_openapi, github_tools

REPOSITORY = "example/shop"
TOKEN = "stand-in-token-0123456789"
BOT = "github-actions[bot]"
_ROOT = f"/repos/{REPOSITORY}/"


class RefusalError(Exception):
    def __init__(self, status, message, headers=None, **fields):
        self.status, self.body, self.headers = status, {"message": message, **fields}, headers or {}


class GitHub:
    """`intercept(method, path, body)` may raise a RefusalError, and `distort(path, answer)` alter an answer.

    `violations` must stay empty.
    """

    def __init__(self, project):
        self.project = project
        self.bare = project.root.parent / "server" / REPOSITORY
        project.git("init", "-q", "--bare", self.bare)
        self.pull = {"number": 7, "state": "open", "title": "Add coupons", "body": None, "labels": []}
        self.pull["user"] = {"login": "contributor"}
        self.comments, self.inline, self.reviews, self.events, self.runs = [], [], [], [], []
        self.issues, self.access = {}, {"maintainer": "admin", "reader": "read"}
        self.other_pull = None  # number 8, on which nothing has been said
        self.requests, self.violations = [], []
        self.login, self.read_only, self.page_size = BOT, False, 100
        self.intercept = lambda method, path, body: None
        self.distort = lambda path, answer: answer
        self._ids = count(100)
        self._validates = github_tools.is_installed("github-openapi")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    @property
    def report(self):
        (comment,) = (comment for comment in self.comments if comment["user"]["login"] == self.login)
        return comment["body"]

    @property
    def threads(self):
        return [comment for comment in self.inline if "in_reply_to_id" not in comment]

    def now(self):
        minutes, seconds = divmod(next(self._ids), 60)
        return f"2026-01-01T{minutes // 60:02}:{minutes % 60:02}:{seconds:02}Z"

    def say(self, login, body, reply_to=None, **fields):
        """Adds a comment: inline if it has a `path` or is a reply."""
        user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
        number, now = next(self._ids), self.now()
        comment = {"id": number, "user": user, "body": body, "created_at": now, "updated_at": now}
        comment |= {"html_url": f"{self.url}/{REPOSITORY}/pull/7#discussion_r{number}", **fields}
        if reply_to:
            comment["in_reply_to_id"] = reply_to["id"]
        (self.inline if reply_to or "path" in fields else self.comments).append(comment)
        return comment

    def answer(self, method, path, query, body):
        if self._validates:
            self.violations += github_openapi.problems(method, path, query, body)
        path = unquote(path.removeprefix(_ROOT))
        self.requests.append(f"{method} {path}")
        self.intercept(method, path, body)
        if method != "GET" and self.read_only:
            raise RefusalError(403, "Resource not accessible by integration")
        texts = [part.get("body", "") for part in (body, *body.get("comments", ()))] if body else []
        if any(len(text) > 65_536 for text in texts):
            self._violated("Body is too long (maximum is 65536 characters)")
        return self._read(path, query) if method == "GET" else self._write(method, path, body)

    def _read(self, path, query):
        match path.split("/"):
            case ["pulls", "7"]:
                return self.pull
            case ["pulls", "8"] if self.other_pull:
                return self.other_pull
            case ["pulls" | "issues", "8", "comments" | "events"] if self.other_pull:
                return []
            case ["pulls", "7", "files"]:
                return [{"filename": name, "patch": "".join(map(str, f))} for name, f in self._diff().items()]
            case ["pulls" | "issues" as kind, "7", "comments"]:
                return self.inline if kind == "pulls" else self.comments
            case ["issues", "7", "events"]:
                return self.events
            case ["issues", number] if int(number) in self.issues:
                return self.issues[int(number)]
            case ["collaborators", login, "permission"]:
                return {"permission": self.access.get(login, "none")}
            case ["actions", "workflows", "dual-brain-gate.yml", "runs"]:
                return {"workflow_runs": [run for run in self.runs if query.items() <= run.items()]}
        raise RefusalError(404, "Not Found")

    def _write(self, method, path, body):
        match method, *path.split("/"):
            case "POST", "issues", "7", "comments":
                return self.say(self.login, body["body"])
            case "POST", "pulls", "7", "reviews":
                if body.get("event") != "COMMENT" or not body.get("body"):
                    self._violated("A review needs an event and a body")
                self._add_threads(body["comments"], body["commit_id"])
                self.reviews.append(body)
                return {"id": next(self._ids)}
            case "POST", "pulls", "7", "comments":
                return self._add_threads([body], body["commit_id"])[0]
            case "POST", "pulls", "7", "comments", number, "replies":
                return self.say(self.login, body["body"], _with_id(self.threads, number))
            case "PATCH", kind, "comments", number:
                comment = _with_id(self.inline if kind == "pulls" else self.comments, number)
                comment.update(body)
                return comment
            case "POST", "actions", "runs", number, "rerun":
                run = _with_id(self.runs, number)
                if run["status"] != "completed":
                    raise RefusalError(403, "This workflow is already running")
                run.update(status="queued", run_started_at=self.now())
                return {}
        raise RefusalError(404, "Not Found")

    def _add_threads(self, comments, commit):
        diff = self._diff()
        for comment in comments:
            lines = {comment.get("start_line", comment["line"]), comment["line"]}
            hunks = ({line.target_line_no for line in hunk} for hunk in diff.get(comment["path"], ()))
            in_order = comment.get("start_line", 0) < comment["line"]
            if not (commit == self.pull["head"]["sha"] and in_order and any(lines <= h for h in hunks)):
                self._violated("Line could not be resolved")
        return [self.say(self.login, **comment) for comment in comments]

    def _diff(self):
        text = self.project.git("-C", self.bare, "diff", f"main...{self.pull['head']['sha']}", "--")
        return {file.path: file for file in PatchSet(text + "\n")}

    def _violated(self, rule):
        self.violations.append(rule)
        raise RefusalError(422, rule)


def _with_id(items, number):
    for item in items:
        if item["id"] == int(number):
            return item
    raise RefusalError(404, "Not Found")


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if url.path.startswith(f"/{REPOSITORY}/"):
            self._serve_git(url, data)
            return
        github, query, headers = self.server.github, dict(parse_qsl(url.query)), {}
        try:
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                raise RefusalError(401, "Bad credentials")
            answer = github.answer(self.command, url.path, query, json.loads(data) if data else None)
        except RefusalError as refusal:
            self._send(refusal.status, json.dumps(refusal.body).encode(), refusal.headers)
            return
        if isinstance(answer, list):
            size, page = min(github.page_size, int(query.get("per_page", 30))), int(query.get("page", 1))
            if len(answer) > page * size:
                headers["Link"] = f'<{github.url}{url.path}?per_page={size}&page={page + 1}>; rel="next"'
            answer = answer[(page - 1) * size : page * size]
        self._send(200, json.dumps(github.distort(url.path, answer)).encode(), headers)

    do_GET = do_POST = do_PATCH = _handle

    def _serve_git(self, url, data):
        github = self.server.github
        given = self.headers.get_all("Authorization", [])
        if given != [f"Basic {b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"]:
            self._send(400 if len(given) > 1 else 404, b"", {})
            return
        env = github.project.env | {
            "GIT_PROJECT_ROOT": str(github.bare.parents[1]),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(("git", "http-backend"), input=data, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        self._send(200, body, dict(re.findall(r"(\S+): (.*?)\r", head.decode() + "\r")))

    def _send(self, status, data, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
