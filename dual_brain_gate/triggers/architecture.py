"""Changes that others have to live with: decisions, dependencies, migrations and public interfaces."""

from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.languages import is_test, syntax
from dual_brain_gate.languages.base import Export
from dual_brain_gate.languages.syntax import names
from dual_brain_gate.triggers import kinds
from dual_brain_gate.triggers.reading import Reading

_MIGRATIONS = {"migrations", "migration", "migrate", "alembic", "flyway", "liquibase"}
_SCHEMAS = (".proto", ".graphql", ".thrift", ".avsc", "schema.prisma", "schema.sql", "schema.rb")
_API_DESCRIPTIONS = ("openapi.", "swagger.")
_PRIVATE_FOLDERS = {"internal", "_internal", "examples", "example", "docs", "benchmarks", "benches"}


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
        from dual_brain_gate.triggers import dependencies

        added = sorted(dependencies.added(file))
        return f"{file.path} adds the dependency {', '.join(added[:3])}" if added else ""
    return _interface(file) if reading.shapes and _PRIVATE_FOLDERS.isdisjoint(folders) else ""


def _interface(file: FileChange) -> str:
    before = names.exports(file.old_path, file.old_text)
    after: dict[str, list[Export]] = {}
    for export in names.exports(file.path, file.new_text) if before else ():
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
