"""Whatever makes claims about a change. Each built-in finder is a module here with `find(scope)`."""

from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Literal

from dual_brain_gate.domain import paths
from dual_brain_gate.domain.change import FileChange
from dual_brain_gate.domain.decision import Triage
from dual_brain_gate.domain.errors import CannotRunError, OutOfTimeError
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.domain.timing import stage
from dual_brain_gate.languages import all_languages
from dual_brain_gate.workspace import Workspace

if TYPE_CHECKING:
    from dual_brain_gate.proof.related import RelatedTests

Phase = Literal["scan", "read", "test"]
FINDERS: dict[Phase, tuple[str, ...]] = {
    "scan": ("secrets",),  # on every commit
    "read": ("references", "same_bug"),  # quick and repeatable: the left brain waits for them
    "test": ("regressions", "fix_tests"),  # the project's own tests, while the model is thinking
}


class Scope:
    """What the finders look at. `fixes` is the edited code, if the change is said to fix a bug."""

    def __init__(self, workspace: Workspace, triage: Triage, fixes: Sequence[FileChange] = ()) -> None:
        self.workspace, self.fixes, self._triage = workspace, fixes, triage
        self._set_aside = {
            file.path for file in triage.decision.files if file.rule in ("generated", "ignored")
        }

    def is_wanted(self, path: str) -> bool:
        return path not in self._set_aside and not paths.is_ignored(path, self.workspace.settings.ignore)

    @property
    def has_checks(self) -> bool:
        """A small change that is neither code nor named by a test costs no more than any other skip."""
        small, code = self._triage.small, (each.suffixes + each.embedded_in for each in all_languages())
        if small and not any(file.path.endswith(suffixes) for suffixes in code for file in small):
            from dual_brain_gate.proof.naming import tests_naming

            return bool(tests_naming(self.workspace, small).files)
        return self._triage.decision.is_checked

    @cached_property
    def related(self) -> "RelatedTests":
        from dual_brain_gate.proof.related import RelatedTests

        return RelatedTests(self.workspace, self._triage.small)


def run(phase: Phase, scope: Scope) -> Evidence:
    evidence = Evidence()
    for name in FINDERS[phase]:
        try:
            if phase != "scan" and (deadline := scope.workspace.deadline).expired:
                raise OutOfTimeError(f"The deadline of {deadline.seconds:g} s passed during the checks.")
            with stage(name.replace("_", " ")):
                evidence = evidence.merge(import_module(f"{__name__}.{name}").find(scope))
        except CannotRunError as error:
            evidence = evidence.merge(Evidence(notes=(str(error),), provisional=True))
        except OutOfTimeError as error:
            evidence = evidence.merge(Evidence(failures=(str(error),)))
    return evidence
