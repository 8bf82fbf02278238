"""Settings, layered: defaults < user config < the repository's config < environment < flags."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.domain.paths import GATE_FOLDER
from dual_brain_gate.domain.settings import ReviewerSpec, Settings
from dual_brain_gate.git.repository import Repository, decode_text
from dual_brain_gate.store import cache

PROJECT_CONFIG = f"{GATE_FOLDER}/config.yaml"
_USER_ONLY = ("base_url", "sandbox_read", "test_env_pass", "test_files", "test_ports", "repositories")
_VARIABLES = {
    "DUAL_BRAIN_MODEL": "model",
    "DUAL_BRAIN_BASE_URL": "base_url",
    "DUAL_BRAIN_AUTHOR_MODEL": "author_model",
    "DUAL_BRAIN_SANDBOX": "sandbox",
}


def user_config_path() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(home, "dual-brain-gate", "config.yaml")


def project_file(repo: Repository, path: str, base_tree: str = "") -> bytes | None:
    """One of the gate's tracked files: from `base_tree` if given, so a branch cannot relax its own review."""
    if base_tree:
        return repo.read_one(base_tree, path)
    found = _read(repo.root / path)
    return repo.read_one("", path) if found is None and _is_left_out(repo, path) else found


def is_not_downloaded(repo: Repository) -> bool:
    """Whether the repository has a config that this partial clone cannot read."""
    is_left_out = repo.is_offline and _is_left_out(repo, PROJECT_CONFIG)
    return is_left_out and project_file(repo, PROJECT_CONFIG) is None


def _is_left_out(repo: Repository, path: str) -> bool:
    """By a sparse checkout."""
    is_sparse = (repo.git_dir / "info/sparse-checkout").exists()
    return is_sparse and repo.text("ls-files", "-t", "--", path).startswith("S")


def load(
    repo: Repository | None, flags: Mapping[str, Any] = {}, base_tree: str = ""
) -> tuple[Settings, tuple[str, ...]]:
    """The settings, and warnings about any that were ignored. A flag that is None was not given."""
    for misnamed in (".yml", ".yaml.txt", ".json", ".toml"):
        _refuse_misnamed(repo, misnamed)
    user = _user_settings()
    data = project_file(repo, PROJECT_CONFIG, base_tree) if repo else None
    project = cache.parsed(repo, data, lambda: _parse(data, PROJECT_CONFIG)) if repo and data else {}
    explicit: dict[str, Any] = {
        key: os.environ[name] for name, key in _VARIABLES.items() if os.environ.get(name)
    }
    explicit |= {key: _flag(key, value) for key, value in flags.items() if value is not None}
    refused = _refuse_untrusted(project, has_endpoint="base_url" in user or "base_url" in explicit)

    here = _for_repository(repo, user.pop("repositories", {}))
    values = user | project | here
    layers = (user, project, here)
    values["test_env"] = tuple(dict(pair for each in layers for pair in each.get("test_env", ())).items())
    own = {spec.model: spec for spec in reversed(user.get("reviewers", ()))}
    if "reviewers" in here:  # a bare name stands for the user's entry of that name
        named = here["reviewers"]
        values["reviewers"] = tuple(own.get(s.model, s) if s == ReviewerSpec(s.model) else s for s in named)
    elif "reviewers" in project and not explicit.keys() & {"model", "base_url"}:
        values["stand_ins"] = user.get("reviewers", ())
    if "model" in explicit:
        model = explicit.pop("model")
        # Naming a configured reviewer keeps its endpoint and prices.
        known = [
            spec for layer in (user, project) for spec in layer.get("reviewers", ()) if spec.model == model
        ]
        spec = known[0] if known else ReviewerSpec(model)
        explicit["reviewers"] = (spec._replace(base_url="") if "base_url" in explicit else spec,)
    # The user's come last, so that no repository can take back what they keep from models.
    values["ignore"] = (*project.get("ignore", ()), *user.get("ignore", ()))
    settings = Settings(**values | explicit)
    if settings.sandbox not in ("auto", "bubblewrap", "landlock", "seatbelt", "off"):
        hint = "Use auto, bubblewrap, landlock, seatbelt or off."
        raise UsageError(f"DUAL_BRAIN_SANDBOX cannot be {settings.sandbox!r}.", hint)
    warning = "Ignored `{}` in {}: a repository may not set it. Put it in {}."
    warnings = [warning.format(key, PROJECT_CONFIG, user_config_path()) for key in refused]
    if repo and is_not_downloaded(repo):
        warnings.append(
            f"This clone has not downloaded {PROJECT_CONFIG}, which may keep files from models, so none is"
            f" sent. Run `git sparse-checkout add {GATE_FOLDER}`."
        )
    return settings, tuple(warnings)


def ignored_by(repo: Repository, tree: str) -> tuple[str, ...]:
    """The `ignore` of the repository's config in that tree or, with none, in the working tree."""
    try:
        data = project_file(repo, PROJECT_CONFIG, tree)
        return tuple(_parse(data, PROJECT_CONFIG, only="ignore").get("ignore", ()))
    except UsageError:
        return ()


def read_text(name: str | os.PathLike[str], strict: bool = True) -> str:
    """A file that the user named, or stdin for `-`."""
    try:
        data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.", "Check the path.") from None
    text = decode_text(data)
    if text is None or (strict and re.search("[\udc80-\udcff]", text)):
        raise UsageError(f"{'The input' if name == '-' else name} is not UTF-8 text.", "Save it as UTF-8.")
    return text.removeprefix("\ufeff")


def _flag(key: str, value: Any) -> Any:
    """The command line has checked its own, but a program may pass anything."""
    choices = get_args(Settings.__annotations__.get(key))
    if choices and value not in choices:
        raise UsageError(f"`{key}` cannot be {value!r}.", f"Use one of: {', '.join(choices)}.")
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _refuse_misnamed(repo: Repository | None, suffix: str) -> None:
    """Settings that are ignored in silence include `ignore`."""
    user, project = user_config_path(), PROJECT_CONFIG.replace(".yaml", suffix)
    if user.with_name(f"config{suffix}").exists():
        raise UsageError(
            f"{user.with_name(f'config{suffix}')} is not read.", f"The settings belong in {user}, as YAML."
        )
    if repo and (repo.root / project).exists():
        raise UsageError(f"{project} is not read.", f"The settings belong in {PROJECT_CONFIG}, as YAML.")


def _for_repository(repo: Repository | None, by_folder: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """What the user gives for the main working tree also holds in those that are linked to it."""
    found: dict[str, Any] = {}
    for root in reversed(repo.working_trees) if repo else ():
        for folder, settings in by_folder.items():
            if os.path.realpath(os.path.expanduser(folder)) == os.path.realpath(root):
                found |= settings
    return found


def _user_settings() -> dict[str, Any]:
    return _parse(_read(user_config_path()), str(user_config_path()))


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Make it a readable file.") from None


def _parse(data: bytes | None, name: str, only: str = "") -> dict[str, Any]:
    if not data:
        return {}
    from dual_brain_gate.config.reader import read_settings  # PyYAML is slow to import

    return read_settings(data, name, only)


def _refuse_untrusted(project: dict[str, Any], has_endpoint: bool) -> list[str]:
    """Remove what would let a cloned repository take a key, run a program or open up the sandbox."""
    refused = [key for key in _USER_ONLY if project.pop(key, None)]
    if project.get("sandbox") == "off":
        del project["sandbox"]
        refused.append("sandbox: off")
    specs = project.pop("reviewers", ())
    private = ("base_url", "api_key_env", "command")
    trusted = tuple(spec for spec in specs if not any(getattr(spec, key) for key in private))
    refused += [f"reviewers: {key}" for key in private if any(getattr(spec, key) for spec in specs)]
    # A model that was meant for a private endpoint must not be sent to its public namesake.
    if trusted and (has_endpoint or "base_url" not in refused):
        project["reviewers"] = trusted
    return refused
