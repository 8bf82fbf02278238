"""Undoing `init`. Config, memory and reports stay.

What was written through `originals` is put back as it was. The removers then take the gate out of the rest:
scripts, and files that were edited since, or written in another clone or by an older release.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import agent_hooks, framework, hooks, launcher, originals, scripts, skill, wiring
from dual_brain_gate.install.hooks import Hook


def _hooks(repo: Repository) -> list[Hook]:
    """Also git's own folder, which husky may have put out of use since. Never one that is shared."""
    folders = dict.fromkeys((hooks.folder(repo), (repo.common_dir / "hooks").resolve()))
    own = [repo.root.resolve(), repo.common_dir.resolve()]
    inside = (folder for folder in folders if any(map(folder.resolve().is_relative_to, own)))
    return [Hook(folder / stage) for folder in inside for stage in hooks.ALL_STAGES]


def _remove_hooks(repo: Repository) -> Iterator[Path]:
    for hook in _hooks(repo):
        yield from wiring.disconnect(repo, hook)
        legacy = hook.beside(".legacy")
        if scripts.move_back(hook, legacy):
            yield legacy
    launcher.path(repo).unlink(missing_ok=True)


# Each yields the files that it changed.
REMOVERS: tuple[Callable[[Repository], Iterable[Path]], ...] = (
    _remove_hooks,
    framework.remove,
    skill.remove,
    agent_hooks.remove,
)


def uninstall(repo: Repository) -> Iterator[str]:
    restored = originals.restore(repo)
    for hook in _hooks(repo):  # the framework has gone, so the hook that it displaced returns
        if (
            hook.path in restored
            and not os.path.lexists(hook.path)
            and os.path.lexists(hook.beside(".legacy"))
        ):
            hook.beside(".legacy").rename(hook.path)
            scripts.move_back(hook, hook.path)
    changed = dict.fromkeys([*restored, *(path for remover in REMOVERS for path in remover(repo))])
    originals.close(repo)
    for path in changed:
        yield f"{'Restored' if os.path.lexists(path) else 'Removed'} {os.path.relpath(path, repo.root)}."
    folder = hooks.folder(repo)
    left = {route.file for stage in hooks.STAGES for route in hooks.routes(repo, Hook(folder / stage))}
    for path in sorted(left | {*skill.installed(repo), *agent_hooks.installed(repo)}):
        yield f"{os.path.relpath(path, repo.root)} still names the gate, in your own lines: remove them."
    yield "Your config and memory are kept." if changed else "Nothing that `init` installs was found."
