"""Python references, checked by ty against the project and the packages that are really installed."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.codebase import Codebase
from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.findings import Confirmation
from dual_brain_gate.domain.phrases import counted
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.git.repository import REGULAR_MODES, decode_text
from dual_brain_gate.languages.faults import Checked, Diagnostic, excuse_new_tests, only_new
from dual_brain_gate.languages.python.environment import Environment
from dual_brain_gate.languages.python.references import names, ty
from dual_brain_gate.languages.python.references.classifier import Classifier
from dual_brain_gate.languages.python.references.complaints import complaint_about
from dual_brain_gate.languages.python.references.completion import Found, complete_renames
from dual_brain_gate.languages.python.references.imports import typing_only_faults
from dual_brain_gate.languages.runners import grouped, project_of


def check(codebase: Codebase, is_wanted: Callable[[str], bool]) -> Checked:
    touched = [p for file in codebase.change.files for p in (file.path, file.old_path) if p.endswith(".py")]
    if not touched:
        return Checked()
    try:
        return _check_projects(codebase, touched, is_wanted)
    except RecursionError:  # in `ast.unparse` or `ast.dump`
        message = "Python references were not checked: an expression is nested hundreds of levels deep."
        raise CannotRunError(message, "Split it up.") from None


def _check_projects(codebase: Codebase, touched: list[str], is_wanted: Callable[[str], bool]) -> Checked:
    changes = names.name_changes(codebase)
    files = _readable(codebase, filter(is_wanted, [*touched, *names.users(codebase, changes)]))
    edited_projects = _by_project(codebase, touched)
    fixes, left, notes = [], [], []
    for project, own_files in _by_project(codebase, files).items():
        try:
            environment = Environment(codebase, project, edited_projects)
        except CannotRunError as error:
            notes.append(f"Python references in {own_files[0]} and its project were not checked. {error}")
            continue
        fix, unfixed = complete_renames(environment, changes, _Check(environment, changes, own_files).run)
        fixes += [fix] if fix else []
        left += unfixed
    changed = (file for file in codebase.change.files if file.path in files)
    left += (fault for file in changed for fault in typing_only_faults(file))
    evidence = f"ty: nothing newly unresolved in {counted(len(files), 'changed or dependent file')}"
    confirmed = Confirmation("Python imports, names and arguments resolve.", evidence)
    is_clean = files and not (left or fixes or notes)
    return Checked(tuple(left), tuple(fixes), (confirmed,) if is_clean else (), tuple(notes))


class _Check:
    def __init__(self, environment: Environment, changes: names.NameChanges, files: list[str]) -> None:
        self._environment, self._changes, self._files = environment, changes, files
        self._standing: list[Diagnostic] | None = None

    def run(self, edited: Mapping[str, bytes]) -> Found:
        codebase = self._environment.codebase

        def read(path: str) -> str:
            return (decode_text(edited[path]) if path in edited else codebase.read(path)) or ""

        classifier = Classifier(self._environment, self._changes, read)
        now = ty.diagnose(self._environment, self._files, edited=edited)
        if now and self._standing is None:
            base = codebase.change.base_tree
            changed = (file.old_path for file in codebase.change.files if file.old_path.endswith(".py"))
            files = _readable(codebase, [*changed, *(each.path for each in now)], base)
            self._standing = ty.diagnose(self._environment, files, base)
        standing = self._standing or []
        old_paths = {file.path: file.old_path for file in codebase.change.files}
        # A name that was undefined here before is supplied from outside, however often it is used now.
        excused = {(d.path, d.message) for d in standing if d.rule == "unresolved-reference"}
        unparsed = {d.path for d in standing if d.rule == "invalid-syntax" and "Python 3." not in d.message}
        found = []
        for each in _first_things_first(only_new(codebase.change, now, standing)):
            if codebase.deadline.expired:
                raise ty.out_of_time(codebase)
            was = old_paths.get(each.path, each.path)
            if was not in unparsed and (was, each.message) not in excused:
                complaint = complaint_about(each, read(each.path))
                if fault := classifier.fault_at(complaint):
                    found.append((complaint, excuse_new_tests(codebase, fault)))
        # What a file that does not parse seems to lack, it may well have.
        broken = [pair for pair in found if pair[1].pattern == "syntax-error" and not pair[1].doubt]
        return broken or found


def _first_things_first(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Of a file with a syntax error, only that: the rest follows from it."""
    errors = [each for each in diagnostics if each.rule == "invalid-syntax"]
    errors.sort(key=lambda each: "Python 3." in each.message)
    first = {each.path: each for each in reversed(errors)}
    return [each for each in diagnostics if first.get(each.path, each) is each]


def _readable(codebase: Codebase, candidates: Iterable[str], tree: str = "") -> list[str]:
    listing = codebase.files(tree)
    oversized = {file.path for file in codebase.change.files if file.content == "oversized"}
    wanted = (path for path in dict.fromkeys(candidates) if path not in oversized)
    files = (path for path in wanted if path in listing and path.isprintable())
    return [path for path in files if listing[path].mode in REGULAR_MODES and paths.is_inside(path)]


def _by_project(codebase: Codebase, files: Iterable[str]) -> dict[Project, list[str]]:
    return grouped(files, lambda path: project_of(codebase, path) or Project())
