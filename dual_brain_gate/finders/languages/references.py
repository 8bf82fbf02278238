"""The checks of the other languages, put together so that nothing is said twice."""

from collections.abc import Callable

from dual_brain_gate.domain.errors import CannotRunError
from dual_brain_gate.domain.report import Evidence
from dual_brain_gate.finders.faults import Fault, to_claims
from dual_brain_gate.finders.languages import typescript
from dual_brain_gate.finders.languages.lost_files import lost_files
from dual_brain_gate.finders.languages.lost_symbols import lost_symbols
from dual_brain_gate.finders.languages.parsing import syntax_faults
from dual_brain_gate.workspace import Workspace


def check_other_languages(workspace: Workspace, is_wanted: Callable[[str], bool]) -> Evidence:
    workspace, configs = workspace, typescript.projects(workspace)
    faults: list[Fault] = []
    notes = []
    for config in configs:
        try:
            faults += typescript.type_faults(workspace, config)
        except CannotRunError as error:
            notes.append(str(error))
    compiled = typescript.SUFFIXES if configs and not notes else ()
    for check in (syntax_faults, lost_files, lost_symbols):
        # A file with a certain fault has to be opened anyway, and tsc's word replaces a guess.
        blocked = {fault.path for fault in faults if not fault.doubt}
        fresh = (fault for fault in check(workspace) if fault.path not in blocked)
        faults += [fault for fault in fresh if not (fault.doubt and fault.path.endswith(compiled))]
    claims = to_claims(workspace, (fault for fault in faults if is_wanted(fault.path)))
    return Evidence(claims, notes=tuple(notes), provisional=bool(notes))
