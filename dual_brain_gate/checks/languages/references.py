"""The checks of the other languages, put together so that nothing is said twice."""

from collections.abc import Callable

from dual_brain_gate.checks.faults import Fault, to_findings
from dual_brain_gate.checks.languages import typescript
from dual_brain_gate.checks.languages.lost_files import lost_files
from dual_brain_gate.checks.languages.lost_symbols import lost_symbols
from dual_brain_gate.checks.languages.parsing import syntax_faults
from dual_brain_gate.core.report import Evidence
from dual_brain_gate.errors import CannotRunError
from dual_brain_gate.proof.lab import Lab


def check_other_languages(lab: Lab, is_wanted: Callable[[str], bool]) -> Evidence:
    job, configs = lab.job, typescript.projects(lab.job)
    faults: list[Fault] = []
    notes = []
    for config in configs:
        try:
            faults += typescript.type_faults(lab, config)
        except CannotRunError as error:
            notes.append(str(error))
    compiled = typescript.SUFFIXES if configs and not notes else ()
    for check in (syntax_faults, lost_files, lost_symbols):
        # A file with a certain fault has to be opened anyway, and tsc's word replaces a guess.
        blocked = {fault.path for fault in faults if not fault.doubt}
        fresh = (fault for fault in check(job) if fault.path not in blocked)
        faults += [fault for fault in fresh if not (fault.doubt and fault.path.endswith(compiled))]
    findings = to_findings(job, (fault for fault in faults if is_wanted(fault.path)))
    return Evidence(findings, notes=tuple(notes), provisional=bool(notes))
