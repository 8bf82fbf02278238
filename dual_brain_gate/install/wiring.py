"""Choosing the hooks that start the gate, the way into each, and the way out again."""

import os
from collections.abc import Iterator
from pathlib import Path
from shutil import which

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import (
    agent_hooks,
    framework,
    hooks,
    launcher,
    lefthook,
    originals,
    scripts,
    skill,
)
from dual_brain_gate.install.hooks import FRAMEWORK_CONFIG, STAGES, TRAILER_STAGES, Hook

_REVIEWS = {"pre-commit": "run --hook", "commit-msg": 'run --hook "$1"', "pre-push": 'push "$@"'}
HUSKY_IS_OFF = "husky must be set up in each clone and worktree: run `npx husky` here, then `init` again."
NO_TRAILER_HOOKS = "`record: trailer` is set, but its hooks are missing."
_TRAILER = 'trailer "$1"'


def install(repo: Repository, stage: str | None, installer: str, with_trailer: bool) -> Iterator[str]:
    """Also renews what is there. With no `stage`, the one in use stays."""
    folder = hooks.folder(repo)
    used = [
        name for name in STAGES[:2] if any(r.verb == "run" for r in hooks.routes(repo, Hook(folder / name)))
    ]
    used += sorted(hooks.framework_stages(repo) - {"pre-push"}) if installer != "git" else []
    reviews = {*used, stage or ("pre-push" if used else "pre-commit"), "pre-push"}
    wanted = dict.fromkeys(TRAILER_STAGES * with_trailer, _TRAILER)
    wanted |= {name: arguments for name, arguments in _REVIEWS.items() if name in reviews}
    if not _is_inside(folder, repo.root) and not _is_inside(folder, repo.common_dir):
        yield _leave_shared(repo, folder, wanted)
        return
    launcher.write(repo)
    yield from framework.upgrade(repo)
    notes: list[str] = []
    try:
        for name in hooks.ALL_STAGES:
            if name in wanted:
                notes += _connect(repo, Hook(folder / name), wanted[name], installer)
            elif name in TRAILER_STAGES:
                list(_disconnect(repo, Hook(folder / name)))
    finally:
        yield from dict.fromkeys(notes)
    if dead := [name for name in wanted if Hook(folder / name).is_husky and not (folder / name).exists()]:
        raise UsageError(f"git runs no {dead[0]} hook here, so nothing is reviewed.", HUSKY_IS_OFF)
    yield f"Installed the hooks: {', '.join(sorted(wanted, key=hooks.ALL_STAGES.index))}."


def uninstall(repo: Repository) -> Iterator[str]:
    """Puts back what `originals` recorded. The removers take the gate out of the rest: scripts, and files
    that were edited since, or written in another clone or by an older release."""
    restored = originals.restore(repo)
    for hook in _hooks(repo):  # the framework has gone, so the hook that it displaced returns
        if (
            hook.path in restored
            and not os.path.lexists(hook.path)
            and os.path.lexists(hook.beside(".legacy"))
        ):
            hook.beside(".legacy").rename(hook.path)
            scripts.move_back(hook, hook.path)
    removers = (_remove_hooks, framework.remove, skill.remove, agent_hooks.remove)
    changed = dict.fromkeys([*restored, *(path for remover in removers for path in remover(repo))])
    originals.close(repo)
    for path in changed:
        yield f"{'Restored' if os.path.lexists(path) else 'Removed'} {os.path.relpath(path, repo.root)}."
    folder = hooks.folder(repo)
    if folder / "pre-push" in changed and not (folder / "pre-push").exists() and _uses_lfs(repo):
        repo.run("lfs", "update", ok=(0, 2))  # it writes that hook first, and may then balk at another
        yield "Installed git-lfs's own push hook, since the gate's had uploaded LFS files."
    left = {route.file for stage in hooks.STAGES for route in hooks.routes(repo, Hook(folder / stage))}
    for path in sorted(left | {*skill.installed(repo), *agent_hooks.installed(repo)}):
        yield f"{os.path.relpath(path, repo.root)} still names the gate, in your own lines: remove them."
    yield "Your config and memory are kept." if changed else "Nothing that `init` installs was found."


def install_trailer(repo: Repository) -> bool:
    """For a clone that got `record: trailer` after its `init`. It edits no file that a team shares."""
    folder = hooks.folder(repo)
    for hook in (Hook(folder / name) for name in TRAILER_STAGES):
        if not hooks.routes(repo, hook):
            if not _is_inside(hook.script, repo.common_dir) or lefthook.manages(repo, hook):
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
    text = hooks.read(hook.script)
    had_script = scripts.remove(hook, hook.script)
    verb = arguments.split()[0]
    routes = [route for route in hooks.routes(repo, hook) if route.verb == verb]
    if any(not route.manager for route in routes):
        yield f"Kept the line in {hook.script.name} that starts the gate."
    elif any(route.manager == "pre-commit" for route in routes):
        return
    elif verb == "run" and _suits_framework(repo, hook, installer, had_script):
        yield from framework.add(repo, hook)
    elif lefthook.manages(repo, hook):
        yield from lefthook.add(repo, hook, arguments)
    else:
        is_shared = not _is_inside(hook.script.parent, repo.common_dir)
        with originals.recording(repo, hook.script.with_name("any")):  # for the folders alone
            yield from scripts.add(
                hook, launcher.PORTABLE if is_shared else launcher.own_program(), arguments
            )
        if is_shared and hooks.read(hook.script) != text:
            name = os.path.relpath(hook.script.parent, repo.root)
            yield f"Changed the scripts in {name}. Commit that folder: they work in every clone."


def _suits_framework(repo: Repository, hook: Hook, installer: str, had_script: bool) -> bool:
    is_hooked = hooks.framework_is_hooked(repo, hook)
    if installer == "pre-commit" and not (is_hooked or framework.program()):
        hint = "Install pre-commit and run this again, or use `--installer git`."
        raise UsageError("No hook was installed: that needs the pre-commit framework.", hint)
    if installer != "auto":
        return installer == "pre-commit"
    can_hook = (
        framework.program() and not hook.manager and not repo.text("config", "core.hooksPath", ok=(0, 1))
    )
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


def _uses_lfs(repo: Repository) -> bool:
    return (repo.common_dir / "lfs/objects").is_dir() and which("git-lfs") is not None


def _is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _hooks(repo: Repository) -> list[Hook]:
    """Also git's own folder, which husky may have put out of use since. Never one that is shared."""
    folders = dict.fromkeys((hooks.folder(repo), (repo.common_dir / "hooks").resolve()))
    inside = (each for each in folders if _is_inside(each, repo.root) or _is_inside(each, repo.common_dir))
    return [Hook(folder / stage) for folder in inside for stage in hooks.ALL_STAGES]


def _remove_hooks(repo: Repository) -> Iterator[Path]:
    for hook in _hooks(repo):
        yield from _disconnect(repo, hook)
        legacy = hook.beside(".legacy")
        if scripts.move_back(hook, legacy):
            yield legacy
    launcher.path(repo).unlink(missing_ok=True)
