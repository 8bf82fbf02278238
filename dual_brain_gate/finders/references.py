"""Names, imports and calls that the change leaves unresolved, in any language."""

from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.finders import Scope
from dual_brain_gate.finders.languages.references import check_other_languages
from dual_brain_gate.finders.python.references import check_python


def find(scope: Scope) -> Evidence:
    checks = (check_other_languages, check_python)
    return Evidence().merge(*(check(scope.workspace, scope.is_wanted) for check in checks))
