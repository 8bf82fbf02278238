"""Writing `init`'s choices into the config files, whose other settings and comments stay."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from dual_brain_gate import config
from dual_brain_gate.config.reader import read_settings
from dual_brain_gate.domain.errors import UsageError
from dual_brain_gate.git.repository import Repository
from dual_brain_gate.install import yaml_text

_CONFIG = """\
# Settings for dual-brain-gate. Commit this file. Keys and endpoints stay in your environment.

# Who reviews, as PROVIDER/NAME. The first that did not write the change is taken; the rest are fallbacks.
# With none, only the built-in checks run.
# reviewers: ["PROVIDER/NAME"]

# What stops a commit: `proven` defects, also `minor` ones, also unproven `high` ones, or `never`.
fail_on: proven

# When the reviewer cannot be reached, the hook can `warn` or `block`.
on_error: warn

# A change of more lines than this is reviewed; a smaller one only if it looks risky.
threshold: 10

# ignore: ["fixtures/**"]
# always_review: ["billing/**"]
# constraints: ["Prices are whole cents."]
"""
_REVIEWERS = "reviewers?|model"


def write(repo: Repository, model: str | None, base_url: str | None, fail_on: str | None) -> Iterator[str]:
    """Returns what was done, for the user."""
    shared, own = repo.root / config.PROJECT_CONFIG, config.user_config_path()
    old = {path: config.read_text(path) if path.exists() else None for path in (shared, own)}
    text, own_text = _CONFIG if old[shared] is None else old[shared] or "", old[own] or ""
    here = ["repositories", str(repo.working_trees[-1]), "reviewers"]
    try:
        if fail_on:
            text = _with_value(text, "fail[-_]on", "fail_on", fail_on)
        if model:
            with suppress(ValueError):  # an earlier choice for this repository would win
                own_text = yaml_text.remove(own_text, here)
        if model and base_url:  # a repository may not name an endpoint
            own_text = _with_reviewer(own_text, model, base_url)
            if _settings(text).get("reviewers"):
                own_text = yaml_text.append(own_text, here, [f"- {json.dumps(model)}"])
        elif model:
            text = _with_reviewer(text, model)
        _settings(text), _settings(own_text)
    except (ValueError, UsageError):
        hint = f"Make this change in {own if base_url else config.PROJECT_CONFIG} yourself."
        raise UsageError("Nothing was changed: the config is not laid out as expected.", hint) from None
    if own_text != (old[own] or ""):
        _save(own, own_text)
        yield f"{'Wrote' if old[own] is None else 'Updated'} {own}: {model} now reviews for you here."
    if text == old[shared]:
        yield f"Kept {config.PROJECT_CONFIG} as it is."
    else:
        _save(shared, text)
        yield f"{'Wrote' if old[shared] is None else 'Updated'} {config.PROJECT_CONFIG}."


def _with_reviewer(text: str, model: str, base_url: str = "") -> str:
    """It comes first. In a repository it displaces the first one; the user's own reviewers all stay."""
    name = json.dumps(model)
    entry = f"{{model: {name}, base_url: {json.dumps(base_url)}}}" if base_url else name
    specs, node = _settings(text).get("reviewers", ()), _find(yaml.compose(text), _REVIEWERS)
    if not node or not specs:
        return _with_value(text, _REVIEWERS, "reviewers", f"[{entry}]")
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    first, same = items[0], next((items[n] for n, spec in enumerate(specs) if spec.model == model), None)
    if same and base_url and (address := _find(same, "base[-_]url")):
        if address.value != base_url:
            return _with_reviewer(_replaced(text, address, json.dumps(base_url)), model, base_url)
        entry = _inline(same)
    elif same and base_url and isinstance(same, yaml.MappingNode):
        entry = _inline(same).removesuffix("}") + f", base_url: {json.dumps(base_url)}}}"
    elif same and not base_url:
        entry = _inline(same)
    if same and same is first and entry == _inline(first):
        return text
    if same and same is not first:  # the two change places
        text = _replaced(text, same, _inline(first))
    elif not same and base_url:
        if first is node or getattr(node, "flow_style", False):
            entry = f"[{entry}, {_inline(first)}]" if first is node else f"{entry}, {_inline(first)}"
        else:
            start = node.start_mark
            newline = "\r\n" if "\r\n" in text else "\n"
            return f"{text[: start.index]}- {entry}{newline}{' ' * start.column}{text[start.index :]}"
    return _replaced(text, first, entry)


def _with_value(text: str, spellings: str, key: str, value: str) -> str:
    if node := _find(yaml.compose(text), spellings):
        return _replaced(text, node, value if node.start_mark.index < node.end_mark.index else f" {value}")
    placeholder = f'# {key}: ["PROVIDER/NAME"]'
    if placeholder in text:
        return text.replace(placeholder, f"{key}: {value}", 1)
    return yaml_text.append(text, [], [f"{key}: {value}"])


def _find(node: yaml.Node | None, spellings: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for key, value in pairs if re.fullmatch(spellings, key.value.lower())), None)


def _inline(node: yaml.Node) -> str:
    if isinstance(node, yaml.MappingNode):
        return "{" + ", ".join(f"{key.value}: {_inline(value)}" for key, value in node.value) + "}"
    return json.dumps(node.value, ensure_ascii=False)


def _replaced(text: str, node: yaml.Node, new: str) -> str:
    return text[: node.start_mark.index] + new + text[yaml_text.end_of(node) :]


def _settings(text: str) -> dict[str, Any]:
    return read_settings(text.encode(), "the config")


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())  # in place, since it may be a link into the user's dotfiles
