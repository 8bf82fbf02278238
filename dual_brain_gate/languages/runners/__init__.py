"""The test runners. Each is loaded only when a project needs it."""

from dual_brain_gate.domain.codebase import Codebase, Runner
from dual_brain_gate.domain.settings import Project
from dual_brain_gate.languages.runners.projects import project_of

__all__ = ["make_runner", "project_of"]


def make_runner(codebase: Codebase, project: Project) -> Runner:
    if project.runner == "python":
        from dual_brain_gate.languages.runners.python import PythonRunner

        return PythonRunner(codebase, project)
    if project.runner == "go":
        from dual_brain_gate.languages.runners.go import GoRunner

        return GoRunner(codebase, project)
    if project.runner == "cargo":
        from dual_brain_gate.languages.runners.rust import CargoRunner

        return CargoRunner(codebase, project)
    if project.runner == "command":
        from dual_brain_gate.languages.runners.command import CommandRunner

        return CommandRunner(codebase, project)
    from dual_brain_gate.languages.runners.javascript import JavaScriptRunner

    return JavaScriptRunner(codebase, project)
