"""Write a short config and install the commit and push hooks. Whatever is there already is kept."""

import argparse
from typing import get_args

from dual_brain_gate.api.options import Options
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.agents import AGENTS
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.settings import FailOn
from dual_brain_gate.frontends.cli import _model_question, _options, _output, _reviewer_checks
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import agent_hooks, hooks, readiness, settings_file, skill, wiring
from dual_brain_gate.llm import make_reviewer
from dual_brain_gate.render.wording import PROGRAM


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help="the reviewer to write into the config; a terminal asks")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it, kept in your user config")
    add("--fail-on", choices=get_args(FailOn), help="what blocks")
    add("--stage", choices=hooks.STAGES, help="when commits are reviewed (default: pre-commit)")
    add(
        "--installer",
        choices=("auto", "git", "pre-commit", "none"),
        default="auto",
        help="a plain git hook, or the pre-commit framework (auto: the framework if the project uses it)",
    )
    add("--agent", choices=tuple(AGENTS), help="also review each turn of this coding agent, and add a skill")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    if args.base_url and not args.model:
        raise UsageError("--base-url needs --model.", "Give the name by which that server knows its model.")
    # Once the hook is in, a broken config or a mistyped model would stop every commit.
    wanted = Session.without_change(repo, _options.options_from(args)).caller
    for spec in wanted.settings.reviewers if args.model else ():
        make_reviewer(wanted, spec)
    args.model = args.model or _model_question.ask_for_model(wanted, args.agent)
    _output.say(settings_file.write(repo, args.model, args.base_url, args.fail_on))
    if args.agent:  # first, since they work where git's hooks cannot be installed
        _output.say(skill.install(repo, args.agent))
        _output.say(agent_hooks.install(repo, args.agent))
    if args.installer != "none":
        _output.say(wiring.install(repo, args.stage, args.installer, wanted.settings.record == "trailer"))
    session = Session.without_change(repo, Options())
    _output.say([*_reviewer_checks.still_to_do(session.caller), *readiness.summary(session.workspace)])
    print(f"`{PROGRAM} doctor` checks the whole setup.")
    return 0
