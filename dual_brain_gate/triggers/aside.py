"""Files that count toward no trigger."""

import re
from functools import cached_property

from dual_brain_gate import config
from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange, Hunk, split_lines
from dual_brain_gate.languages.syntax import language_of
from dual_brain_gate.triggers import kinds
from dual_brain_gate.triggers.reading import Reading, by_lines, read
from dual_brain_gate.workspace import Workspace

Verdict = tuple[str, str]  # a rule and its reason
_HEADER_LINES = 10
# It must be said of the file itself, not of the ids or passwords that the file deals with.
_SAYS_GENERATED = (
    r"(?m)@generated|do not edit"
    r"|^\W*(this (\w+ ){0,2}(is|was|has been) (an? )?)?"
    r"auto-?generated( (by|from|with|file|code)\b| ?[^\w ]|$)"
)
_PHP_TEXT = r"""\s*(//.*|(?>('(?>(\\.|[^'\\])*)'|array ?\(|=>|[\s,\[\])])*)(//.*)?)"""
_ACTIVE = r"(?i)<(script|iframe|img|svg|object|form|\?)|javascript:|\b(on[a-z]+|href|src) ?=|!ruby/|!!python"
_PROGRAMS = (".exe", ".dll", ".so", ".dylib", ".jar", ".class", ".pyc", ".wasm", ".node", ".whl", ".pkl")
_SCRIPTS = (".sh", ".bash", ".rb", ".php", ".pl", ".c", ".h", ".cc", ".cpp", ".cs", ".kt", ".html", ".sql")


class Sorter:
    """All that marks a file as generated is read from the base, so that a change cannot excuse itself."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        changes_config = any(kinds.is_gate_config(file.path) for file in workspace.change.files)
        self._ignore = workspace.settings.ignore
        if changes_config and not workspace.rules_tree:
            self._ignore = config.ignored_by(workspace.repo, workspace.change.base_tree)

    def sort(self, file: FileChange, parse: bool) -> tuple[Reading, Verdict | None]:
        """What changed in the file and, if it is set aside, why."""
        if file.content == "packages":
            return by_lines(file), ("generated", f"{file.path}/ holds installed packages")
        if file.status == "renamed" and _nature(file.old_path) != _nature(file.path):
            # Text that becomes code, or code that becomes text, is new to its reader.
            whole = Hunk(1, tuple(split_lines(file.old_text)), 1, tuple(split_lines(file.new_text)))
            return by_lines(file._replace(hunks=(whole,))), None
        is_kept = kinds.is_gate_config(file.path) or self.is_always_reviewed(file)
        if not is_kept and (verdict := self._by_path(file)):
            return by_lines(file), verdict
        reading = read(file) if parse else by_lines(file)
        if not is_kept:
            return reading, _by_content(reading)
        return (by_lines(file) if reading.is_noise else reading), None

    def is_always_reviewed(self, file: FileChange) -> bool:
        return any(
            paths.matches(path, self._workspace.settings.always_review) for path in {file.path, file.old_path}
        )

    def _by_path(self, file: FileChange) -> Verdict | None:
        both = {file.path, file.old_path}  # or moving a file would hide it
        if all(paths.is_ignored(path, self._ignore) for path in both):
            return "ignored", "the `ignore` setting covers it"
        named = (rule.paths for rule in self._workspace.settings.security_rules)
        if file.content == "symlink" or any(paths.matches(file.path, globs) for globs in named):
            return None
        becomes_program = (
            file.new_mode == "100755" and file.old_mode != "100755" and file.new_text[:2] == "#!"
        )
        if all(map(kinds.is_documentation, both)) and not becomes_program:
            return "docs", "only prose changed"
        if kinds.sensitive_place(file.path):
            return None
        if all(map(kinds.made_by_a_tool, both)):
            return "generated", f"it is {kinds.made_by_a_tool(file.path)}"
        if is_marked(file.old_text) and (file.status == "deleted" or is_marked(file.new_text)):
            return "generated", "its header already said that it is generated"
        if all(self._has_attribute(path) for path in both):
            return "generated", ".gitattributes already marked it as generated or vendored"
        return None

    def _has_attribute(self, path: str) -> bool:
        return next((value for glob, value in self._attributes if paths.matches(path, [glob])), False)

    @cached_property
    def _attributes(self) -> list[tuple[str, bool]]:
        """The last line comes first, since it wins."""
        data = self._workspace.read_bytes(".gitattributes", self._workspace.change.base_tree) or b""
        rows = (row.split() for row in reversed(data.decode(errors="replace").split("\n")))
        return [
            (row[0], attribute[0] == "l" and not attribute.endswith("=false"))
            for row in rows
            for attribute in row[1:]
            if row[0][0] != "#"
            and attribute.lstrip("-!").startswith(("linguist-generated", "linguist-vendored"))
        ]


def is_marked(text: str) -> bool:
    header = [row.strip() for row in text[:2000].lower().split("\n")[:_HEADER_LINES]]
    comments = "\n".join(row for row in header if row.startswith(("#", "//", "/*", "*", "<!--", "--", '"""')))
    return "generated" in comments and re.search(_SAYS_GENERATED, comments) is not None


def _nature(path: str) -> tuple[bool, bool]:
    return kinds.is_prose(path), kinds.is_prose(path) and not kinds.is_documentation(path)


def _is_only_wording(reading: Reading) -> bool:
    """It still parses, each line is one text under its key, and none holds a link or a script."""
    rows = [*reading.removed.values(), *reading.added.values()]
    has_format = reading.shapes or not reading.file.path.endswith((".json", ".yml", ".yaml"))
    is_code = reading.file.path.endswith(".php") and not all(re.fullmatch(_PHP_TEXT, row) for row in rows)
    return bool(has_format) and not is_code and not re.search(_ACTIVE, "\n".join(reading.added.values()))


def _by_content(reading: Reading) -> Verdict | None:
    file = reading.file
    if file.content in ("binary", "lfs"):
        is_code = (
            file.path.endswith(_PROGRAMS + _SCRIPTS) or file.new_mode == "100755" or language_of(file.path)
        )
        return None if is_code or kinds.sensitive_place(file.path) else ("binary", "it is not text")
    if file.content != "text" or file.status == "renamed" or file.old_mode == "120000":
        return None
    if kinds.is_translation(file.path) and file.hunks and not reading.is_noise and _is_only_wording(reading):
        return "docs", "only translations changed"
    if reading.shapes and reading.is_noise and file.hunks:
        if reading.shapes[0].prose() == reading.shapes[1].prose():
            return "formatting", "only the layout changed"
        return "comments", "only comments changed"
    if (
        file.status == "modified"
        and not file.hunks
        and file.old_mode != file.new_mode
        and not kinds.sensitive_place(file.path)
    ):
        return "mode", "only the executable bit changed"
    return None
