"""The gate as a command in lefthook's config. lefthook evicts any other script from its hooks."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shutil import which

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import Repository, encode_text
from dual_brain_gate.install import hooks, launcher, originals, yaml_text
from dual_brain_gate.install.hooks import LEFTHOOK_JOB, Hook


def manages(repo: Repository, hook: Hook) -> bool:
    """Not where a script of the user's own stands, which lefthook would switch off."""
    if not hooks.lefthook_configs(repo) or hook.is_husky:
        return False
    if os.path.lexists(hook.path):
        return hook.manager == "lefthook"
    return bool(_installed_hook(hook) or _program(repo))


def add(repo: Repository, hook: Hook, arguments: str) -> Iterator[str]:
    configs = hooks.lefthook_configs(repo)
    if not any("-local" in each.name for each in configs):
        configs.append(configs[0].with_name(configs[0].stem + "-local.yml"))
    job = _job(configs[0].relative_to(repo.root).as_posix(), hook.stage, arguments)
    for config in (each for each in configs if each.suffix in (".yml", ".yaml")):
        text, is_new = hooks.read(config), not config.exists()
        with suppress(ValueError):
            if _holds(text, hook.stage) != yaml_text.load("\n".join([*job, ""]))[LEFTHOOK_JOB]:
                edited = yaml_text.append(_without(text, hook.stage), [hook.stage, "commands"], job)
                originals.write(repo, config, edited)
                yield f"Added the gate to {config.name}."
            break
    else:
        hint = "\n    ".join([f"Add this to its `{hook.stage}` commands yourself:", *job])
        raise UsageError(f"No {hook.stage} hook was installed: lefthook's config could not be edited.", hint)
    if is_new:
        exclude = repo.common_dir / "info/exclude"
        originals.write(repo, exclude, f"{hooks.read(exclude)}\n{config.name}\n")
    if not hook.path.exists():
        _sync(repo, hook)


def remove(repo: Repository, stage: str) -> Iterator[Path]:
    for config in hooks.lefthook_configs(repo):
        text = hooks.read(config)
        with suppress(ValueError):
            if (rest := _without(text, stage)) != text:
                config.write_bytes(encode_text(rest))
                yield config


def _job(any_file: str, stage: str, arguments: str) -> list[str]:
    commands = launcher.start(launcher.PORTABLE, arguments.replace("$@", '{1}" "{2}').replace("$1", "{1}"))
    return [
        f"{LEFTHOOK_JOB}:",
        f"  files: echo {any_file}  # lefthook skips a command that has no files",
        *(["  use_stdin: true"] if stage == "pre-push" else []),
        "  run: |",
        "    : {files}",
        *(f"    {command}" for command in commands),
    ]


def _holds(text: str, stage: str) -> object:
    with suppress(LookupError, TypeError):
        return yaml_text.load(text)[stage]["commands"][LEFTHOOK_JOB]
    return None


def _without(text: str, stage: str) -> str:
    return yaml_text.remove(text, [stage, "commands", LEFTHOOK_JOB]) if _holds(text, stage) else text


def _sync(repo: Repository, hook: Hook) -> None:
    checksum = repo.git_dir / "info/lefthook.checksum"
    with originals.recording(repo, hook.path), originals.recording(repo, checksum):
        if other := _installed_hook(hook):  # it knows where lefthook is, which may not be on PATH
            text = hooks.read(other.path).replace(f'run "{other.stage}"', f'run "{hook.stage}"')
            hook.path.write_bytes(encode_text(text))
            hook.path.chmod(0o755)
        else:
            subprocess.run((str(_program(repo)), "install", hook.stage), cwd=repo.root, capture_output=True)
    if not hook.path.exists():
        raise UsageError(f"lefthook did not install its {hook.stage} hook.", "`lefthook install` says why.")


def _installed_hook(hook: Hook) -> Hook | None:
    others = (Hook(path) for path in hook.path.parent.glob("*") if not path.suffix)
    return next((other for other in others if other.manager == "lefthook"), None)


def _program(repo: Repository) -> str | None:
    return which("lefthook") or which("lefthook", path=repo.root / "node_modules/.bin")
