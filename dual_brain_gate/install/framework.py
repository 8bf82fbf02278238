"""Adding the gate to a .pre-commit-config.yaml, without disturbing a byte of what is there."""

import json
from pathlib import Path

import yaml

from dual_brain_gate.domain.errors import UsageError


def add_hook(config: Path, stage: str, program: str) -> None:
    text = config.read_bytes().decode("utf-8", "surrogateescape") if config.exists() else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = (text if text.strip() else "repos:").removesuffix(newline).split(newline)
    entry = _entry(stage, program)
    try:
        position, indent = _end_of_repos(lines)
        lines[position:position] = [" " * indent + line for line in entry]
        edited = newline.join(lines) + newline
        before, after = yaml.safe_load(text) or {}, yaml.safe_load(edited)
        fits = after == before | {"repos": [*(before.get("repos") or []), *yaml.safe_load("\n".join(entry))]}
    except (yaml.YAMLError, ValueError):
        fits = False
    if not fits:
        hint = "\n    ".join(["Add this under `repos:` yourself, or use `--installer git`:", *entry])
        raise UsageError(f"No hook was installed: {config.name} is not laid out as expected.", hint)
    config.write_bytes(edited.encode("utf-8", "surrogateescape"))


def _entry(stage: str, program: str) -> list[str]:
    command = f"{program} run --hook"
    return [
        "- repo: local",
        "  hooks:",
        f"    - id: dual-brain-gate{'' if stage == 'pre-commit' else f'-{stage}'}",
        "      name: dual-brain-gate",
        f"      entry: {command if command[0] != chr(39) else json.dumps(command)}",
        "      language: system",
        f"      stages: [{stage}]",
        f"      pass_filenames: {str(stage == 'commit-msg').lower()}",
        "      always_run: true",
        "      verbose: true",
    ]


def _end_of_repos(lines: list[str]) -> tuple[int, int]:
    """The line after the last repository, so that formatters run first, and the list's indentation."""
    root = yaml.compose("\n".join(lines) + "\n")
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    (repos,) = (value for key, value in pairs if key.value == "repos")
    start, end = repos.start_mark, repos.end_mark
    if not repos.value:  # `repos:` or `repos: []`
        lines[start.line] = (lines[start.line][: start.column] + lines[start.line][end.column :]).rstrip()
        return start.line + 1, 2
    position = min(end.line, len(lines))
    while lines[position - 1].strip()[:1] in ("", "#"):
        position -= 1
    return position, start.column
