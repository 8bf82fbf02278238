"""The job that the gate runs in: its variables and event, and its log, annotations, summary and outputs."""

import io
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, Literal

from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.frontends.github.api import Api
from dual_brain_gate.redact import Redactor
from dual_brain_gate.render import markdown, wording

Level = Literal["error", "warning", "notice"]

_ELSEWHERE = "This command is for GitHub Actions. Elsewhere, use `dual-brain-gate run --base BRANCH`."
_MAX_OF_A_LEVEL = 10  # GitHub drops the rest
_MESSAGE_LENGTH = 4000


class Workflow:
    def __init__(self, login: str) -> None:
        self.login = login  # whom the token posts as
        self.event_name, path = _required("GITHUB_EVENT_NAME"), _required("GITHUB_EVENT_PATH")
        try:
            self._event = json.loads(Path(path).read_bytes())
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot read the event in {path} ({error}).", _ELSEWHERE) from None
        self.repository = _required("GITHUB_REPOSITORY")
        self.server = (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
        self.token = _required("GITHUB_TOKEN", "Give the step `GITHUB_TOKEN: ${{ github.token }}`.").strip()
        api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        self.api = Api(api_url, self.repository, self.token)
        run = os.environ.get("GITHUB_RUN_ID")
        self.url = f"{self.server}/{self.repository}/actions/runs/{run}" if run else ""
        self.keys = [value for name, value in os.environ.items() if value and name.endswith("_API_KEY")]
        # The workspace's takes its place once there is one. Text is redacted on its way out, not before.
        self.redact: Callable[[str], str] = Redactor(self.token, *self.keys)
        self.warnings: dict[str, None] = {}  # trouble with GitHub, which never changes the verdict
        self._annotated: Counter[Level] = Counter()

    def field(self, path: str) -> Any:
        """A part of the event that must be there, such as `pull_request.head.sha`."""
        value = self._event
        for key in path.split("."):
            if not isinstance(value, dict) or (value := value.get(key)) is None:
                hint = "Check that GITHUB_EVENT_PATH and GITHUB_EVENT_NAME belong together."
                raise UsageError(f"This {self.event_name} event has no `{path}`.", hint)
        return value

    def warn(self, consequence: str, cause: object = "") -> None:
        self.warnings[f"{consequence} {cause}".strip()] = None

    def annotate(self, level: Level, message: str, title: str = wording.PROGRAM, **place: str | int) -> None:
        """On stderr, which leaves stdout to `--format`."""
        self._annotated[level] += 1
        if self._annotated[level] <= _MAX_OF_A_LEVEL:
            named = {"title": title, **place}
            properties = ",".join(f"{key}={_encoded(str(text), ':,')}" for key, text in named.items() if text)
            message = _encoded(self.redact(message)[:_MESSAGE_LENGTH])
            print(f"::{level} {properties}::{message}", file=sys.stderr)

    def write_summary(self, text: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", text)

    def set_outputs(self, outputs: Mapping[str, str]) -> None:
        end = os.urandom(16).hex()
        rows = (f"{k}<<{end}\n{v}\n{end}\n" if "\n" in v else f"{k}={v}\n" for k, v in outputs.items())
        self._append("GITHUB_OUTPUT", "".join(rows))

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except GateError as error:
            error.message, error.hint = (inert(self.redact(text)) for text in (error.message, error.hint))
            told = markdown.escape(str(error))
            self.write_summary(f"# Complement Report\n\n**Nothing was reviewed.** {told}\n")
            self.set_outputs({"status": "error"})
            self.annotate("error", str(error))
            raise

    def _append(self, variable: str, text: str) -> None:
        try:
            with open(os.environ.get(variable) or os.devnull, "ab") as file:
                file.write(text.encode(errors="replace"))
        except OSError as error:
            self.annotate("warning", f"Cannot write to {variable} ({error}).")


def inert(text: str) -> str:
    """The runner obeys `::` at the start of a line and `##[` anywhere, on either stream.

    `stop-commands` would not do: the two streams reach the runner in no fixed order.
    """
    text = wording.printable(text).replace("##[", "## [")
    return "\n".join(re.sub(r"^([^!-~]*):([^!-~]*:)", r"\1: \2", line) for line in text.split("\n"))


@contextmanager
def inert_output(is_json: bool) -> Iterator[None]:
    out, err = io.StringIO(), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        printed = out.getvalue()
        print(inert(printed.replace("##[", "##\\u005b") if is_json else printed), end="", flush=True)
        print(inert(err.getvalue()), end="", file=sys.stderr)


def _encoded(text: str, also: str = "") -> str:
    return re.sub(f"[%\n{also}]", lambda found: f"%{ord(found[0]):02X}", inert(text))


def _required(name: str, hint: str = _ELSEWHERE) -> str:
    if value := os.environ.get(name):
        return value
    raise UsageError(f"{name} is not set.", hint)
