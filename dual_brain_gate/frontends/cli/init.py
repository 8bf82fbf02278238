"""Write a short config and install the commit and push hooks. Whatever is there already is kept."""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import get_args

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.settings import FailOn, ReviewerSpec
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import agents, hooks, readiness, settings_file, wiring
from dual_brain_gate.llm import Caller, make_reviewer
from dual_brain_gate.llm.agents import AGENTS as REVIEWER_PROGRAMS
from dual_brain_gate.llm.providers import OLLAMA, PROVIDERS
from dual_brain_gate.llm.server import ServerReviewer
from dual_brain_gate.render.wording import PROGRAM, printable

_SHOWN_MODELS = 20
_NOT_FOR_TEXT = r"embed|tts|whisper|transcribe|audio|realtime|image|dall-e|sora|veo|moderation|rerank"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help="the reviewer to write into the config; a terminal asks")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it, kept in your user config")
    add("--fail-on", choices=get_args(FailOn), help="what blocks")
    add("--stage", choices=hooks.STAGES, help="when commits are reviewed (default: pre-commit)")
    which = "a plain git hook, or the pre-commit framework (auto: the framework if the project uses it)"
    add("--installer", choices=("auto", "git", "pre-commit", "none"), default="auto", help=which)
    add("--agent", choices=tuple(AGENTS), help="also review each turn of this coding agent, and add a skill")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    if args.base_url and not args.model:
        raise UsageError("--base-url needs --model.", "Give the name by which that server knows its model.")
    # Once the hook is in, a broken config or a mistyped model would stop every commit.
    wanted = Session.without_change(repo, _options.options_from(args)).caller
    for spec in wanted.settings.reviewers if args.model else ():
        make_reviewer(wanted, spec)
    args.model = args.model or _ask_for_model(wanted, args.agent)
    _output.say(settings_file.write(repo, args.model, args.base_url, args.fail_on))
    if args.agent:  # first, since they work where git's hooks cannot be installed
        _output.say(agents.install(repo, args.agent))
    if args.installer != "none":
        _output.say(wiring.install(repo, args.stage, args.installer, wanted.settings.record == "trailer"))
    session = Session.without_change(repo, Options())
    _output.say(readiness.summary(session.workspace, session.caller))
    print(f"`{PROGRAM} doctor` checks the whole setup.")
    return 0


def _ask_for_model(caller: Caller, agent: str | None) -> str | None:
    """Offers what this machine has. None if the user picks none, has named one, or is not at a terminal."""
    if caller.settings.reviewers or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    writers = {agent, *agents.in_use(caller.repo.root)}
    sources = dict(_sources(writers))
    nothing = f"Found no key for {', '.join(PROVIDERS)}, and no agent's program."
    print("Who should review?", "This machine has:" if sources else nothing)
    while True:
        _show([f"{name:<12} {reason}" for name, reason in sources.items()])
        answer = _read(f"Type {'a number or ' * bool(sources)}PROVIDER/NAME, or press Enter for no model: ")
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
    for name in filter(shutil.which, REVIEWER_PROGRAMS):
        caveat = ", but writes here, so needs another model" if name in writers else ""
        yield f"cli/{name}", f"is installed{caveat}"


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
