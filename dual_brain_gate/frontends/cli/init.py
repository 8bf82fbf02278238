"""Write a short config and install the hook. Whatever is there already is kept."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from dual_brain_gate import config
from dual_brain_gate.api.session import Options, Session
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.domain.settings import FailOn
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import framework as framework_config
from dual_brain_gate.install import hooks, readiness, skill
from dual_brain_gate.llm import make_reviewer
from dual_brain_gate.llm.caller import Caller
from dual_brain_gate.render.wording import PROGRAM
from dual_brain_gate.store import files

_CONFIG = """\
# Settings for dual-brain-gate. Commit this file. Keys and endpoints stay in your environment.

# Who reviews, as PROVIDER/NAME. The first that did not write the change is taken; the rest are fallbacks.
# With none, only the built-in checks run.
{reviewers}

# What stops a commit: `proven` defects, also `minor` ones, also unproven `high` ones, or `never`.
fail_on: {fail_on}

# When the reviewer cannot be reached, the hook can `warn` or `block`.
on_error: warn

# A change of more lines than this is reviewed; a smaller one only if it looks risky.
threshold: 10

# ignore: ["fixtures/**"]
# always_review: ["billing/**"]
# constraints: ["Prices are whole cents."]
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help="the reviewer to write into a new config")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it, kept in your user config")
    add("--fail-on", choices=get_args(FailOn), help="what blocks, for a new config")
    add("--stage", choices=hooks.STAGES, default="pre-commit", help="when the gate runs")
    add(
        "--installer",
        choices=("auto", "git", "pre-commit", "none"),
        default="auto",
        help="a plain git hook, or the pre-commit framework (auto: the framework if the project uses it)",
    )
    add("--agent", choices=("claude", "codex"), help="also teach this coding agent to work with the gate")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    if args.base_url and not args.model:
        raise UsageError("--base-url needs --model.", "Give the name by which that server knows its model.")
    # Once the hook is in, a broken config or a mistyped model would stop every commit.
    wanted = Session.without_change(repo, _options.options_from(args)).caller
    for spec in wanted.settings.reviewers if args.model else ():
        make_reviewer(wanted, spec)
    if args.base_url:
        print(_write_endpoint(args.model, args.base_url))
    print(_write_config(repo, args))
    _output.say(_install_hook(repo, args.stage, args.installer))
    if args.agent:
        _output.say(skill.install(repo, args.agent))
    session = Session.without_change(repo, Options())
    _output.say([*_missing_for_reviews(session.caller), *readiness.summary(session.workspace)])
    print(f"`{PROGRAM} doctor` checks the whole setup.")
    return 0


def _write_config(repo: Repository, args: argparse.Namespace) -> str:
    path = repo.root / config.PROJECT_CONFIG
    if path.exists():
        unused = " To change the model or what blocks, edit it." if args.model or args.fail_on else ""
        return f"Kept {config.PROJECT_CONFIG} as it is.{unused}"
    is_shared = args.model and not args.base_url
    reviewers = f"reviewers: [{json.dumps(args.model)}]" if is_shared else '# reviewers: ["PROVIDER/NAME"]'
    path.parent.mkdir(exist_ok=True)
    path.write_text(_CONFIG.format(reviewers=reviewers, fail_on=args.fail_on or "proven"), "utf-8")
    return f"Wrote {config.PROJECT_CONFIG}."


def _write_endpoint(model: str, base_url: str) -> str:
    """A repository may not name an endpoint, so this reviewer goes into the user's own config."""
    path = config.user_config_path()
    entry = f"- {{model: {json.dumps(model)}, base_url: {json.dumps(base_url)}}}"
    if not path.exists():
        files.write(path, f"reviewers:\n  {entry}\n".encode())
        return f"Wrote {path}. {model} now reviews wherever a repository names no reviewer."
    if (model, base_url) not in ((spec.model, spec.base_url) for spec in config.user_reviewers()):
        hint = f"Add this under `reviewers:` there, and run `init` again:\n    {entry}"
        raise UsageError(f"Nothing was changed, because {path} exists.", hint)
    return f"Kept {path} as it is."


def _missing_for_reviews(caller: Caller) -> Iterator[str]:
    if not caller.settings.reviewers:
        yield f"No model is named, so only the built-in checks run. Add one to {config.PROJECT_CONFIG}."
    for spec in caller.settings.reviewers:
        try:
            make_reviewer(caller, spec).check()
        except GateError as error:
            yield f"Still to do: {error}"


def _install_hook(repo: Repository, stage: str, installer: str) -> Iterator[str]:
    if installer == "none":
        return
    is_ours = hooks.is_own_script(repo, stage)  # written again, in case the gate has moved
    if stage in hooks.installed_stages(repo) and not is_ours:
        yield f"The {stage} hook is installed already."
        return
    framework = shutil.which("pre-commit") or shutil.which("prek")
    usable = bool(framework) or hooks.framework_is_hooked(repo, stage)
    if installer == "auto":
        is_used = (repo.root / hooks.FRAMEWORK_CONFIG).exists() and not is_ours
        installer = "pre-commit" if usable and (is_used or stage == "pre-push") else "git"
    if installer == "git" and stage != "pre-push":
        yield from hooks.install_script(repo, stage, _own_command())
    elif installer == "git" or not usable:
        hint = "Install pre-commit and run this again, or use `--installer git --stage pre-commit`."
        raise UsageError("No hook was installed: that needs the pre-commit framework.", hint)
    else:
        yield from _install_with_framework(repo, stage, framework)


def _install_with_framework(repo: Repository, stage: str, framework: str | None) -> Iterator[str]:
    if stage not in hooks.framework_stages(repo):
        on_path = shutil.which(PROGRAM)
        framework_config.add_hook(
            repo.root / hooks.FRAMEWORK_CONFIG, stage, PROGRAM if on_path else _own_command()
        )
        yield f"Added the gate to {hooks.FRAMEWORK_CONFIG}. Stage that file: pre-commit insists on it."
        if not on_path:
            yield f"{PROGRAM} is not on PATH, so the entry holds a path that only works on this machine."
    if framework and not hooks.framework_is_hooked(repo, stage):
        command = (framework, "install", "--hook-type", stage)
        done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, errors="replace")
        if done.returncode:
            complaint = " ".join((done.stdout + done.stderr).split())
            raise UsageError(
                f"`pre-commit install` failed: {complaint}", "Mend that, or use `--installer git`."
            )
        yield f"Installed the {stage} hook, through {Path(framework).name}."


def _own_command() -> str:
    """By its full path, since editors and agents start git with a PATH of their own."""
    script = shutil.which(PROGRAM, path=Path(sys.executable).parent)
    # -P keeps a `dual_brain_gate` folder in the repository from standing in for the gate.
    return shlex.join([script] if script else [sys.executable, "-P", "-m", "dual_brain_gate"])
