"""Choosing the hooks that start the gate, the way into each, and the way out again."""

import os
from collections.abc import Iterator
from pathlib import Path
from shutil import which

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import agents, framework, hooks, launcher, lefthook, originals, scripts
from dual_brain_gate.install.hooks import FRAMEWORK_CONFIG, STAGES, TRAILER_STAGES, Hook, is_inside

_REVIEWS = {"pre-commit": "run --hook", "commit-msg": 'run --hook "$1"', "pre-push": 'push "$@"'}
HUSKY_IS_OFF = "husky must be set up in each clone and worktree: run `npx husky` here, then `init` again."
NO_TRAILER_HOOKS = "`record: trailer` is set, but its hooks are missing."
_TRAILER = 'trailer "$1"'


def install(repo: Repository, stage: str | None, installer: str, with_trailer: bool) -> Iterator[str]:
    """Also renews what is there. With no `stage`, the one in use stays."""
    by_stage = hooks.by_stage(repo)
    used = [name for name in STAGES[:2] if any(r.verb == "run" for r in hooks.routes(repo, by_stage[name]))]
    used += sorted(hooks.framework_stages(repo) - {"pre-push"}) if installer != "git" else []
    reviews = {*used, stage or ("pre-push" if used else "pre-commit"), "pre-push"}
    wanted = dict.fromkeys(TRAILER_STAGES * with_trailer, _TRAILER)
    wanted |= {name: arguments for name, arguments in _REVIEWS.items() if name in reviews}
    if not is_inside(folder := by_stage["pre-push"].path.parent, repo.root, repo.common_dir):
        yield _leave_shared(repo, folder, wanted)
        return
    launcher.write(repo)
    yield from framework.upgrade(repo)
    notes: list[str] = []
    try:
        for name, hook in by_stage.items():
            if name in wanted:
                notes += _connect(repo, hook, wanted[name], installer)
            elif name in TRAILER_STAGES:
                list(_disconnect(repo, hook))
    finally:
        yield from dict.fromkeys(notes)
    if dead := [name for name in wanted if by_stage[name].is_husky and not by_stage[name].path.exists()]:
        raise UsageError(f"git runs no {dead[0]} hook here, so nothing is reviewed.", HUSKY_IS_OFF)
    yield f"Installed the hooks: {', '.join(sorted(wanted, key=hooks.ALL_STAGES.index))}."


def uninstall(repo: Repository) -> Iterator[str]:
    """Puts back what `originals` recorded. The removers take the gate out of the rest: scripts, and files
    that were edited since, or written in another clone or by an older release."""
    restored, by_stage = originals.restore(repo), hooks.by_stage(repo)
    # Also git's own folder, which husky may have put out of use since. Never one that is shared.
    in_git = (Hook((repo.common_dir / "hooks").resolve() / stage) for stage in by_stage)
    every = dict.fromkeys((*by_stage.values(), *in_git))
    edited: list[Path] = []
    for hook in (each for each in every if is_inside(each.path.parent, repo.root, repo.common_dir)):
        legacy = hook.beside(".legacy")
        if hook.path in restored and not os.path.lexists(hook.path) and os.path.lexists(legacy):
            legacy.rename(hook.path)  # the framework has gone, so the hook that it displaced returns
            scripts.move_back(hook, hook.path)
        edited += _disconnect(repo, hook)
        edited += [legacy] if scripts.move_back(hook, legacy) else []
    launcher.path(repo).unlink(missing_ok=True)
    changed = dict.fromkeys([*restored, *edited, *framework.remove(repo), *agents.remove(repo)])
    originals.close(repo)
    for path in changed:
        yield f"{'Restored' if os.path.lexists(path) else 'Removed'} {os.path.relpath(path, repo.root)}."
    uses_lfs = (repo.common_dir / "lfs/objects").is_dir() and which("git-lfs")
    if (push := by_stage["pre-push"].path) in changed and not push.exists() and uses_lfs:
        repo.run("lfs", "update", ok=(0, 2))  # it writes that hook first, and may then balk at another
        yield "Installed git-lfs's own push hook, since the gate's had uploaded LFS files."
    left = {route.file for stage in STAGES for route in hooks.routes(repo, by_stage[stage])}
    for path in sorted(left.union(*agents.installed(repo))):
        yield f"{os.path.relpath(path, repo.root)} still names the gate, in your own lines: remove them."
    yield "Your config and memory are kept." if changed else "Nothing that `init` installs was found."


def install_trailer(repo: Repository) -> bool:
    """For a clone that got `record: trailer` after its `init`. It edits no file that a team shares."""
    by_stage = hooks.by_stage(repo)
    for hook in (by_stage[name] for name in TRAILER_STAGES):
        if not hooks.routes(repo, hook):
            if not is_inside(hook.script, repo.common_dir) or lefthook.manages(repo, hook):
                return False
            scripts.add(hook, launcher.own_program(), _TRAILER)
    return True


def _disconnect(repo: Repository, hook: Hook) -> Iterator[Path]:
    """The files that held the gate. pre-commit and lefthook rename a script when they take its place."""
    for script in dict.fromkeys((hook.script, hook.beside(".legacy"), hook.beside(".old"))):
        if scripts.remove(hook, script):
            yield script
    yield from lefthook.remove(repo, hook.stage)


def _connect(repo: Repository, hook: Hook, arguments: str, installer: str) -> Iterator[str]:
    text, is_shared = hooks.read(hook.script), not is_inside(hook.script.parent, repo.common_dir)
    program = launcher.PORTABLE if is_shared else launcher.own_program()
    had_script, verb = scripts.remove(hook, hook.script), arguments.split()[0]
    managers = {route.manager for route in hooks.routes(repo, hook) if route.verb == verb}
    try:
        if "" in managers:
            yield f"Kept the line in {hook.script.name} that starts the gate."
        elif "pre-commit" in managers:
            return
        elif verb == "run" and _suits_framework(repo, hook, installer, had_script):
            yield from framework.add(repo, hook)
        elif lefthook.manages(repo, hook):
            yield from lefthook.add(repo, hook, arguments)
        else:
            with originals.recording(repo, hook.script.with_name("any")):  # for the folders alone
                yield from scripts.add(hook, program, arguments)
            if is_shared and hooks.read(hook.script) != text:
                name = os.path.relpath(hook.script.parent, repo.root)
                yield f"Changed the scripts in {name}. Commit that folder: they work in every clone."
    except UsageError:
        if had_script:  # or commits would go unreviewed from now on
            scripts.add(hook, program, arguments)
        raise


def _suits_framework(repo: Repository, hook: Hook, installer: str, had_script: bool) -> bool:
    is_hooked = hooks.framework_is_hooked(repo, hook)
    if installer == "pre-commit" and not (is_hooked or framework.program()):
        hint = "Install pre-commit and run this again, or use `--installer git`."
        raise UsageError("No hook was installed: that needs the pre-commit framework.", hint)
    if installer != "auto":
        return installer == "pre-commit"
    is_free = not hook.manager and not repo.text("config", "core.hooksPath", ok=(0, 1))
    can_hook = is_free and framework.program()
    return (repo.root / FRAMEWORK_CONFIG).exists() and not had_script and bool(is_hooked or can_hook)


def _leave_shared(repo: Repository, folder: Path, wanted: dict[str, str]) -> str:
    program = " ".join(launcher.own_program())
    lines = [
        f"{folder / name}: {program} {arguments}"
        for name, arguments in wanted.items()
        if not hooks.routes(repo, Hook(folder / name))
    ]
    if lines:
        message = f"No hook was installed: core.hooksPath is {folder}, which other repositories may share."
        raise UsageError(message, "\n    ".join(["Add these lines yourself:", *lines]))
    return f"The hooks in {folder} start the gate already."
