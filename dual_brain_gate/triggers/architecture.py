"""Changes that others have to live with: decisions, dependencies, migrations and public interfaces."""

import re

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.base import Export
from dual_brain_gate.languages.syntax import values
from dual_brain_gate.triggers import kinds
from dual_brain_gate.triggers.reading import Reading

_MIGRATIONS = {"migrations", "migration", "migrate", "alembic", "flyway", "liquibase"}
_SCHEMAS = (".proto", ".graphql", ".thrift", ".avsc", "schema.prisma", "schema.sql", "schema.rb")
_API_DESCRIPTIONS = ("openapi.", "swagger.")
_PRIVATE_FOLDERS = {"internal", "_internal", "examples", "example", "docs", "benchmarks", "benches"}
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


def reason(reading: Reading) -> str:
    file = reading.file
    folders, name = kinds.split(file.path)
    if kinds.is_decision_record(file.path):
        return f"{file.path} is a decision record"
    if file.content == "submodule" and file.status == "added":
        return f"{file.path} is a new submodule"
    if not reading.size or is_test(file.path):
        return ""
    if not _MIGRATIONS.isdisjoint(folders) and not kinds.is_prose(file.path):
        return f"{file.path} is a migration"
    if name.endswith(_SCHEMAS) or (name.startswith(_API_DESCRIPTIONS) and not syntax.language_of(name)):
        return f"{file.path} describes a schema or an interface"
    if name == "setup.py" or not syntax.language_of(file.path):
        added = sorted(_new_dependencies(file))
        return f"{file.path} adds the dependency {', '.join(added[:3])}" if added else ""
    return _interface(file) if reading.shapes and _PRIVATE_FOLDERS.isdisjoint(folders) else ""


def _interface(file: FileChange) -> str:
    before = syntax.exports(file.old_path, file.old_text)
    after: dict[str, list[Export]] = {}
    for export in syntax.exports(file.path, file.new_text) if before else ():
        after.setdefault(export.name, []).append(export)
    for old in before:
        if old.name not in after:
            return f"the public {old.name} is removed from {file.old_path}:{old.line}"
        if not any(_accepts(new, old) for new in after[old.name]):
            return f"the signature of the public {old.name} changes at {file.path}:{after[old.name][0].line}"
    return ""


def _accepts(new: Export, old: Export) -> bool:
    """Whether every call that worked still does."""
    was, now = ([p for p in e.required + e.optional if not p.startswith("*")] for e in (old, new))
    keeps_order = now[: len(was)] == was and set(old.required + old.optional) <= set(
        new.required + new.optional
    )
    return keeps_order and len(new.required) <= len(old.required) and set(new.required) <= set(old.required)


def _new_dependencies(file: FileChange) -> set[str]:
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
