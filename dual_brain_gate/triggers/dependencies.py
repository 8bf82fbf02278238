"""The packages that a manifest names."""

import re

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages.syntax import values
from dual_brain_gate.triggers import kinds

_STRUCTURED = {
    "package.json", "composer.json", "deno.json", "pyproject.toml", "cargo.toml", "pipfile", "setup.cfg",
    "environment.yml", "pubspec.yaml",
}  # fmt: skip
_TABLES = ("dependencies", "packages", "require", "require-dev")  # a key in one is a package
_LISTS = ("dependencies", "requires", "dependency-groups", "extras_require", "tests_require")  # an item is
_BY_PATTERN = {
    "go.mod": r"(?m)^(?:require)?\s+([\w.-]+\.\w+/\S+) v\S+\s*$",
    "gemfile": r"""(?m)^\s*gem\s+['"]([^'"]+)""",
    "pom.xml": r"<dependency>[^/]*(?:/groupId>[^/]*)?<artifactId>([^<]+)",
    "build.gradle": r"""(?m)^\s*\w+[ (]+['"]([\w.-]+:[\w.-]+)""",
    "build.gradle.kts": r"""(?m)^\s*\w+[ (]+['"]([\w.-]+:[\w.-]+)""",
    ".csproj": r'<PackageReference Include="([^"]+)',
}
_OTHER_SOURCE = r"(npm|github|gitlab|git|git\+\w+|https?):@?[\w./:-]+"  # the name stays, the package does not
_NAME = r"[A-Za-z0-9][\w.-]*"


def added(file: FileChange) -> set[str]:
    before = set(map(_normal, _named(file.old_path, file.old_text)))
    return {name for name in _named(file.path, file.new_text) if _normal(name) not in before}


def _normal(name: str) -> str:
    return name.lower().replace("_", "-")


def _named(path: str, text: str) -> set[str]:
    name = kinds.split(path)[1]
    if name in _STRUCTURED:
        return {found for entry in values.entries(path, text) or () if (found := _package(entry))}
    if kinds.is_requirements(path):
        return set(re.findall(rf"(?m)^(?:-e )?({_NAME}(?:\+?\w*://\S+)?)", text))
    if name == "setup.py":
        lists = re.findall(
            r"(?i)require[sment]*\s*=\s*[\[{(]((?:[^\[\]]|\[[^\[\]]*\])*?)[\]})]\s*,?\s*\n", text
        )
        return set(re.findall(rf"""['"]({_NAME})[^'"]*['"](?!:)""", " ".join(lists)))
    pattern = next((pattern for ending, pattern in _BY_PATTERN.items() if name.endswith(ending)), "")
    return set(re.findall(pattern, text)) if pattern else set()


def _package(entry: values.Entry) -> str:
    keys = [key.lower() for key in entry.key]
    if keys[-1:] == [values.ITEM] and any(key.endswith(_LISTS) for key in keys):
        is_feature = keys[-2] == "features"
        match = None if is_feature else re.match(_NAME, entry.value.strip('"'))
        return match[0] if match else ""
    table = next((i for i, key in enumerate(keys[:-1]) if key.endswith(_TABLES)), None)
    if table is None or keys[table + 1] == values.ITEM or "tool.setuptools" in ".".join(keys):
        return ""
    source = re.match(_OTHER_SOURCE, entry.value.strip('"'))
    return entry.key[table + 1] + (f" from {source[0]}" if source else "")
