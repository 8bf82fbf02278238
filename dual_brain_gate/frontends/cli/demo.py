"""Watch the gate catch a fault in a throwaway repository.

It is the real pipeline: with the model that you name, or else with the built-in checks alone.
"""

import argparse
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from dual_brain_gate.api.session import Session, opened
from dual_brain_gate.domain.errors import GateError, UsageError
from dual_brain_gate.frontends.cli import _options, _output
from dual_brain_gate.git.repository import Repository, environment_without_git
from dual_brain_gate.render import terminal
from dual_brain_gate.store import files
from dual_brain_gate.workspace.snapshot import remove_folder

_PROJECT = Path(__file__).with_name("demo_project.toml")
_REQUEST = "Add coupons and shipping to the cart, and rename cart_sum to subtotal."
_GIT_SETTINGS = {
    "user.name": "demo",
    "user.email": "demo@example.invalid",
    "commit.gpgsign": "false",
    "core.hooksPath": ".git/hooks",  # keeps the user's global hooks out, and lets them try `init`
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_review_options(parser)
    _output.add_format_option(parser)


def main(args: argparse.Namespace) -> int:
    folder = Path(tempfile.mkdtemp(prefix="dual-brain-demo-"))
    narration = sys.stdout if args.format == "text" else sys.stderr
    try:
        _make_repository(folder)
        print(f'The request was: "{_REQUEST}"', file=narration)
        print("The change is staged and its own tests pass. Reviewing it:\n", file=narration, flush=True)
        with opened(folder) as repo, terminal.progress(not args.verbose) as progress:
            options = _options.options_from(args)._replace(request=_REQUEST, progress=progress)
            session = Session(repo, options._replace(python=args.python or sys.executable))
            session.request = session.request._replace(skip="")
            report = session.review()
    except GateError:
        remove_folder(folder)
        raise
    _output.print_report(report, args.format)
    print(f"\nTo try those commands, `cd {folder}`. Delete that folder when you are done.", file=narration)
    return 0


def _make_repository(folder: Path) -> None:
    env = environment_without_git()
    try:
        subprocess.run(("git", "init", "--quiet", "--template=", str(folder)), env=env, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise UsageError("`git init` failed.", "Install git and put it on PATH.") from None
    repo = Repository(folder, env)
    for name, value in _GIT_SETTINGS.items():
        repo.run("config", name, value)
    _stage(repo, "before")
    repo.run("commit", "--quiet", "--message", "A tiny shop")
    _stage(repo, "after")


def _stage(repo: Repository, version: str) -> None:
    for name, text in tomllib.loads(_PROJECT.read_text("utf-8"))[version].items():
        files.write(repo.root / name, text.encode())
    repo.run("add", "--all", "--force")
