"""Check the config, hook, reviewers, interpreter, test runners and sandbox, and say how to mend each.

No model is asked without --call. Exit codes: 0 the gate can work; 1 something is broken.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dual_brain_gate import config
from dual_brain_gate.api.session import Session
from dual_brain_gate.domain.codebase import Diagnosis
from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.domain.phrases import counted, uncoloured
from dual_brain_gate.domain.report import SCHEMA
from dual_brain_gate.frontends.cli import _options
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import framework, hooks, readiness, wiring
from dual_brain_gate.install.hooks import FRAMEWORK_CONFIG, STAGES, TRAILER_STAGES, Hook, Route
from dual_brain_gate.render import terminal
from dual_brain_gate.render.text import Line
from dual_brain_gate.render.wording import PROGRAM, printable

_STYLES = {"ok": "green", "warning": "bold yellow", "broken": "bold red"}
_INIT = "Run `dual-brain-gate init`."
_SECONDS = 180  # the framework may first have to install the gate
_PLAIN_CALL = r"(exec +)?('[^']*'|\S+)( -P -m \S+)? (run|push|trailer)\b[^;&|<>(`]*(\|\| *exit.*)?"
_HARMLESS = r"\s*(#.*|\. .*_/husky\.sh\"?|(set|exit|export|echo|true|:|\w+=)[^;&|<>(`]*)?\s*"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="PROVIDER/NAME", help="check this reviewer in place of the configured ones")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server for it")
    add("--author-model", metavar="NAME", help="the model that writes your changes")
    add("--call", action="store_true", help="ask each reviewer one short question, which may be billed")
    add("--format", choices=("text", "json"), default="text")


def main(args: argparse.Namespace) -> int:
    repo = Repository()
    results = [("hook", each) for each in _hooks(repo)]
    try:
        session = Session.without_change(repo, _options.options_from(args))
    except GateError as error:
        mend = f"{error.hint} Then run `doctor` again: the other checks need the config."
        results.insert(0, ("config", Diagnosis("broken", error.message, mend)))
    else:
        results[:0] = [("config", result) for result in _config(repo, session.warnings)]
        reviewers = readiness.check_reviewers(session.caller, session.request, args.call)
        results += [*(("reviewer", each) for each in reviewers), *readiness.check(session.workspace)]
    if args.format == "json":
        checks = [{"check": name, **result._asdict()} for name, result in results]
        print(json.dumps({"schema": SCHEMA, "checks": checks}, indent=2))
    else:
        terminal.show(list(_lines(results)))
    return int(any(result.status == "broken" for _, result in results))


def _lines(results: list[tuple[str, Diagnosis]]) -> Iterator[Line]:
    for name, result in results:
        status = f"{result.status:<8}", _STYLES[result.status]
        yield status, (f"{name:<12}", "bold"), (printable(result.found), "")
        if result.mend:
            yield ((" " * 20 + printable(result.mend), "dim"),)
    statuses = [result.status for _, result in results]
    tally = f"{statuses.count('broken')} broken, {counted(statuses.count('warning'), 'warning')}."
    yield (f"{PROGRAM}: ", "dim"), ("all is well." if set(statuses) == {"ok"} else tally, "")


def _config(repo: Repository, warnings: tuple[str, ...]) -> Iterator[Diagnosis]:
    files = {str(config.user_config_path()): config.user_config_path()}
    files[config.PROJECT_CONFIG] = repo.root / config.PROJECT_CONFIG
    read = " and ".join(name for name, path in files.items() if path.is_file())
    yield Diagnosis("ok", f"Read {read}." if read else "There is no config file, so the defaults hold.")
    yield from (Diagnosis("warning", warning) for warning in warnings)


def _hooks(repo: Repository) -> Iterator[Diagnosis]:
    """Proves that git starts the gate, by firing its hooks."""
    by_stage = hooks.by_stage(repo)
    routes = {name: hooks.routes(repo, hook) for name, hook in by_stage.items()}
    reviews = [name for name in STAGES if any(route.verb != "trailer" for route in routes[name])]
    faults = {name: [_examine(repo, by_stage[name], route) for route in routes[name]] for name in routes}
    if proven := [name for name in routes if routes[name] and not any(faults[name])]:
        yield Diagnosis("ok", f"Fired {', '.join(proven)}: the gate answered.")
    yield from (fault for found in faults.values() for fault in found if fault)
    if unhooked := sorted(hooks.framework_stages(repo) - set(reviews)):
        options = "".join(f" --hook-type {stage}" for stage in unhooked if unhooked != ["pre-commit"])
        found = f"{FRAMEWORK_CONFIG} names the gate, but git does not start it."
        yield Diagnosis("warning", found, f"Run `pre-commit install{options}`.")
    elif not reviews:
        hook = by_stage["pre-commit"]
        mend = wiring.HUSKY_IS_OFF if hook.is_husky and not hook.path.parent.is_dir() else _INIT
        yield Diagnosis("warning", "No hook starts the gate, so commits are not reviewed.", mend)
    elif reviews == ["pre-push"]:
        found = "No commit hook starts the gate, so commits are reviewed only at the push."
        yield Diagnosis("warning", found, _INIT)
    if reviews and not any(route.verb == "push" for route in routes["pre-push"]):
        yield Diagnosis("warning", "There is no push hook, so each commit waits for its whole review.", _INIT)
    with suppress(GateError):  # the config has a check of its own
        if config.load(repo)[0].record == "trailer" and not all(routes[name] for name in TRAILER_STAGES):
            yield Diagnosis("warning", wiring.NO_TRAILER_HOOKS, _INIT)


def _examine(repo: Repository, hook: Hook, route: Route) -> Diagnosis | None:
    name = os.path.relpath(route.file, repo.root)
    mend = f"{_INIT} If you wrote the gate's line yourself, remove it first."
    if not _is_safe(hook, route):
        found = f"{name} names the gate, but was not fired: that would run your own commands."
        return Diagnosis("warning", found, mend)
    with tempfile.TemporaryDirectory() as scratch:
        said = _fire(repo, hook, route, Path(scratch))
        if Path(scratch, "answer").exists():
            return None
    words = " ".join(uncoloured(said).split())[-300:]
    found = f"Fired {hook.stage}, but the gate in {name} did not answer."
    found += f" The hook said: {words}" if words else ""
    return Diagnosis("broken", found, _INIT if route.manager else mend)


def _is_safe(hook: Hook, route: Route) -> bool:
    """No command of the user's may run, since it could format, stash or deploy.

    The gate's block leaves them out, a hook manager is told to, and any other hook is not fired.
    """
    if route.manager:
        return hook.manager == route.manager
    text, above = hooks.read(route.file), hooks.above(route.file)
    call, _, below = text[len(above) :].partition("\n")
    is_block, is_plain = call.startswith("# >>>"), re.fullmatch(_PLAIN_CALL, call)
    others = above if is_block or call.startswith("exec ") else above + below
    return bool(is_block or is_plain) and all(re.fullmatch(_HARMLESS, line) for line in others.split("\n"))


def _fire(repo: Repository, hook: Hook, route: Route, scratch: Path) -> str:
    """Returns what the hook printed."""
    program, message = hook.path, scratch / "COMMIT_EDITMSG"
    message.write_text("A probe\n")
    arguments = {"pre-commit": [], "pre-push": ["origin", "origin"]}.get(hook.stage, [str(message)])
    env = repo.env | {
        "DUAL_BRAIN_PROBE": str(scratch / "answer"),  # the gate only signs this file
        "DUAL_BRAIN_REVIEWING": "1",  # stops a gate that is too old to know the probe
        "GIT_INDEX_FILE": str(scratch / "index"),  # with an empty index, no manager stashes anything
    }
    refs = ""
    if route.manager == "lefthook":
        arguments = ["--command", hooks.LEFTHOOK_JOB, "--no-auto-install", "--skip-lfs", *arguments]
    elif route.manager == "pre-commit":
        ids = (str(each[-1].get("id")) for each in framework.listed(hooks.read(route.file)))
        others = [name for name in ids if not name.startswith("dual-brain-gate")]
        env["SKIP"] = ",".join([env.get("SKIP", ""), *others])
        head = repo.resolve("HEAD")
        refs = f"HEAD {head} HEAD {head}\n" if hook.stage == "pre-push" else ""
    if hook.manager == "pre-commit":  # alone in a folder, it finds no earlier hook to run
        program = Path(shutil.copy(hook.path, scratch)) if route.manager else route.file
    with subprocess.Popen(
        ("sh", "-c", '"$0" "$@"', program, *arguments),
        cwd=repo.root,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            return process.communicate(refs.encode(), _SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            return f"nothing within {_SECONDS} s"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
