"""The built-in checks that a review runs, in two groups."""

from collections.abc import Callable

from dual_brain_gate import syntax
from dual_brain_gate.checks.fix_tests import try_without_fix
from dual_brain_gate.checks.languages.references import check_other_languages
from dual_brain_gate.checks.python.references import check_python
from dual_brain_gate.checks.regressions import find_regressions
from dual_brain_gate.checks.same_bug import find_same_bug
from dual_brain_gate.config.job import Job
from dual_brain_gate.core import paths
from dual_brain_gate.core.change import FileChange
from dual_brain_gate.core.decision import Triage
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.proof.lab import Lab
from dual_brain_gate.proof.related import RelatedTests
from dual_brain_gate.triage import says_fix


def read_code(lab: Lab, triage: Triage) -> Evidence:
    """The quick checks. The left brain waits for them, so they must give the same result each time."""
    is_wanted = _worth_checking(lab.job, triage)
    return Evidence().merge(
        _attempt(lambda: check_python(lab, is_wanted)),
        _attempt(lambda: check_other_languages(lab, is_wanted)),
        find_same_bug(lab.job, _fixed_files(lab.job, triage)),
    )


def run_tests(lab: Lab, related: RelatedTests, triage: Triage) -> Evidence:
    """The checks that run the project's tests, while the model is thinking."""
    evidence = _attempt(lambda: find_regressions(lab.job, related))
    if _fixed_files(lab.job, triage):
        evidence = evidence.merge(_attempt(lambda: try_without_fix(lab.job, related)))
    return evidence


def _fixed_files(job: Job, triage: Triage) -> list[FileChange]:
    """The code that is edited, if the change is said to fix a bug."""
    code = [file for file in triage.files if syntax.language_of(file.path) and not paths.is_test(file.path)]
    return code if code and says_fix(job) else []


def _worth_checking(job: Job, triage: Triage) -> Callable[[str], bool]:
    set_aside = {file.path for file in triage.decision.files if file.rule in ("generated", "ignored")}
    return lambda path: path not in set_aside and not paths.matches(path, job.settings.ignore)


def _attempt(check: Callable[[], Evidence]) -> Evidence:
    try:
        return check()
    except CannotRunError as error:
        return Evidence(notes=(str(error),), provisional=True)
    except OutOfTimeError as error:
        return Evidence(failures=(str(error),))
