"""The options that several verbs share, and the job that they describe."""

import argparse
import os
import re
import sys
from functools import cache
from pathlib import Path

from dual_brain_gate import config, syntax
from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import DEFAULT_DEADLINE, HOOK_DEADLINE
from dual_brain_gate.core.change import Change
from dual_brain_gate.core.deadline import Deadline
from dual_brain_gate.errors import UsageError
from dual_brain_gate.git import changes, trees
from dual_brain_gate.git.repository import Repository, decode_text
from dual_brain_gate.redact import Redactor

_SETTING_FLAGS = (
    *("model", "base_url", "author_model", "constraints", "depth", "focus"),
    *("fail_on", "on_error", "python", "deadline"),
)


def add_change_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("which change (the staged one, by default)")
    group.add_argument("--base", "--from-ref", metavar="REF", help="review from the merge base with REF")
    group.add_argument("--head", "--to-ref", metavar="REF", help="and up to REF (default: HEAD)")
    group.add_argument("--worktree", action="store_true", help="all uncommitted work, untracked files too")
    message = "the commit message, as a commit-msg hook gets it; no model sees it"
    group.add_argument("message_file", nargs="?", metavar="MESSAGE_FILE", type=_message_file, help=message)
    group.add_argument("--hook", action="store_true", help="as a git hook: 90 s, and an outage only warns")


def add_trigger_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what was asked for")
    request = group.add_mutually_exclusive_group()
    request.add_argument("--request", metavar="TEXT", help="the user's original request, verbatim")
    request.add_argument("--request-file", metavar="FILE", help="the same from a file, or - for stdin")
    group.add_argument("--force", action="store_true", help="review even a trivial change")
    group.add_argument("--skip", metavar="REASON", help="waive the review, on the record")
    group.add_argument("--done", action="store_true", help="check that all of the request is done")


def add_review_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the review")
    add = group.add_argument
    add("--model", metavar="PROVIDER/NAME", help="the reviewer; without one, only built-in checks run")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it")
    add("--author-model", metavar="NAME", help="the model that wrote the change, which may not review it")
    add("--author-skill", metavar="NAME", help="the agent skill that wrote it, for `stats`")
    add(
        "--constraint", dest="constraints", metavar="TEXT", action="append", help="a rule to keep; repeatable"
    )
    add("--depth", choices=("quick", "full"), help="one call, or both brains (default)")
    add("--focus", choices=("auto", "general", "security", "adversarial"), help="what to look for most")
    add("--fail-on", choices=("proven", "high", "never"), help="what blocks (default: proven)")
    add("--python", metavar="PATH", type=_interpreter, help="the project's interpreter")
    add("--deadline", metavar="SECONDS", type=_seconds, help="the time limit for the whole run")


def job_from(
    args: argparse.Namespace,
    repo: Repository | None = None,
    change: Change | None = None,
    rules_from: str = "",
) -> Job:
    """Options that a verb does not offer take their defaults. `rules_from` overrides the change's base."""
    options = vars(args)
    request, message = _request(args), _commit_message(options.get("message_file"))
    repo = repo or Repository()
    change = change or _change(repo, args)
    has_base = change.source == "range" or options.get("base")
    rules_tree = rules_from or (change.base_tree if has_base else "")
    flags = {name: options.get(name) for name in _SETTING_FLAGS}
    settings, warnings = config.load(repo, flags, rules_tree)
    if options.get("skip") is not None and not args.skip.strip():
        raise UsageError("--skip needs a reason, which is recorded.", 'For example: --skip "vendored code".')
    if not change.files and change.source == "staged":
        if options.get("done"):
            hint = "Say where the task began, for example: dual-brain-gate run --done --base main"
            raise UsageError("Nothing is staged, so there is no finished task to check.", hint)
        if os.environ.get("PRE_COMMIT"):
            warnings += ("The gate reviews changes, not files: use `--from-ref` and `--to-ref` for commits.",)
    hook = bool(options.get("hook"))
    keys = (value for name, value in os.environ.items() if name.endswith(("_API_KEY", "_TOKEN")))
    job = Job(
        repo,
        change,
        settings,
        Deadline(settings.deadline or (HOOK_DEADLINE if hook else DEFAULT_DEADLINE)),
        Redactor(*keys, *(os.environ.get(spec.api_key_env, "") for spec in settings.reviewers)),
        request=request,
        message=message,
        skip=options.get("skip") or _skip_variable(),
        skill=options.get("author_skill") or os.environ.get("DUAL_BRAIN_AUTHOR_SKILL", ""),
        force=bool(options.get("force")),
        done=bool(options.get("done")),
        hook=hook,
        rules_tree=rules_tree,
        warnings=warnings,
    )
    if any(file.path.endswith(".py") for file in change.files):
        syntax.defer_to_python(cache(lambda: _newer_python(job)))
    return job


def _newer_python(job: Job) -> str:
    from dual_brain_gate.proof.runners.interpreter import newer_python

    return newer_python(job)


def job_without_change(args: argparse.Namespace, repo: Repository) -> Job:
    """For a verb that needs the settings and the reviewers, but reviews no change."""
    tree = repo.resolve("HEAD^{tree}") or trees.empty_tree(repo)
    return job_from(args, repo, Change("worktree", tree, tree, ()))


def read_text(name: str) -> str:
    """A file that the user named, or stdin for `-`."""
    try:
        text = decode_text(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.", "Check the path.") from None
    if text is None:
        raise UsageError(f"{name} is not text.", "Save it as plain text or Markdown.")
    return text.removeprefix("\ufeff")


def _change(repo: Repository, args: argparse.Namespace) -> Change:
    base, head, worktree = (vars(args).get(name) for name in ("base", "head", "worktree"))
    if head is not None and (worktree or base is None):
        raise UsageError(
            "--head needs --base, and does not go with --worktree.", "Use --base REF --head REF."
        )
    if base == "":
        raise UsageError("--base is empty.", "Give a branch or a commit, for example --base main.")
    if worktree:
        return changes.worktree(repo, base)
    if base:
        return changes.between(repo, base, head or "HEAD")
    # pre-commit leaves the index clean for a range or a push, which would be a silent pass.
    if end := os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH"):
        return changes.between(repo, os.environ.get("PRE_COMMIT_FROM_REF"), end)
    return changes.staged(repo)


def _request(args: argparse.Namespace) -> str:
    if name := vars(args).get("request_file"):
        return read_text(name)
    return vars(args).get("request") or os.environ.get("DUAL_BRAIN_REQUEST", "")


def _commit_message(name: str | None) -> str:
    """Without git's comments, and without the diff that `commit --verbose` appends."""
    return re.sub(r"(?ms)^. -+ >8 -+$.*|^#[^\n]*\n?", "", read_text(name)).strip() if name else ""


def _skip_variable() -> str:
    reason = os.environ.get("DUAL_BRAIN_SKIP", "").strip()
    return "" if reason.lower() in ("0", "false", "no", "off") else reason


def _interpreter(name: str) -> str:
    """Relative to where the user stands, whereas the setting is relative to the repository's root."""
    from shutil import which

    found = name if os.path.exists(name) else which(name)
    if not found:
        raise argparse.ArgumentTypeError(f"there is no {name}; give the path of the project's Python")
    return os.path.abspath(found)


def _message_file(name: str) -> str:
    """`run cart.py` looks as if it reviewed that file, and must not pass for having done so."""
    if name != "-" and not os.path.basename(name).endswith("MSG"):
        raise argparse.ArgumentTypeError(
            f"the gate reviews changes, not files: stage {name} and run it without a path,"
            " or use --worktree. Only git's COMMIT_EDITMSG or MERGE_MSG, or - for stdin, can stand here"
        )
    return name


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", text) or not float(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")
    return float(text)
