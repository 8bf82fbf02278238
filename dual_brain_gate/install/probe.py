"""Proving that git starts the gate, by firing its hooks.

Under DUAL_BRAIN_PROBE the gate only signs that file. No command of the user's may run, since it could format,
stash or deploy: the gate's block leaves them out, a hook manager is told to, and any other hook is not fired.
"""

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
from dual_brain_gate.domain.codebase import Diagnosis
from dual_brain_gate.domain.errors import GateError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import framework, hooks, wiring
from dual_brain_gate.install.hooks import FRAMEWORK_CONFIG, STAGES, TRAILER_STAGES, Hook, Route

_INIT = "Run `dual-brain-gate init`."
_SECONDS = 180  # the framework may first have to install the gate
_HARMLESS = r"\s*(#.*|\. .*_/husky\.sh\"?|(set|exit|export|echo|true|:|\w+=)[^;&|<>(`]*)?\s*"


def check_hooks(repo: Repository) -> Iterator[Diagnosis]:
    folder = hooks.folder(repo)
    routes = {name: hooks.routes(repo, Hook(folder / name)) for name in hooks.ALL_STAGES}
    reviews = [name for name in STAGES if any(route.verb != "trailer" for route in routes[name])]
    proven, problems = [], []
    for name, found in routes.items():
        faults = [fault for route in found if (fault := _examine(repo, Hook(folder / name), route))]
        problems += faults
        proven += [name] if found and not faults else []
    if proven:
        yield Diagnosis("ok", f"Fired {', '.join(proven)}: the gate answered.")
    yield from problems
    if unhooked := sorted(hooks.framework_stages(repo) - set(reviews)):
        options = "".join(f" --hook-type {stage}" for stage in unhooked if unhooked != ["pre-commit"])
        found_text = f"{FRAMEWORK_CONFIG} names the gate, but git does not start it."
        yield Diagnosis("warning", found_text, f"Run `pre-commit install{options}`.")
    elif not reviews:
        mend = wiring.HUSKY_IS_OFF if Hook(folder / "pre-commit").is_husky and not folder.is_dir() else _INIT
        yield Diagnosis("warning", "No hook starts the gate, so commits are not reviewed.", mend)
    elif reviews == ["pre-push"]:
        yield Diagnosis(
            "warning", "No commit hook starts the gate, so commits are reviewed only at the push.", _INIT
        )
    if reviews and not any(route.verb == "push" for route in routes["pre-push"]):
        yield Diagnosis("warning", "There is no push hook, so each commit waits for its whole review.", _INIT)
    with suppress(GateError):  # the config has a check of its own
        if config.load(repo)[0].record == "trailer" and not all(routes[name] for name in TRAILER_STAGES):
            yield Diagnosis("warning", wiring.NO_TRAILER_HOOKS, _INIT)


def _examine(repo: Repository, hook: Hook, route: Route) -> Diagnosis | None:
    name = os.path.relpath(route.file, repo.root)
    mend = f"{_INIT} If you wrote the gate's line yourself, remove it first."
    if not _is_safe(hook, route):
        return Diagnosis(
            "warning", f"{name} names the gate, but was not fired: that would run your own commands.", mend
        )
    with tempfile.TemporaryDirectory() as scratch:
        said = _fire(repo, hook, route, Path(scratch))
        if Path(scratch, "answer").exists():
            return None
    words = " ".join(re.sub(r"\x1b\[[\d;]*m", "", said).split())[-300:]
    found = f"Fired {hook.stage}, but the gate in {name} did not answer."
    return Diagnosis(
        "broken", found + (f" The hook said: {words}" if words else ""), _INIT if route.manager else mend
    )


def _is_safe(hook: Hook, route: Route) -> bool:
    if route.manager:
        return hook.manager == route.manager
    text, above = hooks.read(route.file), hooks.above(route.file)
    call, _, below = text[len(above) :].partition("\n")
    is_block = call.startswith("# >>>")
    is_plain = re.fullmatch(
        r"(exec +)?('[^']*'|\S+)( -P -m \S+)? (run|push|trailer)\b[^;&|<>(`]*(\|\| *exit.*)?", call
    )
    others = above if is_block or call.startswith("exec ") else above + below
    return bool(is_block or is_plain) and all(re.fullmatch(_HARMLESS, line) for line in others.split("\n"))


def _fire(repo: Repository, hook: Hook, route: Route, scratch: Path) -> str:
    """Returns what the hook printed."""
    program, message = hook.path, scratch / "COMMIT_EDITMSG"
    message.write_text("A probe\n")
    arguments = {"pre-commit": [], "pre-push": ["origin", "origin"]}.get(hook.stage, [str(message)])
    env = repo.env | {
        "DUAL_BRAIN_PROBE": str(scratch / "answer"),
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
