"""Any server that speaks OpenAI's chat completions."""

import os
from importlib import import_module
from typing import Any

from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import ReviewerSpec
from dual_brain_gate.core.deadline import Background, Deadline
from dual_brain_gate.core.reviewer import Prompt, Reply
from dual_brain_gate.errors import ReviewerError, UsageError


class HttpReviewer:
    def __init__(self, job: Job, spec: ReviewerSpec) -> None:
        self.name = spec.model
        self._url = spec.base_url or job.settings.base_url
        if not self._url:
            raise UsageError(f"No server is known for {spec.model}.", "Give one with `--base-url`.")
        self.identity = f"{spec.model} {self._url}"
        self._key = os.environ.get(spec.api_key_env or "DUAL_BRAIN_API_KEY", "")
        self._format = 0

    def warm_up(self) -> None:
        Background(lambda: import_module("openai"))

    def complete(self, prompt: Prompt, deadline: Deadline) -> Reply:
        try:
            return Background(lambda: self._call(prompt)).result(deadline.remaining)
        except TimeoutError:
            raise ReviewerError(f"{self.name} did not answer in time.", "Raise `--deadline`.") from None

    def _call(self, prompt: Prompt) -> Reply:
        import openai

        client = openai.OpenAI(base_url=self._url, api_key=self._key or "none", max_retries=0)
        messages: Any = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ]
        schema = {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}
        formats: Any = (
            {"type": "json_schema", "json_schema": schema},
            {"type": "json_object", "schema": prompt.schema},
            openai.omit,
        )
        while True:
            try:
                reply = client.chat.completions.create(
                    model=self.name, messages=messages, response_format=formats[self._format]
                )
                break
            except openai.APIStatusError as error:
                if error.status_code not in (400, 422, 500) or self._format == len(formats) - 1:
                    raise ReviewerError(
                        f"{self.name} answered {error.status_code}.", "Check the key."
                    ) from None
                self._format += 1
            except openai.APIError:
                raise ReviewerError(f"Cannot reach {self._url}.", "Check `--base-url`.") from None
        if not getattr(reply, "choices", None) or reply.choices[0].finish_reason == "length":
            raise ReviewerError(f"{self.name} gave no whole reply.", "Check `--base-url`.")
        usage = (reply.usage.prompt_tokens, reply.usage.completion_tokens) if reply.usage else (0, 0)
        return Reply(reply.choices[0].message.content or "", *usage)
