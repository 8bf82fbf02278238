"""The Python check: which files to look at, what is new in them, and what can be mended."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from dual_brain_gate.checks import faults
from dual_brain_gate.checks.diagnostics import Diagnostic, only_new
from dual_brain_gate.checks.python import names, ty
from dual_brain_gate.checks.python.completion import Found, complete
from dual_brain_gate.checks.python.environment import Environment, environment_of
from dual_brain_gate.checks.python.judge import Judge
from dual_brain_gate.checks.python.spots import spot_of
from dual_brain_gate.checks.python.typing_only import typing_only_faults
from dual_brain_gate.config.job import Job
from dual_brain_gate.config.settings import Project
from dual_brain_gate.core import paths
from dual_brain_gate.core.finding import Confirmation
from dual_brain_gate.core.phrases import counted
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.errors import CannotRunError
from dual_brain_gate.git.repository import REGULAR_MODES, decode_text
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.proof.runners import project_of


def check_python(lab: Lab, is_wanted: Callable[[str], bool]) -> Evidence:
    job = lab.job
    touched = [
        path for file in job.change.files for path in (file.path, file.old_path) if path.endswith(".py")
    ]
    if not touched:
        return Evidence()
    changes = names.name_changes(job)
    files = _readable(job, job.change.new_tree, filter(is_wanted, [*touched, *names.users(job, changes)]))
    edited_projects = _by_project(job, touched)
    completed, left, notes = [], [], []
    for project, own_files in _by_project(job, files).items():
        try:
            environment = environment_of(job, project, edited_projects)
        except CannotRunError as error:
            notes.append(f"Python references in {own_files[0]} and its project were not checked. {error}")
            continue
        check = _Check(lab, environment, changes, own_files)
        finding, unmended = complete(job, environment, changes, check.run({}), check.run)
        completed += [finding] if finding else []
        left += unmended
    changed = (file for file in job.change.files if file.path in files)
    left += (fault for file in changed for fault in typing_only_faults(file))
    findings = (*completed, *faults.to_findings(job, left))
    evidence = f"ty: nothing newly unresolved in {counted(len(files), 'changed or dependent file')}"
    confirmed = Confirmation("Python imports, names and arguments resolve.", evidence)
    is_clean = files and not (findings or notes)
    return Evidence(findings, (confirmed,) if is_clean else (), notes=tuple(notes), provisional=bool(notes))


class _Check:
    def __init__(
        self, lab: Lab, environment: Environment, changes: names.NameChanges, files: list[str]
    ) -> None:
        self._lab, self._job, self._environment, self._files = lab, lab.job, environment, files
        self._changes = changes
        self._standing: list[Diagnostic] | None = None

    def run(self, edited: Mapping[str, bytes]) -> Found:
        job, tree = self._job, self._job.change.new_tree

        def read(path: str) -> str:
            return (decode_text(edited[path]) if path in edited else job.repo.read(tree, path)) or ""

        judge = Judge(job, self._environment, self._changes, read)
        now = ty.diagnose(self._lab, self._environment, tree, self._files, edited)
        if now and self._standing is None:
            self._standing = self._at_base(now)
        standing = self._standing or []
        old_paths = {file.path: file.old_path for file in job.change.files}
        # A name that was undefined here before is supplied from outside, however often it is used now.
        excused = {(d.path, d.message) for d in standing if d.rule == "unresolved-reference"}
        unparsed = {d.path for d in standing if d.rule == "invalid-syntax" and "Python 3." not in d.message}
        found = []
        for each in _first_things_first(only_new(job.change, now, standing)):
            if job.deadline.expired:
                raise ty.out_of_time(job)
            was = old_paths.get(each.path, each.path)
            if was not in unparsed and (was, each.message) not in excused:
                spot = spot_of(each, read(each.path))
                if fault := judge.fault_at(spot):
                    found.append((spot, faults.excuse_new_tests(job, fault)))
        # What a file that does not parse seems to lack, it may well have.
        broken = [pair for pair in found if pair[1].pattern == "syntax-error" and not pair[1].doubt]
        return broken or found

    def _at_base(self, now: Sequence[Diagnostic]) -> list[Diagnostic]:
        change = self._job.change
        changed = (file.old_path for file in change.files if file.old_path.endswith(".py"))
        files = _readable(self._job, change.base_tree, [*changed, *(each.path for each in now)])
        return ty.diagnose(self._lab, self._environment, change.base_tree, files)


def _first_things_first(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Of a file with a syntax error, only that: the rest follows from it."""
    errors = [each for each in diagnostics if each.rule == "invalid-syntax"]
    errors.sort(key=lambda each: "Python 3." in each.message)
    first = {each.path: each for each in reversed(errors)}
    return [each for each in diagnostics if first.get(each.path, each) is each]


def _readable(job: Job, tree: str, candidates: Iterable[str]) -> list[str]:
    listing = job.repo.listing(tree)
    oversized = {file.path for file in job.change.files if file.content == "oversized"}
    wanted = (path for path in dict.fromkeys(candidates) if path not in oversized)
    files = (path for path in wanted if path in listing and path.isprintable())
    return [path for path in files if listing[path].mode in REGULAR_MODES and paths.is_inside(path)]


def _by_project(job: Job, files: Iterable[str]) -> dict[Project, list[str]]:
    grouped = defaultdict(list)
    for path in files:
        grouped[project_of(job, path) or Project()].append(path)
    return grouped
