"""The workflow run that the gate is part of, as its standard variables describe it."""

import json
import os
from pathlib import Path
from typing import Any

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.frontends.github.api import Api

_ELSEWHERE = "This command is for GitHub Actions. Elsewhere, use `dual-brain-gate run --base BRANCH`."


class Workflow:
    def __init__(self) -> None:
        self.event_name = _required("GITHUB_EVENT_NAME")
        self.event = _read_event(_required("GITHUB_EVENT_PATH"))
        self.repository = _required("GITHUB_REPOSITORY")
        self.server = (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")
        self.token = _required("GITHUB_TOKEN", "Give the step `GITHUB_TOKEN: ${{ github.token }}`.").strip()
        api_url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        if not api_url.startswith(("https://", "http://")):
            raise UsageError(
                f"GITHUB_API_URL is not an address: {api_url!r}.", "Leave it as the runner sets it."
            )
        self.api = Api(api_url, self.repository, self.token)
        run = os.environ.get("GITHUB_RUN_ID")
        self.url = f"{self.server}/{self.repository}/actions/runs/{run}" if run else ""
        # Trouble with GitHub. It is reported, and never changes the verdict.
        self.warnings: list[str] = []

    def field(self, path: str) -> Any:
        """A part of the event that must be there, such as `pull_request.head.sha`."""
        value = self.event
        for key in path.split("."):
            if not isinstance(value, dict) or value.get(key) is None:
                hint = "Check that GITHUB_EVENT_PATH and GITHUB_EVENT_NAME belong together."
                raise UsageError(f"This {self.event_name} event has no `{path}`.", hint)
            value = value[key]
        return value

    def warn(self, consequence: str, cause: object = "") -> None:
        text = f"{consequence} {cause}".strip()
        if text not in self.warnings:
            self.warnings.append(text)


def _required(name: str, hint: str = _ELSEWHERE) -> str:
    if value := os.environ.get(name):
        return value
    raise UsageError(f"{name} is not set.", hint)


def _read_event(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the event in {path} ({error}).", _ELSEWHERE) from None
