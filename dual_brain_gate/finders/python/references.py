"""The Python check: which files to look at, what is new in them, and what can be mended."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.findings import Confirmation
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.finders import faults
from dual_brain_gate.finders.diagnostics import Diagnostic, only_new
from dual_brain_gate.finders.python import names, ty
from dual_brain_gate.finders.python.completion import Found, complete
from dual_brain_gate.finders.python.environment import Environment, environment_of
from dual_brain_gate.finders.python.judge import Judge
from dual_brain_gate.finders.python.spots import spot_of
from dual_brain_gate.finders.python.typing_only import typing_only_faults
from dual_brain_gate.git.repository import REGULAR_MODES, decode_text
from dual_brain_gate.languages.runners import project_of
from dual_brain_gate.workspace import Workspace


def check_python(workspace: Workspace, is_wanted: Callable[[str], bool]) -> Evidence:
    touched = [
        path for file in workspace.change.files for path in (file.path, file.old_path) if path.endswith(".py")
    ]
    if not touched:
        return Evidence()
    changes = names.name_changes(workspace)
    files = _readable(
        workspace, workspace.change.new_tree, filter(is_wanted, [*touched, *names.users(workspace, changes)])
    )
    edited_projects = _by_project(workspace, touched)
    completed, left, notes = [], [], []
    for project, own_files in _by_project(workspace, files).items():
        try:
            environment = environment_of(workspace, project, edited_projects)
        except CannotRunError as error:
            notes.append(f"Python references in {own_files[0]} and its project were not checked. {error}")
            continue
        check = _Check(workspace, environment, changes, own_files)
        finding, unmended = complete(workspace, environment, changes, check.run({}), check.run)
        completed += [finding] if finding else []
        left += unmended
    changed = (file for file in workspace.change.files if file.path in files)
    left += (fault for file in changed for fault in typing_only_faults(file))
    claims = faults.to_claims(workspace, left)
    evidence = f"ty: nothing newly unresolved in {counted(len(files), 'changed or dependent file')}"
    confirmed = Confirmation("Python imports, names and arguments resolve.", evidence)
    is_clean = files and not (claims or completed or notes)
    return Evidence(
        claims,
        tuple(completed),
        (confirmed,) if is_clean else (),
        notes=tuple(notes),
        provisional=bool(notes),
    )


class _Check:
    def __init__(
        self, workspace: Workspace, environment: Environment, changes: names.NameChanges, files: list[str]
    ) -> None:
        self._workspace, self._workspace, self._environment, self._files = (
            workspace,
            workspace,
            environment,
            files,
        )
        self._changes = changes
        self._standing: list[Diagnostic] | None = None

    def run(self, edited: Mapping[str, bytes]) -> Found:
        workspace, tree = self._workspace, self._workspace.change.new_tree

        def read(path: str) -> str:
            return (decode_text(edited[path]) if path in edited else workspace.read(path, tree)) or ""

        judge = Judge(workspace, self._environment, self._changes, read)
        now = ty.diagnose(self._workspace, self._environment, tree, self._files, edited)
        if now and self._standing is None:
            self._standing = self._at_base(now)
        standing = self._standing or []
        old_paths = {file.path: file.old_path for file in workspace.change.files}
        # A name that was undefined here before is supplied from outside, however often it is used now.
        excused = {(d.path, d.message) for d in standing if d.rule == "unresolved-reference"}
        unparsed = {d.path for d in standing if d.rule == "invalid-syntax" and "Python 3." not in d.message}
        found = []
        for each in _first_things_first(only_new(workspace.change, now, standing)):
            if workspace.deadline.expired:
                raise ty.out_of_time(workspace)
            was = old_paths.get(each.path, each.path)
            if was not in unparsed and (was, each.message) not in excused:
                spot = spot_of(each, read(each.path))
                if fault := judge.fault_at(spot):
                    found.append((spot, faults.excuse_new_tests(workspace, fault)))
        # What a file that does not parse seems to lack, it may well have.
        broken = [pair for pair in found if pair[1].pattern == "syntax-error" and not pair[1].doubt]
        return broken or found

    def _at_base(self, now: Sequence[Diagnostic]) -> list[Diagnostic]:
        change = self._workspace.change
        changed = (file.old_path for file in change.files if file.old_path.endswith(".py"))
        files = _readable(self._workspace, change.base_tree, [*changed, *(each.path for each in now)])
        return ty.diagnose(self._workspace, self._environment, change.base_tree, files)


def _first_things_first(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Of a file with a syntax error, only that: the rest follows from it."""
    errors = [each for each in diagnostics if each.rule == "invalid-syntax"]
    errors.sort(key=lambda each: "Python 3." in each.message)
    first = {each.path: each for each in reversed(errors)}
    return [each for each in diagnostics if first.get(each.path, each) is each]


def _readable(workspace: Workspace, tree: str, candidates: Iterable[str]) -> list[str]:
    listing = workspace.files(tree)
    oversized = {file.path for file in workspace.change.files if file.content == "oversized"}
    wanted = (path for path in dict.fromkeys(candidates) if path not in oversized)
    files = (path for path in wanted if path in listing and path.isprintable())
    return [path for path in files if listing[path].mode in REGULAR_MODES and paths.is_inside(path)]


def _by_project(workspace: Workspace, files: Iterable[str]) -> dict[Project, list[str]]:
    grouped = defaultdict(list)
    for path in files:
        grouped[project_of(workspace, path) or Project()].append(path)
    return grouped
