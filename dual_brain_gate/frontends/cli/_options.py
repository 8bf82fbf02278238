"""The options that several verbs share."""

from __future__ import annotations

import os
import re
from functools import partial
from typing import TYPE_CHECKING, get_args

from dual_brain_gate import config
from dual_brain_gate.api.options import Options
from dual_brain_gate.domain.settings import FailOn
from dual_brain_gate.git import changes
from dual_brain_gate.git.repository import Repository

if TYPE_CHECKING:
    import argparse


def add_change_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which change (the staged one, by default)").add_argument
    add("--base", "--from-ref", metavar="REF", help="review from the merge base with REF")
    add("--head", "--to-ref", metavar="REF", help="and up to REF (default: HEAD)")
    add("--worktree", action="store_true", help="all uncommitted work, untracked files too")
    add("--again", metavar="TREE", help="finish a review that was cut short, as its last line says")
    message = "the commit message, as a commit-msg hook gets it; no model sees it"
    add("message_file", nargs="?", metavar="MESSAGE_FILE", type=_message_file, help=message)
    add("--hook", action="store_true", help="as a git hook: hold the commit for `wait`; an outage only warns")
    add("--wait", metavar="SECONDS", type=partial(_seconds, least=0), help="how long a hook holds a commit")


def add_request_options(parser: argparse.ArgumentParser, triggers: bool = True) -> None:
    group = parser.add_argument_group("what was asked for")
    request = group.add_mutually_exclusive_group()
    request.add_argument("--request", metavar="TEXT", help="the user's original request, verbatim")
    request.add_argument("--request-file", metavar="FILE", help="the same from a file, or - for stdin")
    if triggers:
        group.add_argument("--force", action="store_true", help="review even a trivial change")
        group.add_argument("--skip", metavar="REASON", help="waive the review, on the record")
        group.add_argument("--lift", metavar="ID", action="append", help="lift one finding's block, for CI")
        group.add_argument("--done", action="store_true", help="check that all of the request is done")


def add_review_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the review").add_argument
    add("--model", metavar="PROVIDER/NAME", help="the reviewer; without one, only built-in checks run")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it")
    add("--author-model", metavar="NAME", help="the model that wrote the change, which may not review it")
    add("--author-skill", metavar="NAME", help="the agent skill that wrote it, for `stats`")
    add("--constraint", dest="constraints", metavar="TEXT", action="append", help="a rule; repeatable")
    add("--depth", choices=("quick", "full"), help="the left brain alone, or both brains (default)")
    add("--focus", choices=("auto", "general", "security", "adversarial"), help="what to look for most")
    add("--fail-on", choices=get_args(FailOn), help="what blocks (default: proven)")
    add("--python", metavar="PATH", type=_interpreter, help="the project's interpreter")
    add("--deadline", metavar="SECONDS", type=_seconds, help="the time limit for the whole run")


def options_from(args: argparse.Namespace) -> Options:
    """Those that a verb does not offer take their defaults."""
    options = Options(**{name: value for name, value in vars(args).items() if name in Options._fields})
    if name := vars(args).get("message_file"):
        # Without git's comments, and without the diff that `commit --verbose` appends.
        message = re.sub(r"(?ms)^. -+ >8 -+$.*|^#[^\n]*\n?", "", config.read_text(name, strict=False))
        return options._replace(message=message.strip())
    return options


def under_pre_commit(repo: Repository, options: Options) -> Options:
    """The framework leaves the index clean for a range or a push, which would be a silent pass."""
    end = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
    if not end or options.again or options.worktree or (options.base, options.head) != (None, None):
        return options
    return options._replace(change=changes.between(repo, os.environ.get("PRE_COMMIT_FROM_REF"), end))


def _interpreter(name: str) -> str:
    """Relative to where the user stands, whereas the setting is relative to the repository's root."""
    from shutil import which

    found = name if os.path.exists(name) else which(name)
    if not found:
        raise _mistake(f"there is no {name}; give the path of the project's Python")
    return os.path.abspath(found)


def _message_file(name: str) -> str:
    """`run cart.py` looks as if it reviewed that file, and must not pass for having done so."""
    if name != "-" and not os.path.basename(name).endswith("MSG"):
        raise _mistake(
            f"the gate reviews changes, not files: stage {name} and run it without a path,"
            " or use --worktree. Only git's COMMIT_EDITMSG or MERGE_MSG, or - for stdin, can stand here"
        )
    return name


def _seconds(text: str, least: float = 0.001) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or float(text) < least:
        raise _mistake(f"{text!r} is not a positive number of seconds")
    return float(text)


def _mistake(message: str) -> Exception:
    from argparse import ArgumentTypeError

    return ArgumentTypeError(message)
