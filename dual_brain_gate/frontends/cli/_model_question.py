"""`init`'s question: who reviews? It offers what this machine has, and takes only what the user picks."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence

from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.domain.settings import ReviewerSpec
from dual_brain_gate.frontends.cli._reviewer_checks import agents_in_use
from dual_brain_gate.llm import Caller, make_reviewer
from dual_brain_gate.llm.agents import AGENTS
from dual_brain_gate.llm.providers import OLLAMA, PROVIDERS
from dual_brain_gate.llm.server import ServerReviewer
from dual_brain_gate.render.wording import printable

_SHOWN_MODELS = 20
_NOT_FOR_TEXT = r"embed|tts|whisper|transcribe|audio|realtime|image|dall-e|sora|veo|moderation|rerank"


def ask_for_model(caller: Caller, agent: str | None) -> str | None:
    """None if the user picks none, has named one already, or is not at a terminal."""
    if caller.settings.reviewers or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    writers = {agent, *agents_in_use(caller.repo.root)}
    sources = dict(_sources(writers))
    if sources:
        print("Who should review? This machine has:")
    else:
        print(f"Who should review? Found no key for {', '.join(PROVIDERS)}, and no agent's program.")
    while True:
        _show([f"{name:<12} {reason}" for name, reason in sources.items()])
        answer = _read(
            "Type " + ("a number or " if sources else "") + "PROVIDER/NAME, or press Enter for no model: "
        )
        if not (name := _numbered(answer, list(sources))):
            return None
        try:
            if model := _completed(caller, name, writers):
                make_reviewer(caller, ReviewerSpec(model))
                return model
        except GateError as error:
            print(printable(str(error)))


def _sources(writers: set[str | None]) -> Iterator[tuple[str, str]]:
    for name, provider in PROVIDERS.items():
        variables = (*provider.key_variables, *([provider.url_variable] if provider is OLLAMA else []))
        if variable := next((each for each in variables if os.environ.get(each, "").strip()), ""):
            yield name, f"{variable} is set"
        elif provider is OLLAMA and shutil.which(name):
            yield name, "is installed"
    for name in filter(shutil.which, AGENTS):
        yield (
            f"cli/{name}",
            "is installed" + (", but writes here, so needs another model" if name in writers else ""),
        )


def _completed(caller: Caller, name: str, writers: set[str | None]) -> str:
    """With a model, where the name lacks one and needs one. Empty to go back."""
    if name in PROVIDERS:
        model = _pick(_offered(caller, name))
    elif name.startswith("cli/") and name.removeprefix("cli/") in writers:
        model = _read("Type a model that it does not write with, or press Enter to go back: ")
    else:
        return name
    return model and f"{name}/{model.removeprefix(f'{name}/') if name != 'openrouter' else model}"


def _offered(caller: Caller, provider: str) -> list[str]:
    if not PROVIDERS[provider].models_path:
        return []
    spec = ReviewerSpec(f"{provider}/*")
    settings = caller.settings._replace(reviewers=(spec,), base_url="")
    try:
        names = ServerReviewer(caller._replace(settings=settings), spec).models()
    except GateError as error:
        print(printable(f"Its models cannot be listed. {error}"))
        return []
    return [name.removeprefix("models/") for name in names if not re.search(_NOT_FOR_TEXT, name)]


def _pick(models: Sequence[str]) -> str:
    if not models:
        return _read("Type the model's name, or press Enter to go back: ")
    matching = models
    while True:
        _show(shown := matching[:_SHOWN_MODELS])
        if len(matching) > len(shown):
            print(f"  and {len(matching) - len(shown)} more")
        answer = _read("Type a number, a name or part of one, or press Enter to go back: ")
        if not answer or (picked := _numbered(answer, shown)) in models:
            return answer and picked
        if found := [name for name in models if answer.lower() in name.lower()]:
            matching = found
        elif _read(f"{printable(answer)} is not listed. Use it all the same? [y/N] ").lower().startswith("y"):
            return answer


def _show(rows: Sequence[str]) -> None:
    for number, row in enumerate(rows, 1):
        print(f"{number:>3}  {row}")


def _numbered(answer: str, choices: Sequence[str]) -> str:
    return {str(number): choice for number, choice in enumerate(choices, 1)}.get(answer, answer)


def _read(question: str) -> str:
    try:
        return input(question).strip()
    except EOFError:
        print()
        return ""
